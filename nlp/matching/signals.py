"""Symmetric signals, read from the texts themselves, that the calibration weighs."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from nlp.matching.conflicts import contrast, negations, swapped, units
from nlp.matching.numbers import codes_differ, numbers
from nlp.sequences import Sequences

LIKENESS = ("cosine", "network", "overlap", "length_ratio")
CONFLICTS = ("negation", "number", "extra_number", "opposite", "alternative", "swap", "doubt")
SIGNALS = LIKENESS + CONFLICTS

_ACROSS_LANGUAGES = 0.4  # a translation shares no words, so it gets a paraphrase's usual overlap


def signals(a: Sequence[str], b: Sequence[str], compared: np.ndarray) -> np.ndarray:
    """(pairs, SIGNALS), given the network's cosine and logit for each pair."""
    read = np.array([_of_texts(x, y) for x, y in zip(a, b, strict=True)])
    # The network is surest about a small edit, so its "no" counts most where the texts overlap.
    doubt = read[:, 0] * (1 - np.tanh((compared[:, 1] + 2) / 2)) / 2
    # Past half, more overlap is no sign: a small edit is as likely to matter as not.
    read[:, 0] = np.minimum(read[:, 0], 0.5)
    return np.column_stack([compared, read, doubt])


def _of_texts(a: str, b: str) -> tuple[float, ...]:
    a, b = sorted((a, b))
    u, v = units(a), units(b)
    x, y = set(u or a), set(v or b)
    overlap = len(x & y) / len(x | y)
    length_ratio = abs(math.log((len(u) + 1) / (len(v) + 1)))
    if all(map(str.isascii, x)) != all(map(str.isascii, y)):
        overlap, length_ratio = max(overlap, _ACROSS_LANGUAGES), 0
    opposite, alternative = contrast(u, v)
    negation = 0.0
    if (m := negations(a)) != (n := negations(b)):
        # "Not cheap" may mean "dear". And the less else has changed, the more a negation says.
        negation, opposite = (1 - opposite) * overlap * (0.6 if m and n else 1), 0.0
    p, q = numbers(a), numbers(b)
    only_p, only_q = set(p) - set(q), set(q) - set(p)
    number = bool(only_p and only_q) or codes_differ(a, b)
    extra_number = not number and bool((only_p | only_q) - {1})  # 一 and "one" are often articles
    return (
        overlap,
        length_ratio,
        negation,
        number,
        extra_number,
        opposite,
        alternative,
        swapped(u, v),
    )


def unreadable_share(a: Sequences, b: Sequences) -> np.ndarray:
    """For pairs whose unknown characters differ, the larger share of a text that is unknown.

    The network reads every unknown character alike, so it cannot vouch for that share. Two texts
    with nothing else in them can only be known to match by being identical.
    """
    share = np.zeros(len(a))
    if min(a.ids.min(), b.ids.min()) > 0:
        return share
    parts = [np.add.reduceat(side.ids < 0, side.offsets[:-1]) / side.lengths for side in (a, b)]
    larger = np.maximum(*parts)
    for row in np.flatnonzero(larger).tolist():
        x, y = a[row], b[row]
        if not np.array_equal(x[x < 0], y[y < 0]):
            share[row] = larger[row]
    return share
