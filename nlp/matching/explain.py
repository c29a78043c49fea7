"""Leave-one-out attribution: each word is left out in turn, and the pair is scored again."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from nlp.matching.matcher import Match, Matcher
from nlp.normalize import normalize
from nlp.tokenizer import segmenter

_MAX_SPANS = 40  # a longer text is explained in stretches of several words


@dataclass(frozen=True)
class Word:
    text: str  # as typed; a side's words join to give its text
    effect: float  # in log odds: above 0, the pair would look less alike without it


@dataclass(frozen=True)
class Explanation:
    match: Match
    a: tuple[Word, ...]
    b: tuple[Word, ...]


def explain(matcher: Matcher, a: str, b: str) -> Explanation:
    return Explanation(matcher.match(a, b), _effects(matcher, a, b), _effects(matcher, b, a))


def _effects(matcher: Matcher, a: str, b: str) -> tuple[Word, ...]:
    """The words of `a`, as they bear on its match with `b`."""
    words = list(segmenter().cut(a))
    size = 1 + (len(words) - 1) // _MAX_SPANS
    spans = ["".join(words[i : i + size]) for i in range(0, len(words), size)]
    # Where nothing would be left, a placeholder stands for "some other word".
    texts = [normalize("".join(spans[:i] + spans[i + 1 :])) or "\ufffd" for i in range(len(spans))]
    signals, _ = matcher.signals([normalize(a), *texts], [normalize(b)] * (1 + len(texts)))
    probability = matcher.calibration.probability(signals).clip(1e-9, 1 - 1e-9)
    whole, *without = np.log(probability / (1 - probability)).tolist()
    return tuple(
        Word(span, 0.0 if span.isspace() else whole - rest)
        for span, rest in zip(spans, without, strict=True)
    )
