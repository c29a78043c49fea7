"""De-duplicate a table, within itself or against another."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nlp.matching.columns import open_texts, plain_cells, text_column
from nlp.matching.duplicates import KEPT, default_threshold, find_duplicates
from nlp.matching.model import Model
from nlp.matching.settings import Column, Columns
from rnnkit.errors import InputError
from rnnkit.table import Source
from rnnkit.writing import with_columns


@dataclass(frozen=True)
class Duplicates:
    """Rows are numbered by their line in a file, or their position in a DataFrame or list."""

    kept: pd.DataFrame  # as they came
    removed: pd.DataFrame  # as they came, then row, kept_row, kept_text and probability
    groups: dict[int, list[int]]  # each row that was kept for others, and those others
    texts: dict[int, str]  # of the rows that were removed
    has_header: bool  # if not, the columns are called 1, 2, 3


def _read(
    source: Source, text: Column, encoding: str | None
) -> tuple[pd.DataFrame, pd.Series, list[str], bool]:
    table = open_texts(source, Columns(text=text), encoding, may_be_list=True)
    column, frame = text_column(table, text), table.read()
    cells = frame[column]
    return table.as_given(frame), cells, plain_cells(table, cells), table.has_header


def dedupe(
    model: Model,
    source: Source,
    against: Source | None,
    text: Column,
    threshold: float | None,
    encoding: str | None,
    progress: Callable[[float], object] | None,
) -> Duplicates:
    """The first of each group is kept. A row with no text is always kept."""
    threshold = default_threshold(model) if threshold is None else threshold
    if not 0 < threshold <= 1:
        raise InputError(f"The threshold must be above 0 and at most 1, not {threshold}.")
    frame, cells, texts, has_header = _read(source, text, encoding)
    pool, others = cells, list[str]()
    if against is not None:
        _, pool, others, _ = _read(against, text, encoding)

    # Identical texts are settled here, so that the search sees each only once.
    codes, distinct = pd.factorize(np.array([form or None for form in others + texts], object))
    reference = codes[: len(others)].max(initial=-1) + 1
    if against is not None and not reference:
        raise InputError("Every text of the table to compare against is empty.")
    partner, probability = find_duplicates(
        model, distinct.tolist(), threshold, reference, None, progress
    )
    values, first_row = np.unique(codes, return_index=True)
    first_row, own = first_row[values >= 0], codes[len(others) :]
    rows = np.flatnonzero(own >= 0)
    matched = partner[own[rows]] != KEPT
    keeper = first_row[np.where(matched, partner[own[rows]], own[rows])]
    gone = keeper != rows if against is None else keeper < len(others)
    rows, keepers = rows[gone], pool.iloc[keeper[gone]]

    groups: dict[int, list[int]] = {}
    for kept_row, row in zip(keepers.index.tolist(), cells.index[rows].tolist(), strict=True):
        groups.setdefault(kept_row, []).append(row)
    removed = with_columns(
        frame.iloc[rows],
        row=cells.index[rows],
        kept_row=keepers.index,
        kept_text=keepers.to_numpy(),
        probability=np.nan_to_num(probability[own[rows]], nan=1).round(6),
    )
    return Duplicates(
        frame.iloc[np.setdiff1d(np.arange(len(frame)), rows)],
        removed,
        groups,
        cells.iloc[rows].to_dict(),
        has_header,
    )
