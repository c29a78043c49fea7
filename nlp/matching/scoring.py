"""Score a table of pairs of any length, in the memory of one piece of it."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from itertools import compress

import numpy as np
import pandas as pd

from nlp.matching.columns import normalize_cells, open_texts, pair_columns
from nlp.matching.model import Model
from nlp.matching.settings import Columns
from rnnkit import ranks
from rnnkit.io.table import Source
from rnnkit.io.write import with_columns

log = logging.getLogger("rnnkit")


def _shared(model: Model, a: list[str], b: list[str]) -> np.ndarray:
    return ranks.spread(lambda own: model.compare(a[own], b[own])[0], len(a))


def score_table(
    model: Model, source: Source, columns: Columns, encoding: str | None
) -> Iterator[pd.DataFrame]:
    """Every row is kept; one with an empty text gets no score."""
    table = open_texts(source, columns, encoding)
    names, unscored = pair_columns(table, columns), 0
    for chunk in table.chunks(20_000 * ranks.count):
        a, b = (normalize_cells(table, chunk[name]) for name in names)
        whole = np.array([bool(x and y) for x, y in zip(a, b, strict=True)])
        unscored += int(np.count_nonzero(~whole))
        probability = np.full(len(chunk), np.nan)
        probability[whole] = _shared(model, list(compress(a, whole)), list(compress(b, whole)))
        verdict = pd.arrays.BooleanArray(probability >= model.calibration.threshold, ~whole)
        yield with_columns(
            table.as_given(chunk), probability=probability.round(6), is_match=verdict
        )
    if unscored:
        log.warning("%s: %d row(s) have an empty text, and so no score.", table.name, unscored)
