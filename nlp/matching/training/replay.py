"""The model-written pairs that ship with rnnkit, and that show what "the same" means by default.

Each row has a text, a paraphrase of it, and a small change that alters its meaning.
"""

from __future__ import annotations

import numpy as np

from nlp import PRETRAINED_DIR
from nlp.matching.calibration import Calibration, fit_calibration
from nlp.matching.data import Pairs
from nlp.matching.model import Model
from nlp.normalize import normalize

FOLDER = PRETRAINED_DIR / "general_recipe/written"

Triple = tuple[str, str, str]


def triples(held_back: bool) -> list[Triple]:
    """A quarter of the rows is held back for calibration, and the rest are for training."""
    files = sorted(FOLDER.glob("*.tsv"))
    rows = [line.split("\t") for file in files for line in file.read_text("utf-8").splitlines()[1:]]
    return [
        (normalize(a), normalize(b), normalize(c))
        for i, (_, a, b, c) in enumerate(rows)
        if (i % 4 == 0) == held_back
    ]


def as_pairs(rows: list[Triple]) -> Pairs:
    """As many matches as non-matches: each paraphrase counts twice."""
    text, same, changed = map(list, zip(*rows, strict=True))
    labels = np.repeat(np.array([1, 1, 0, 0], np.float32), len(rows))
    return Pairs(text + same + text + same, same + text + changed + changed, labels)


def strict_calibration(model: Model, base: Model | None) -> Calibration:
    """For a model with no labelled pairs of its own: the base's weights, and a new threshold."""
    pairs = as_pairs(triples(held_back=True))
    signals = model.signals(pairs.a, pairs.b)[0]
    if base is None:
        return fit_calibration(signals, pairs.same)
    return base.calibration.with_threshold(signals, pairs.same)
