"""Nearest unit vectors: exact among few, and through a USearch graph among many."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from rnnkit.device import cpu_threads
from rnnkit.model_folder import quantize
from rnnkit.nn.cpu_kernels import Linear, kernel

EXACT_UP_TO = 50_000
_BLOCK = 1024  # vectors that are multiplied at once; they stay in a core's cache
_QUERY_BATCH = 256  # a thread's share at a time


def nearest(
    queries: np.ndarray,
    vectors: np.ndarray,
    k: int,
    min_cosine: float,
    before: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Exact search: the rows and cosines of each query's `k` nearest, best first.

    Rows are -1 where fewer are above `min_cosine`. Query `i` sees only rows below `before[i]`.
    """
    rows = np.full((len(queries), k), -1)
    cosines = np.full((len(queries), k), min_cosine, np.float32)
    limits = np.full(len(queries), len(vectors)) if before is None else before
    blocks = [(i, Linear(vectors[i : i + _BLOCK])) for i in range(0, len(vectors), _BLOCK)]

    def fill(start: int) -> None:
        batch = slice(start, start + _QUERY_BATCH)
        for first, block in blocks:
            visible = np.clip(limits[batch] - first, 0, block.size)
            if visible.any():
                products = block.padded(queries[batch])
                _keep_best(products, visible, first, rows[batch], cosines[batch])

    with ThreadPoolExecutor(cpu_threads()) as pool:
        list(pool.map(fill, range(0, len(queries), _QUERY_BATCH)))
    return rows, cosines


class Graph:
    """An HNSW graph over int8 copies of the vectors, which are numbered as they are added."""

    def __init__(self, size: int, saved: bytes | None = None) -> None:
        from usearch.index import Index

        self.index = Index(
            ndim=size, metric="cos", dtype="i8", expansion_add=64, expansion_search=64
        )
        if saved is not None:
            self.index.load(saved)

    def add(self, vectors: np.ndarray) -> None:
        keys = np.arange(len(vectors)) + len(self.index)
        if len(keys):
            self.index.add(keys, quantize(vectors)[0], threads=cpu_threads())

    def nearest(self, queries: np.ndarray, k: int, min_cosine: float) -> np.ndarray:
        """Rows as `nearest` gives them, though now and then one is missed."""
        matches = self.index.search(quantize(queries)[0], k, threads=cpu_threads())
        keys, distances = np.atleast_2d(matches.keys, matches.distances)
        counts = getattr(matches, "counts", keys.shape[1])  # a single query's result has none
        filled = np.arange(keys.shape[1]) < np.reshape(counts, (-1, 1))
        return np.where(filled & (distances < 1 - min_cosine), keys.astype(int), -1)

    def saved(self) -> bytes:
        return bytes(self.index.save() or b"")


@kernel
def _keep_best(products: Any, visible: Any, first: int, rows: Any, cosines: Any) -> None:
    """Insertion sort of a block's cosines into each query's best so far."""
    for query in range(len(products)):
        best, best_rows = cosines[query], rows[query]
        for j in range(visible[query]):
            if products[query, j] > best[-1]:
                slot = len(best) - 1
                while slot and best[slot - 1] < products[query, j]:
                    best[slot], best_rows[slot] = best[slot - 1], best_rows[slot - 1]
                    slot -= 1
                best[slot], best_rows[slot] = products[query, j], first + j
