"""Find the texts that say what an earlier one has said.

Vectors propose a few candidates, and the strict score decides. A text is removed only in favour
of a kept text that it matches itself, so chains of near matches never merge.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from nlp.matching.columns import normalize_cells, open_texts, text_column
from nlp.matching.model import Model
from nlp.matching.neighbours import EXACT_UP_TO, Graph, nearest
from nlp.matching.settings import Column, Columns
from rnnkit.errors import InputError
from rnnkit.io.table import Source
from rnnkit.io.write import with_columns

CANDIDATES = 5
FLOOR = 0.7  # the cosine below which a pair is not worth scoring
_BLOCK = 8192
KEPT = -1


def default_threshold(model: Model) -> float:
    """Far above a match's: each row gets many chances to match in error, and that deletes it."""
    return (3 + model.calibration.threshold) / 4


class _Kept:
    """The texts that later ones are compared with."""

    def __init__(self, size: int, exact: bool) -> None:
        self.numbers = np.empty(0, int)
        self.vectors = np.empty((0, size), np.float32)
        self.graph = None if exact else Graph(size)

    def add(self, numbers: np.ndarray, vectors: np.ndarray) -> None:
        self.numbers = np.append(self.numbers, numbers)
        if self.graph:
            self.graph.add(vectors)
        else:
            self.vectors = np.concatenate([self.vectors, vectors])

    def near(self, vectors: np.ndarray) -> np.ndarray:
        if self.graph and len(self.numbers):
            return _among(self.numbers, self.graph.nearest(vectors, CANDIDATES, FLOOR))
        return _among(self.numbers, nearest(vectors, self.vectors, CANDIDATES, FLOOR)[0])


def _among(numbers: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.append(numbers, KEPT)[rows]


def find_duplicates(
    model: Model,
    texts: list[str],
    threshold: float,
    reference: int = 0,
    exact: bool | None = None,
    progress: Callable[[float], object] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """For each of some distinct plain texts, the one kept for it (or KEPT) and their probability.

    With a `reference`, that many texts at the start are all kept, and the rest are compared only
    with those.
    """
    kept = _Kept(model.shape.vector, len(texts) <= EXACT_UP_TO if exact is None else exact)
    partner, probability = np.full(len(texts), KEPT), np.full(len(texts), np.nan)

    def scores(own: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """The probability of each candidate up to the first that matches, and 0 for the rest."""
        found = np.zeros(candidates.shape)
        for j in range(candidates.shape[1]):
            i = np.flatnonzero((candidates[:, j] != KEPT) & (found.max(axis=1) < threshold))
            a, b = ([texts[n] for n in side.tolist()] for side in (own[i], candidates[i, j]))
            found[i, j] = model.compare(a, b)[0]
        return found

    def settle(own: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """Remove each text that matches a candidate. Give a mask of those that are left."""
        found = scores(own, candidates)
        hit = found.max(axis=1) >= threshold
        partner[own[hit]] = candidates[hit, found[hit].argmax(axis=1)]
        probability[own[hit]] = found[hit].max(axis=1)
        return ~hit

    blocks = [*range(0, reference, _BLOCK), *range(reference, len(texts), _BLOCK), len(texts)]
    for start, stop in pairwise(blocks):
        own, vectors = np.arange(start, stop), model.encode(texts[start:stop])
        if start < reference:
            kept.add(own, vectors)
            continue
        left = settle(own, kept.near(vectors))
        while not reference and left.any():
            # Within the block: a text that matches no undecided one before it is surely kept.
            own, vectors = own[left], vectors[left]
            earlier = nearest(vectors, vectors, CANDIDATES, FLOOR, np.arange(len(own)))[0]
            sure = scores(own, _among(own, earlier)).max(axis=1) < threshold
            kept.add(own[sure], vectors[sure])
            before = np.searchsorted(own[sure], own[~sure])
            rows = nearest(vectors[~sure], vectors[sure], CANDIDATES, FLOOR, before)[0]
            left = ~sure
            left[~sure] = settle(own[~sure], _among(own[sure], rows))
        if progress:
            progress(stop / len(texts))
    return partner, probability


@dataclass(frozen=True)
class Duplicates:
    """Rows are numbered by their line in a file, or their position in a DataFrame or list."""

    kept: pd.DataFrame  # as they came
    removed: pd.DataFrame  # as they came, then row, kept_row, kept_text and probability
    groups: dict[int, list[int]]  # each row that was kept for others, and those others
    texts: dict[int, str]  # of the rows that were removed
    has_header: bool  # if not, the columns are called 1, 2, 3


def _read_texts(
    source: Source, text: Column, encoding: str | None
) -> tuple[pd.DataFrame, pd.Series, list[str], bool]:
    table = open_texts(source, Columns(text=text), encoding, may_be_list=True)
    column, frame = text_column(table, text), table.read()
    cells = frame[column]
    return table.as_given(frame), cells, normalize_cells(table, cells), table.has_header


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
    frame, cells, texts, has_header = _read_texts(source, text, encoding)
    pool, others = cells, list[str]()
    if against is not None:
        _, pool, others, _ = _read_texts(against, text, encoding)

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
