"""How often the default verdict of `general` is right, on model-written pairs that ship."""

from __future__ import annotations

from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from eval import SAMPLES
from eval.results import Context, Result
from nlp import Matcher
from rnnkit import open_table


def minimal_pairs(context: Context) -> list[Result]:
    pairs = open_table(SAMPLES / "minimal_pairs.tsv").read()
    method = (
        f"The share right of {len(pairs)} model-labelled pairs that were written apart from the "
        "training data. Half are paraphrases or translations."
    )
    rows = {
        system: {"all": float(right.mean())} | right.groupby(pairs.kind).mean().to_dict()
        for system, right in _right(pairs, context).items()
    }
    return [Result("Minimal pairs", method, rows)]


def everyday_pairs(context: Context) -> list[Result]:
    pairs = open_table(SAMPLES / "everyday_pairs.tsv").read()
    unseen = pairs[pairs.unseen == "yes"]
    method = (
        f"The share right of {len(pairs)} model-labelled pairs, such as a newcomer would try. They "
        "were written apart from the training data, and guided no setting. Common sentences recur "
        f"all the same: the last column is of the {len(unseen)} pairs with neither text in a "
        "training family."
    )
    rows = _balanced(pairs, pairs.language.map({"zh": "chinese", "en": "english"}), context)
    for system, scores in _balanced(unseen, unseen.language, context).items():
        rows[system]["unseen"] = scores["all"]
    return [Result("Everyday pairs", method, rows)]


def families(context: Context) -> list[Result]:
    table, rows = open_table(SAMPLES / "families.tsv", ["kind", "family"]).read(), []
    for kind, family in zip(table.kind, table.family, strict=True):
        ways = [(way, i) for i, ways in enumerate(family.split(" # ")) for way in ways.split("|")]
        rows += [(a, b, int(i == j), kind) for (a, i), (b, j) in combinations(ways, 2)]
    pairs = pd.DataFrame(rows, columns=["text_a", "text_b", "label", "kind"])
    method = (
        f"Every pair within {len(table):,} model-written families that were kept out of training. "
        "A family says three look-alike meanings in three ways each. The share right is balanced: "
        "matches count as much as near misses."
    )
    return [Result("Held-out families", method, _balanced(pairs, pairs.kind, context))]


def _right(pairs: pd.DataFrame, context: Context) -> dict[str, pd.Series]:
    """By system, 100 for each pair that it gets right and 0 for the rest."""
    matcher, same = Matcher.load("general", context.device), pairs.label.astype(int) == 1
    cosine = (matcher.encode(pairs.text_a) * matcher.encode(pairs.text_b)).sum(axis=1)
    verdicts = {
        "general": matcher.score(pairs.text_a, pairs.text_b) >= matcher.threshold,
        "Its cosine alone, at its best": cosine >= _best_cut(cosine, same.to_numpy()),
    }
    return {system: 100.0 * (same == predicted) for system, predicted in verdicts.items()}


def _best_cut(scores: np.ndarray, same: np.ndarray) -> float:
    """The threshold with the best balanced accuracy on these very pairs."""
    false_alarms, recall, thresholds = roc_curve(same, scores)
    return float(thresholds[np.argmax(recall - false_alarms)])


def _balanced(
    pairs: pd.DataFrame, part: pd.Series, context: Context
) -> dict[str, dict[str, float]]:
    """The mean of the two labels' shares right: in all, and in each part of the pairs."""
    label, rows = pairs.label.astype(int).map({1: "matches", 0: "near_misses"}), {}
    for system, right in _right(pairs, context).items():
        by_label, by_part = right.groupby(label).mean(), right.groupby([part, label]).mean()
        rows[system] = {"all": by_label.mean(), **by_label, **by_part.groupby(level=0).mean()}
    return rows
