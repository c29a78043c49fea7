"""Rank the entries of an FAQ by how like a query they are."""

from __future__ import annotations

import numpy as np

from nlp.matching.neighbours import EXACT_UP_TO, Graph
from rnnkit.engine import Linear

_CENTRE = 0.5  # how much an entry's mean vector counts beside its nearest question
_SPARE = 8  # entries looked at beyond those asked for, as the mean may reorder them
_CELLS = 1 << 22


def centres_of(vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The mean direction of each group's vectors."""
    sums = np.zeros((groups.max() + 1, vectors.shape[1]), np.float32)
    np.add.at(sums, groups, vectors)
    return sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9)


class Ranking:
    def __init__(self, vectors: np.ndarray, groups: np.ndarray, graph: Graph | None = None) -> None:
        self.vectors, self.groups, self.graph = vectors, groups, graph
        self.order = np.argsort(groups, kind="stable")
        self.starts = np.flatnonzero(np.diff(groups[self.order], prepend=-1))
        self.centres = centres_of(vectors, groups) if len(self.starts) < len(groups) else None
        if len(vectors) <= EXACT_UP_TO:
            self.product = Linear(vectors[self.order])
        elif graph is None:
            self.graph = Graph(vectors.shape[1])
            self.graph.add(vectors)

    def best(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Each query's `k` best entries: the nearest question's row, or -1, and a similarity."""
        k = min(k, len(self.starts))
        step = max(1, _CELLS // max(min(len(self.vectors), EXACT_UP_TO), 64 * (k + _SPARE)))
        parts = [self._best(queries[i : i + step], k) for i in range(0, len(queries), step)]
        return np.concatenate([p[0] for p in parts]), np.concatenate([p[1] for p in parts])

    def _best(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        rows = self._roughly(self.graph, queries, k) if self.graph else self._exactly(queries, k)
        similarity = np.einsum("qd,qkd->qk", queries, self.vectors[rows])
        if self.centres is not None:
            central = np.einsum("qd,qkd->qk", queries, self.centres[self.groups[rows]])
            typed_exactly = similarity > 0.9999
            similarity += np.where(typed_exactly, 0, _CENTRE * (central - similarity))
        similarity[rows < 0] = -1
        order = np.argsort(-similarity, axis=1, kind="stable")[:, :k]
        return np.take_along_axis(rows, order, 1), np.take_along_axis(similarity, order, 1)

    def _exactly(self, queries: np.ndarray, k: int) -> np.ndarray:
        cosines = self.product(queries)  # (queries, questions in the order of their groups)
        nearest = np.maximum.reduceat(cosines, self.starts, axis=1)
        count = min(k + _SPARE, len(self.starts))
        chosen = np.sort(np.argpartition(-nearest, count - 1, axis=1)[:, :count], axis=1)
        starts, stops = self.starts[chosen], np.append(self.starts, len(self.order))[chosen + 1]
        for query, slot in zip(*np.nonzero(stops - starts > 1), strict=True):
            starts[query, slot] += cosines[query, starts[query, slot] : stops[query, slot]].argmax()
        return self.order[starts]

    def _roughly(self, graph: Graph, queries: np.ndarray, k: int) -> np.ndarray:
        """The graph's nearest rows, with -1 in place of all but the first of each group."""
        per_group = min(len(self.groups) // len(self.starts), 64)
        rows = graph.nearest(queries, (k + _SPARE) * per_group, -1)
        for own in rows if self.centres is not None else ():
            first = np.unique(self.groups[own], return_index=True)[1]
            own[np.isin(np.arange(len(own)), first, invert=True)] = -1
        return rows
