"""Leave-one-out attribution: each word is left out in turn, and the pair is scored again.

A long text is taken passage by passage, each against the other text's most similar passage, so the
work grows in line with its length.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from nlp.matching.matcher import Match, Matcher
from nlp.normalize import normalize
from nlp.tokenizer import segmenter

Item = TypeVar("Item")

_MAX_SPANS = 40  # a longer text is explained in stretches of several words
_PASSAGE = 60  # words
_MAX_LEFT_OUT = 12  # words at a time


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
    match = matcher.match(a, b)
    words_a, words_b = (list(segmenter().cut(text)) for text in (a, b))
    return Explanation(
        match, _effects(matcher, words_a, words_b), _effects(matcher, words_b, words_a)
    )


def _effects(matcher: Matcher, words: list[str], other: list[str]) -> tuple[Word, ...]:
    """A text's words, as they bear on its match with the `other` text."""
    size = min(math.ceil(len(words) / _MAX_SPANS), _MAX_LEFT_OUT)
    spans = ["".join(chunk) for chunk in _chunks(words, size)]
    passages = _chunks(spans, _PASSAGE // size)
    ours, theirs = (list(map(_readable, side)) for side in (passages, _chunks(other, _PASSAGE)))
    partners = (matcher.encode_normalized(ours) @ matcher.encode_normalized(theirs).T).argmax(1)
    effects: list[Word] = []
    for passage, whole, partner in zip(passages, ours, partners, strict=True):
        texts = [whole, *(_readable(passage[:i] + passage[i + 1 :]) for i in range(len(passage)))]
        signals, _ = matcher.signals(texts, [theirs[partner]] * len(texts))
        probability = matcher.calibration.probability(signals).clip(1e-9, 1 - 1e-9)
        with_it, *without = np.log(probability / (1 - probability)).tolist()
        effects += [
            Word(span, 0.0 if span.isspace() else with_it - rest)
            for span, rest in zip(passage, without, strict=True)
        ]
    return tuple(
        Word("".join(word.text for word in stretch), sum(word.effect for word in stretch))
        for stretch in _chunks(effects, math.ceil(len(effects) / _MAX_SPANS))
    )


def _readable(pieces: list[str]) -> str:
    """Where nothing is left, a placeholder stands for "some other word"."""
    return normalize("".join(pieces)) or "\ufffd"


def _chunks(items: list[Item], size: int) -> list[list[Item]]:
    return [items[i : i + size] for i in range(0, len(items), size)]
