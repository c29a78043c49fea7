"""Matchers on labelled pairs."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

import nlp
from eval.results import Detail, Result
from eval.scoring import binary, slices
from nlp import Matcher, Pairs, Predictions
from rnnkit import Bootstrap, Comparison, Message, sentences

_MISTAKES = 6  # of each kind
_TRUTH = Message("Same meaning"), Message("Different meaning")
_PREDICTED = Message("Said match"), Message("Said no match")


def score_pairs(
    title: str,
    method: str,
    matchers: Mapping[str, Matcher],
    test: Pairs,
    seed: int,
    dev: Pairs | None = None,
    train: Pairs | None = None,
    peers: Mapping[str, Predictions] | None = None,
) -> tuple[Result, dict[str, Predictions]]:
    """`dev` sets the baselines' thresholds, and `train` is only checked for overlap."""
    models = {name: Predictions.from_matcher(matcher, test) for name, matcher in matchers.items()}
    baselines = {**(peers or {}), **nlp.pair_baselines(test, dev)}
    same, bootstrap, scored = test.same, Bootstrap(np.arange(len(test)), seed), {}
    for name, system in (models | baselines).items():
        scored[name] = nlp.pair_metrics(system, test, bootstrap)
        if name in models:
            scores, best = system.scores, nlp.fit_threshold(system.scores, same, smooth=False)
            scored[name]["calibration_error"] = binary.calibration_error(scores, same, bootstrap)
            at_best = binary.at_threshold(name, best, matchers[name].threshold)
            scored[at_best] = nlp.classification_metrics(scores >= best, same, bootstrap)
    graded = Message(
        "The labels are grades: Spearman ranks by the cosine, and the upper half are matches."
    )
    method = sentences(
        method,
        Message(
            "{count:,} pairs, {share:.0%} of them matches.", count=len(test), share=same.mean()
        ),
        binary.ABOUT_THRESHOLDS,
        Message("A baseline's threshold is fitted on other pairs.")
        if dev
        else Message("A baseline is given its best possible threshold."),
        graded if test.is_graded else "",
    )
    metric = "spearman" if test.is_graded else nlp.threshold_metric(same)
    result = Result.of(
        title, method, Comparison(scored, [*models], [*baselines], metric, bootstrap)
    )

    masks = slices.text_slices(matchers.values(), test.a, test.b)
    if train:
        masks |= _overlap(test, train)
        result.verdicts.append(slices.overlap_verdict(masks[slices.SEEN].mean()))
    shown = models | {"TF-IDF": baselines["TF-IDF"]}
    result.charts = [
        binary.precision_recall_chart({name: (s.scores, same) for name, s in shown.items()}),
        binary.calibration_chart({name: (s.scores, same) for name, s in models.items()}),
    ]
    right = {name: 100.0 * (system.matches == same) for name, system in shown.items()}
    result.details = [
        slices.slice_table(Message("Accuracy by kind of text"), masks, right, ".1f"),
        *(binary.confusion(n, s.matches, same, _TRUTH, _PREDICTED) for n, s in models.items()),
        *(_mistakes(name, system, test) for name, system in models.items()),
    ]
    return result, models


def _overlap(test: Pairs, train: Pairs) -> dict[str, np.ndarray]:
    seen_pairs = {hash(frozenset(pair)) for pair in zip(train.a, train.b, strict=True)}
    seen_texts, pairs = {*train.a, *train.b}, list(zip(test.a, test.b, strict=True))
    seen = np.array([hash(frozenset(pair)) in seen_pairs for pair in pairs])
    unseen = np.array([seen_texts.isdisjoint(pair) for pair in pairs])
    partly = Message("A text is in the training file")
    return {slices.SEEN: seen, partly: ~seen & ~unseen, slices.UNSEEN: unseen}


def _mistakes(name: str, system: Predictions, pairs: Pairs) -> Detail:
    """The surest false matches, and the surest missed ones."""
    order, rows = np.argsort(-np.abs(system.scores - system.threshold), kind="stable"), []
    for label, wrong in (("0", system.matches & ~pairs.same), ("1", ~system.matches & pairs.same)):
        worst = order[wrong[order]][:_MISTAKES]
        rows += [[*pairs.as_typed(i), label, f"{system.scores[i]:.3f}"] for i in worst]
    header = [Message("Text A"), Message("Text B"), Message("Label"), Message("Probability")]
    return Detail(Message("Worst mistakes of {model}", model=name), header, rows)
