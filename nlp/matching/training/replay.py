"""Replay data: model-written triples that are mixed into training against forgetting.

Each has a text, a paraphrase of it, and a small change that alters its meaning. They show what
"the same" means to a matcher whose own data, such as an FAQ, does not.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np

from nlp.matching.calibration import Calibration, fit_calibration
from nlp.matching.data import Pairs, TextGroups
from nlp.matching.matcher import Matcher
from nlp.normalize import normalize

Triple = tuple[str, str, str]

_UNRELATED_COSINE = 0.55  # below this, a text is about something else


def triples(held_out: bool) -> list[Triple]:
    """A quarter of the rows is held out for calibration, and the rest are for training."""
    files = sorted(Path(__file__).with_name("triples").glob("*.tsv"))
    rows = [line.split("\t") for file in files for line in file.read_text("utf-8").splitlines()[1:]]
    return [
        (normalize(a), normalize(b), normalize(c))
        for i, (_, a, b, c) in enumerate(rows)
        if (i % 4 == 0) == held_out
    ]


def as_pairs(rows: list[Triple]) -> Pairs:
    """As many matches as non-matches: each paraphrase counts twice."""
    text, same, changed = map(list, zip(*rows, strict=True))
    labels = np.repeat(np.array([1, 1, 0, 0], np.float32), len(rows))
    return Pairs(text + same + text + same, same + text + changed + changed, labels)


def pair_calibration(matcher: Matcher, base: Matcher | None) -> Calibration:
    """For a matcher with no labelled pairs of its own: the base's weights, and a new threshold."""
    pairs = as_pairs(triples(held_out=True))
    signals = matcher.signals(pairs.a, pairs.b)[0]
    if base is None:
        return fit_calibration(signals, pairs.same)
    return base.calibration.with_threshold(signals, pairs.same)


def out_of_scope(faq: TextGroups, matcher: Matcher) -> TextGroups:
    """Queries that `faq` does not answer, on which "no answer" can be fitted."""
    texts = [text for text, _, _ in triples(held_out=True)]
    cosines = matcher.encode_normalized(texts) @ matcher.encode_normalized(faq.texts).T
    queries = TextGroups(texts, np.full(len(texts), -1))
    return queries.take(np.flatnonzero(cosines.max(axis=1) < _UNRELATED_COSINE))
