"""The kinds of text on which a matcher tends to fail, and how it does on each."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from eval.results import Detail
from nlp import Matcher, numbers
from rnnkit import Message, Verdict, sentences

SEEN, UNSEEN = Message("Also in the training file"), Message("Not in the training file")
_PIECE = 20_000
_NEGATION = re.compile(r"(\w)[不没]\1|([不没未]|无法|n't\b|\b(?:no|not|never|cannot|without)\b)")


def text_slices(matchers: Iterable[Matcher], *sides: Sequence[str]) -> dict[str, np.ndarray]:
    """Masks of the rows by length, and of those where any side has each trait."""

    def having(trait: Callable[[str], object]) -> np.ndarray:
        return np.any([np.fromiter(map(bool, map(trait, side)), bool) for side in sides], axis=0)

    length = np.max([np.fromiter(map(len, side), int) for side in sides], axis=0)
    short, long = np.quantile(length, [1 / 3, 2 / 3], method="lower")
    middle = (length > short) & (length <= long)
    unknown = [
        np.concatenate(
            [matcher.known_fraction(side[i : i + _PIECE]) for i in range(0, len(side), _PIECE)]
        )
        for matcher in matchers
        for side in sides
    ]
    return {
        Message("Up to {most} characters", most=short): length <= short,
        Message("{least} to {most} characters", least=short + 1, most=long): middle,
        Message("Over {least} characters", least=long): length > long,
        Message("With unknown characters"): np.min(unknown, axis=0) < 1,
        Message("With a negation"): having(_has_negation),
        Message("With a number"): having(numbers),
    }


def _has_negation(text: str) -> bool:
    """A question such as 能不能 has none."""
    return any(negation for _, negation in _NEGATION.findall(text))


def slice_table(
    title: str, slices: Mapping[str, np.ndarray], values: Mapping[str, np.ndarray], form: str
) -> Detail:
    """Each system's mean of `values` over each slice that has rows."""
    rows = [
        [name, f"{mask.sum():,}", *(f"{v[mask].mean():{form}}" for v in values.values())]
        for name, mask in slices.items()
        if mask.any()
    ]
    return Detail(title, ["", Message("Count"), *values], rows, labelled=True)


def overlap_verdict(share: float) -> Verdict:
    text = Message("{share:.1%} of the data is also in the training file.", share=share)
    if share > 0.01:
        return Verdict(sentences(text, Message("That flatters the scores.")), "bad")
    return Verdict(text, "good")
