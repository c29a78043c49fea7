"""Matchers on labelled pairs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from eval.results import Detail, Result
from eval.scoring import binary
from eval.scoring.bootstrap import Bootstrap, compare
from eval.scoring.slices import SEEN, overlap_verdict, slice_table, text_slices
from nlp import Matcher
from nlp.matching.calibration import best_threshold
from nlp.matching.data import Pairs
from nlp.matching.metrics import tfidf_cosines

_PIECE, _MISTAKES = 20_000, 12
_WORDS = ["Same meaning", "Different meaning", "Said match", "Said no match"]


@dataclass(frozen=True)
class Predictions:
    """A system's score for each pair, and the cut from which it says match."""

    scores: np.ndarray
    threshold: float
    cosine: np.ndarray | None = None

    @classmethod
    def by(cls, matcher: Matcher, pairs: Pairs) -> Predictions:
        pieces = [
            matcher.model.compare(pairs.a[i : i + _PIECE], pairs.b[i : i + _PIECE])
            for i in range(0, len(pairs), _PIECE)
        ]
        probability, cosine = np.concatenate(pieces, axis=1)
        return cls(probability, matcher.threshold, cosine)

    @property
    def matches(self) -> np.ndarray:
        return self.scores >= self.threshold


def score_pairs(
    title: str,
    how: str,
    matchers: Mapping[str, Matcher],
    test: Pairs,
    seed: int,
    dev: Pairs | None = None,
    train: Pairs | None = None,
    rivals: Mapping[str, Predictions] | None = None,
) -> tuple[Result, dict[str, Predictions]]:
    """`dev` sets the baselines' thresholds, and `train` is only checked for overlap."""
    same, graded = test.same, len(np.unique(test.labels)) > 2
    cut_by = "accuracy" if same.mean() >= 0.4 else "f1"
    said = {name: Predictions.by(matcher, test) for name, matcher in matchers.items()}
    baselines = {**(rivals or {}), **_baselines(test, dev, cut_by)}
    bootstrap, scored = Bootstrap(np.arange(len(test)), seed), {}
    for name, own in (said | baselines).items():
        ranked = own.cosine if graded and own.cosine is not None else own.scores
        scored[name] = binary.verdict_scores(own.matches, same, bootstrap) | {
            "auc": binary.auc(own.scores, same, bootstrap),
            "spearman": binary.spearman(ranked, test.labels, bootstrap),
        }
        if name in said:
            scored[name]["calibration_error"] = binary.calibration_error(
                own.scores, same, bootstrap
            )
            cut = binary.best_cut(own.scores, same, cut_by)
            ideal = f"{name}, were its threshold {cut:.2f} and not {own.threshold:.2f}"
            scored[ideal] = binary.verdict_scores(own.scores >= cut, same, bootstrap)
    method = [
        how,
        f"{len(test):,} pairs, {same.mean():.0%} of them matches.",
        "Scores are out of 100. A model is judged at its own threshold, and the best possible one "
        "is shown below it.",
        "A baseline's threshold is fitted on other pairs."
        if dev
        else "A baseline is given its best possible threshold.",
        "The labels are grades: Spearman ranks by the cosine, and the upper half are matches."
        * graded,
    ]
    headline = "spearman" if graded else cut_by
    result = compare(
        title, " ".join(filter(None, method)), scored, [*said], [*baselines], headline, bootstrap
    )

    slices = text_slices(matchers.values(), test.a, test.b)
    if train:
        slices |= _overlap(test, train)
        result.verdicts.append(overlap_verdict(slices[SEEN].mean()))
    shown = said | {"TF-IDF": baselines["TF-IDF"]}
    result.charts = [
        binary.precision_recall_chart(
            [binary.precision_recall_line(n, own.scores, same) for n, own in shown.items()]
        ),
        binary.calibration_chart({name: (own.scores, same) for name, own in said.items()}),
    ]
    right = {name: 100.0 * (own.matches == same) for name, own in shown.items()}
    result.details = [
        slice_table("Accuracy by kind of text", slices, right, ".1f"),
        *(
            binary.confusion(f"Verdicts of {n}", own.matches, same, _WORDS)
            for n, own in said.items()
        ),
        *(_mistakes(name, own, test) for name, own in said.items()),
    ]
    return result, said


def _baselines(test: Pairs, dev: Pairs | None, metric: str) -> dict[str, Predictions]:
    if dev:
        cosine, fitted = tfidf_cosines(test, dev)
        cut = best_threshold(fitted, dev.same)
    else:
        (cosine,) = tfidf_cosines(test)
        cut = binary.best_cut(cosine, test.same, metric)
    usual = np.full(len(test), (dev or test).same.mean())
    return {"TF-IDF": Predictions(cosine, cut), "Majority": Predictions(usual, 0.5)}


def _overlap(test: Pairs, train: Pairs) -> dict[str, np.ndarray]:
    pairs = {hash(frozenset(pair)) for pair in zip(train.a, train.b, strict=True)}
    texts, asked = {*train.a, *train.b}, list(zip(test.a, test.b, strict=True))
    whole = np.array([hash(frozenset(pair)) in pairs for pair in asked])
    new = np.array([texts.isdisjoint(pair) for pair in asked])
    return {
        SEEN: whole,
        "A text is in the training file": ~whole & ~new,
        "Not in the training file": new,
    }


def _mistakes(name: str, said: Predictions, pairs: Pairs) -> Detail:
    """The surest of each kind."""
    order, rows = np.argsort(-np.abs(said.scores - said.threshold), kind="stable"), []
    for label, wrong in (("0", said.matches & ~pairs.same), ("1", ~said.matches & pairs.same)):
        worst = order[wrong[order]][: _MISTAKES // 2]
        rows += [[*pairs.as_typed(i), label, f"{said.scores[i]:.3f}"] for i in worst]
    return Detail(f"Worst mistakes of {name}", ["Text A", "Text B", "Label", "Probability"], rows)
