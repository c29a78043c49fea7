"""Matchers at finding the FAQ entry for each query."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from eval.results import Detail, Result
from eval.scoring import binary
from eval.scoring.bootstrap import Bootstrap, compare
from eval.scoring.slices import SEEN, overlap_verdict, slice_table, text_slices
from nlp import Hit, Index, Matcher
from nlp.matching.data import Faq, Grouped
from nlp.matching.training.groups import Trial
from rnnkit import InputError

_SHOWN = 10
_WORDS = ["First hit right", "First hit wrong", "Answered", "No answer"]


def hold_out(faq: Faq, seed: int) -> tuple[Faq, Faq]:
    """The FAQ without a fifth of each entry's questions, and those questions."""
    texts, groups = pd.factorize(np.array(faq.questions.texts, object))[0], faq.questions.groups
    order = pd.Series(np.random.default_rng(seed).permutation(texts.max() + 1)[texts])
    place = order.groupby(groups).rank(method="dense")
    size = place.groupby(groups).transform("max").to_numpy()
    chosen = (size > 1) & (place.to_numpy() <= np.maximum(size // 5, 1)) & ~faq.is_name
    held = np.isin(texts, texts[chosen])  # with every copy of each
    if not held.any() or held.all():
        raise InputError(
            "No entry of this FAQ has two questions, so none can be held out. Give labelled "
            "queries as --data, and the FAQ as --faq."
        )
    return faq.take(np.flatnonzero(~held)), faq.take(np.flatnonzero(held & ~faq.is_name))


def score_faq(
    title: str,
    how: str,
    matchers: Mapping[str, Matcher],
    known: Faq,
    asked: Faq,
    seed: int,
    trained_on: Collection[str] | None = None,
) -> tuple[Result, dict[str, list[Hit]]]:
    """A query whose entry is not in `known` should get no answer."""
    wanted = known.groups_of(asked)
    if not (covered := wanted >= 0).any():
        raise InputError("No query's intent or answer is in the FAQ. Check --label and --answer.")
    texts, bootstrap = asked.questions.texts, Bootstrap(np.arange(len(wanted)), seed)
    group_at = dict(zip(known.rows.index, known.questions.groups, strict=True))

    def share(right: ArrayLike, among: np.ndarray = covered) -> np.ndarray:
        return 100 * bootstrap.mean(np.where(among, right, np.nan))

    first, rights, scored, details, chances = {}, {}, {}, [], {}
    for name, matcher in matchers.items():
        found = Index.build(matcher.model, known).search(texts)
        first[name] = top = [hits[0] for hits in found]
        rights[name] = right = np.array([group_at[hit.row] for hit in top]) == wanted
        near = [
            g in [group_at[hit.row] for hit in hits] for g, hits in zip(wanted, found, strict=True)
        ]
        answered, sure = (
            np.array([getattr(h, n) for h in top]) for n in ("is_match", "probability")
        )
        chances[name] = sure, right
        scored[name] = {
            "top_1": share(right),
            "top_5": share(np.array(near)),
            "right_and_answered": share(right & answered),
            "out_of_scope_refused": share(~answered, ~covered),
            "calibration_error": binary.calibration_error(sure, right, bootstrap),
        }
        if 0 < right.sum() < len(right):
            cut, shipped = binary.best_cut(sure, right, "accuracy"), matcher.model.search.threshold
            scored[f"{name}, were its threshold {cut:.2f} and not {shipped:.2f}"] = {
                "right_and_answered": share(right & (sure >= cut)),
                "out_of_scope_refused": share(sure < cut, ~covered),
            }
        details += [
            binary.confusion(f"Verdicts of {name}", answered, right, _WORDS),
            *_mistakes(name, asked, top, np.flatnonzero(~right)),
        ]
    lexical = Trial(known.questions, Grouped(texts, wanted)).tfidf_hits()
    rights["TF-IDF"] = lexical[:, 0]
    scored["TF-IDF"] = {"top_1": share(lexical[:, 0]), "top_5": share(lexical.any(axis=1))}
    method = (
        f"{how} {len(texts):,} queries search {len(known.rows):,} questions in "
        f"{len(set(group_at.values())):,} entries; {(~covered).sum():,} of the queries have no "
        "entry, and should get no answer. Scores are out of 100. A model is judged at its own "
        "threshold, and the best possible one is shown below it."
    )
    result = compare(title, method.strip(), scored, [*matchers], ["TF-IDF"], "top_1", bootstrap)

    slices = text_slices(matchers.values(), texts)
    if trained_on is not None:
        slices[SEEN] = np.array([text in trained_on for text in texts])
        slices["Not in the training file"] = ~slices[SEEN]
        result.verdicts.append(overlap_verdict(slices[SEEN].mean()))
    indexed = set(known.questions.texts)
    slices["In the FAQ word for word"] = np.array([text in indexed for text in texts])
    slices = {kind: mask & covered for kind, mask in slices.items()}
    percent = {name: 100.0 * right for name, right in rights.items()}
    result.details = [slice_table("Top 1 by kind of text", slices, percent, ".1f"), *details]
    curves = [binary.precision_recall_line(n, *own) for n, own in chances.items() if own[1].any()]
    result.charts = [binary.precision_recall_chart(curves), binary.calibration_chart(chances)]
    return result, first


def _mistakes(name: str, asked: Faq, top: list[Hit], wrong: np.ndarray) -> list[Detail]:
    labels, typed = asked.rows.label.tolist(), asked.rows.text.tolist()
    mixed = Counter((labels[i], top[i].label) for i in wrong).most_common(_SHOWN)
    worst = sorted(wrong, key=lambda i: -top[i].probability)[:_SHOWN]
    return [
        Detail(
            f"Entries that {name} confuses most",
            ["Wanted", "Found", "Count"],
            [[*pair, f"{count:,}"] for pair, count in mixed],
        ),
        Detail(
            f"Worst mistakes of {name}",
            ["Query", "Wanted", "Found", "Probability"],
            [[typed[i], labels[i], top[i].label, f"{top[i].probability:.3f}"] for i in worst],
        ),
    ]
