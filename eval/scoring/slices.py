"""The kinds of text on which a matcher tends to fail, and how it does on each."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from eval.results import Detail, Verdict
from nlp import Matcher
from nlp.matching.signals import negations, numbers

SEEN = "Also in the training file"
_PIECE = 20_000


def text_slices(matchers: Iterable[Matcher], *sides: Sequence[str]) -> dict[str, np.ndarray]:
    """Masks of the rows by length, and of those where any side has each trait."""

    def having(trait: Callable[[str], object]) -> np.ndarray:
        return np.any([np.fromiter(map(bool, map(trait, side)), bool) for side in sides], axis=0)

    length = np.max([np.fromiter(map(len, side), int) for side in sides], axis=0)
    short, long = np.quantile(length, [1 / 3, 2 / 3], method="lower")
    unknown = [
        np.concatenate(
            [matcher.model.known_share(side[i : i + _PIECE]) for i in range(0, len(side), _PIECE)]
        )
        for matcher in matchers
        for side in sides
    ]
    return {
        f"Up to {short} characters": length <= short,
        f"{short + 1} to {long} characters": (length > short) & (length <= long),
        f"Over {long} characters": length > long,
        "With unknown characters": np.min(unknown, axis=0) < 1,
        "With a negation": having(negations),
        "With a number": having(numbers),
    }


def slice_table(
    title: str, slices: Mapping[str, np.ndarray], values: Mapping[str, np.ndarray], form: str
) -> Detail:
    """Each system's mean of `values` over each slice that has rows."""
    rows = [
        [name, f"{mask.sum():,}", *(f"{own[mask].mean():{form}}" for own in values.values())]
        for name, mask in slices.items()
        if mask.any()
    ]
    return Detail(title, ["", "Count", *values], rows, labelled=True)


def overlap_verdict(share: float) -> Verdict:
    if share > 0.01:
        text = f"{share:.1%} of the data is also in the training file, which flatters the scores."
        return Verdict(text, "bad")
    return Verdict(f"{share:.1%} of the data is also in the training file.", "good")
