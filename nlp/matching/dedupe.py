"""De-duplication: find the rows that mean the same as an earlier one.

Vectors propose a few candidates, and the match probability decides. A text is removed only in
favour of a kept text that it matches itself, so chains of near matches never merge.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from nlp.matching.columns import open_text_table, text_column
from nlp.matching.data import normalize_column
from nlp.matching.matcher import Matcher
from nlp.matching.neighbours import EXACT_UP_TO, Graph, nearest
from nlp.matching.settings import DedupeOptions
from rnnkit.errors import InputError
from rnnkit.io.write import with_columns
from rnnkit.settings import Source

CANDIDATES = 5
MIN_COSINE = 0.7  # the cosine below which a pair is not worth scoring
KEPT = -1  # the partner of a text that duplicates none
_BLOCK = 8192


@dataclass(frozen=True)
class Duplicates:
    """Rows are numbered by their line in a file, or their position in a DataFrame or list."""

    kept: pd.DataFrame  # as they came
    removed: pd.DataFrame  # as they came, then row, kept_row, kept_text and probability
    groups: dict[int, list[int]]  # each row that was kept for others, and those others
    texts: dict[int, str]  # of the rows that were removed
    has_header: bool  # if not, the columns are called 1, 2, 3


def dedupe(matcher: Matcher, source: Source, options: DedupeOptions) -> Duplicates:
    """The first of each group is kept. A row with no text is always kept."""
    against, threshold = options.against, options.threshold or default_threshold(matcher)
    frame, cells, texts, has_header = _read_texts(source, options)
    keeper_cells, others = cells, list[str]()
    if against is not None:
        _, keeper_cells, others, _ = _read_texts(against, options, is_reference=True)

    # Identical texts are settled here, so that the search sees each only once.
    codes, distinct = pd.factorize(np.array([text or None for text in others + texts], object))
    reference = codes[: len(others)].max(initial=-1) + 1
    if against is not None and not reference:
        raise InputError("Every text of the table to compare against is empty.")
    partner, probability = find_duplicates(
        matcher, distinct.tolist(), threshold, reference, progress=options.progress
    )
    unique_codes, first_row = np.unique(codes, return_index=True)
    first_row, row_codes = first_row[unique_codes >= 0], codes[len(others) :]
    rows = np.flatnonzero(row_codes >= 0)
    matched = partner[row_codes[rows]] != KEPT
    keeper = first_row[np.where(matched, partner[row_codes[rows]], row_codes[rows])]
    is_removed = keeper != rows if against is None else keeper < len(others)
    rows, keepers = rows[is_removed], keeper_cells.iloc[keeper[is_removed]]

    groups: dict[int, list[int]] = {}
    for kept_row, row in zip(keepers.index.tolist(), cells.index[rows].tolist(), strict=True):
        groups.setdefault(kept_row, []).append(row)
    removed = with_columns(
        frame.iloc[rows],
        row=cells.index[rows],
        kept_row=keepers.index,
        kept_text=keepers.to_numpy(),
        probability=np.nan_to_num(probability[row_codes[rows]], nan=1).round(6),
    )
    kept = frame.iloc[np.setdiff1d(np.arange(len(frame)), rows)]
    return Duplicates(kept, removed, groups, cells.iloc[rows].to_dict(), has_header)


def default_threshold(matcher: Matcher) -> float:
    """Far above a match's: each row gets many chances to match in error, and that deletes it."""
    return (3 + matcher.calibration.threshold) / 4


def find_duplicates(
    matcher: Matcher,
    texts: list[str],
    threshold: float,
    reference: int = 0,
    exact: bool | None = None,
    progress: Callable[[float], object] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """For each of some distinct texts, the one kept for it (or KEPT) and their probability.

    With a `reference`, that many texts at the start are all kept, and the rest are compared only
    with those.
    """
    kept = _KeptTexts(matcher.shape.vector, len(texts) <= EXACT_UP_TO if exact is None else exact)
    partner, probability = np.full(len(texts), KEPT), np.full(len(texts), np.nan)

    def scores(block: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """The probability of each candidate up to the first that matches, and 0 for the rest."""
        probabilities = np.zeros(candidates.shape)
        for j in range(candidates.shape[1]):
            i = np.flatnonzero((candidates[:, j] != KEPT) & (probabilities.max(axis=1) < threshold))
            a, b = ([texts[n] for n in side.tolist()] for side in (block[i], candidates[i, j]))
            probabilities[i, j] = matcher.compare_normalized(a, b)[0]
        return probabilities

    def remove_matches(block: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """Remove each text that matches a candidate. Give a mask of those that are left."""
        probabilities = scores(block, candidates)
        matched = probabilities.max(axis=1) >= threshold
        partner[block[matched]] = candidates[matched, probabilities[matched].argmax(axis=1)]
        probability[block[matched]] = probabilities[matched].max(axis=1)
        return ~matched

    bounds = [*range(0, reference, _BLOCK), *range(reference, len(texts), _BLOCK), len(texts)]
    for start, stop in pairwise(bounds):
        block, vectors = np.arange(start, stop), matcher.encode_normalized(texts[start:stop])
        if start < reference:
            kept.add(block, vectors)
            continue
        undecided = remove_matches(block, kept.candidates(vectors))
        while not reference and undecided.any():
            # Within the block: a text that matches no undecided one before it is surely kept.
            block, vectors = block[undecided], vectors[undecided]
            earlier = nearest(vectors, vectors, CANDIDATES, MIN_COSINE, np.arange(len(block)))[0]
            keep = scores(block, _lookup(block, earlier)).max(axis=1) < threshold
            kept.add(block[keep], vectors[keep])
            before = np.searchsorted(block[keep], block[~keep])
            rows = nearest(vectors[~keep], vectors[keep], CANDIDATES, MIN_COSINE, before)[0]
            undecided = ~keep
            undecided[~keep] = remove_matches(block[~keep], _lookup(block[keep], rows))
        if progress:
            progress(stop / len(texts))
    return partner, probability


class _KeptTexts:
    """The texts that later ones are compared with."""

    def __init__(self, size: int, exact: bool) -> None:
        self.ids = np.empty(0, int)
        self.vectors = np.empty((0, size), np.float32)
        self.graph = None if exact else Graph(size)

    def add(self, ids: np.ndarray, vectors: np.ndarray) -> None:
        self.ids = np.append(self.ids, ids)
        if self.graph:
            self.graph.add(vectors)
        else:
            self.vectors = np.concatenate([self.vectors, vectors])

    def candidates(self, vectors: np.ndarray) -> np.ndarray:
        if self.graph and len(self.ids):
            return _lookup(self.ids, self.graph.nearest(vectors, CANDIDATES, MIN_COSINE))
        return _lookup(self.ids, nearest(vectors, self.vectors, CANDIDATES, MIN_COSINE)[0])


def _lookup(ids: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`ids[rows]`, with KEPT for row -1."""
    return np.append(ids, KEPT)[rows]


def _read_texts(
    source: Source, options: DedupeOptions, is_reference: bool = False
) -> tuple[pd.DataFrame, pd.Series, list[str], bool]:
    """The rows, the column of texts as typed and normalized, and whether there is a header."""
    table = open_text_table(source, options, may_be_list=True)
    try:
        column = text_column(table, options.text)
    except InputError:
        if not is_reference or options.text is None:
            raise
        column = text_column(table, None)  # `text` names a column of the other table only
    frame = table.read()
    cells = frame[column]
    return table.original_rows(frame), cells, normalize_column(table, cells), table.has_header
