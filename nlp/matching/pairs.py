"""Pairs of texts with labels: 0/1, yes/no, 是/否 or graded scores."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from nlp.matching.columns import (
    as_labels,
    label_column,
    open_texts,
    pair_columns,
    plain_cells,
    whole_rows,
)
from nlp.matching.settings import Columns
from rnnkit.errors import InputError
from rnnkit.table import Source, Table


@dataclass(frozen=True)
class Pairs:
    """Texts in their plain form, with labels from 0 (different) to 1 (the same)."""

    a: list[str]
    b: list[str]
    labels: np.ndarray
    typed: pd.DataFrame | None = field(default=None, compare=False)  # both texts, by line

    def __len__(self) -> int:
        return len(self.labels)

    def __add__(self, other: Pairs) -> Pairs:
        return Pairs(self.a + other.a, self.b + other.b, np.append(self.labels, other.labels))

    @property
    def same(self) -> np.ndarray:
        """A graded pair counts as a match above the middle of its scale."""
        return self.labels > 0.5

    def take(self, rows: np.ndarray) -> Pairs:
        a, b = ([side[i] for i in rows] for side in (self.a, self.b))
        return Pairs(a, b, self.labels[rows], None if self.typed is None else self.typed.iloc[rows])

    def as_typed(self, row: int) -> list[str]:
        return [self.a[row], self.b[row]] if self.typed is None else self.typed.iloc[row].tolist()


def read_pairs(source: Source, columns: Columns = Columns(), encoding: str | None = None) -> Pairs:
    return pairs_in(open_texts(source, columns, encoding), columns)


def pairs_in(table: Table, columns: Columns, frame: pd.DataFrame | None = None) -> Pairs:
    """With no label column, every pair is a match. `frame` is the table, if it has been read."""
    sides = pair_columns(table, columns)
    label = label_column(table, columns, sides)
    frame = table.read() if frame is None else frame
    typed = frame[list(sides)]
    a, b = (plain_cells(table, frame[name]) for name in sides)
    if label is None:
        return Pairs(a, b, np.ones(len(a), np.float32), typed).take(whole_rows(table, frame, a, b))
    cells = frame[label].str.strip()
    labels = as_labels(cells)
    if len(odd := cells[labels.isna() & (cells != "")]):
        raise InputError(
            f"{table.name}, line {odd.index[0]}: {odd.iloc[0]!r:.40} in column {label} is not a "
            "label. Use 0 and 1, yes and no, 是 and 否, or scores."
        )
    pairs = Pairs(a, b, labels.to_numpy(), typed).take(
        whole_rows(table, frame, a, b, cells.tolist())
    )
    return replace(pairs, labels=_on_unit_scale(pairs.labels, table.name))


def _on_unit_scale(labels: np.ndarray, name: str) -> np.ndarray:
    kinds = np.unique(labels)
    if len(kinds) < 2:
        raise InputError(
            f"The labels of {name} are all of one class. A matcher needs pairs that match and "
            "pairs that do not. If they all match, remove the label column."
        )
    if (
        len(kinds) > 2
        and {0, 1} <= set(kinds)
        and np.isin(labels, (0, 1)).mean() >= 0.85
        and not 0 <= kinds[0] <= kinds[-1] <= 1
    ):
        odd = kinds[0] if kinds[0] < 0 else kinds[-1]
        raise InputError(
            f"The labels of {name} are nearly all 0 and 1, but some are {odd:g}. Correct or remove "
            "those rows."
        )
    if kinds.tolist() == [1, 2]:
        raise InputError(
            f"The labels of {name} are 1 and 2: either could mean a match. Use 0 and 1."
        )
    if kinds.tolist() == [-1, 0, 1]:
        raise InputError(
            f"The labels of {name} are -1, 0 and 1, and -1 often marks an unlabelled row. Remove "
            "those rows, or grade the pairs 0, 1 and 2."
        )
    return ((labels - kinds[0]) / (kinds[-1] - kinds[0])).astype(np.float32)
