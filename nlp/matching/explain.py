"""Which words pulled a score up or down: each is left out in turn, and the pair scored again."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from nlp.matching.model import Model
from nlp.normalize import normalize
from nlp.tokenizer import segmenter

_MOST_PARTS = 40  # a longer text is explained in stretches of several words


@dataclass(frozen=True)
class Word:
    text: str  # as typed; a side's words join to give its text
    effect: float  # in log odds: above 0, the pair would look less alike without it


def word_effects(model: Model, a: str, b: str) -> tuple[Word, ...]:
    """The words of `a`, as they bear on its match with `b`."""
    words = list(segmenter().cut(a))
    size = 1 + (len(words) - 1) // _MOST_PARTS
    parts = ["".join(words[i : i + size]) for i in range(0, len(words), size)]
    # Where nothing would be left, a placeholder stands for "some other word".
    texts = [normalize("".join(parts[:i] + parts[i + 1 :])) or "\ufffd" for i in range(len(parts))]
    signals, _ = model.signals([normalize(a), *texts], [normalize(b)] * (1 + len(texts)))
    probability = model.calibration.probability(signals).clip(1e-9, 1 - 1e-9)
    whole, *without = np.log(probability / (1 - probability)).tolist()
    return tuple(
        Word(part, 0.0 if part.isspace() else whole - rest)
        for part, rest in zip(parts, without, strict=True)
    )
