"""Which entry of an FAQ answers this? The ranking of entries, and the index that is saved."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import safetensors.numpy

from nlp.matching.columns import open_text_table, text_column
from nlp.matching.data import Faq, normalize_column, read_faq
from nlp.matching.matcher import Matcher
from nlp.matching.neighbours import EXACT_UP_TO, Graph
from nlp.matching.settings import IndexOptions, SearchOptions, SearchTableOptions
from nlp.normalize import normalize, normalize_checked
from rnnkit.errors import InputError
from rnnkit.io.write import atomic_write, with_columns
from rnnkit.messages import Message
from rnnkit.nn.cpu_kernels import Linear
from rnnkit.options import check, takes
from rnnkit.settings import PathLike, Source

FORMAT = 1
SUFFIX = ".index"

_CENTROID_WEIGHT = 0.5  # how much an entry's mean vector counts beside its nearest question
_EXTRA_CANDIDATES = 8  # entries looked at beyond those asked for, as the mean may reorder them
_MAX_COSINES = 1 << 22  # in memory at once
_QUERY = Message("The query")


@dataclass(frozen=True)
class Hit:
    text: str  # the entry's question that is nearest the query
    label: str  # its intent; else its answer; else the question
    answer: str  # empty where the FAQ has no answer column
    row: int  # the line in the file, or the position in the DataFrame
    probability: float
    is_match: bool  # False on the first hit means "no answer"
    similarity: float


class Index:
    """An FAQ ready to be searched. Get one from `Matcher.index`."""

    def __init__(
        self, matcher: Matcher, ranking: Ranking, rows: list[tuple[str, str, str, int]]
    ) -> None:
        self._matcher, self._ranking, self._rows = matcher, ranking, rows

    @classmethod
    def build(cls, matcher: Matcher, faq: Faq) -> Index:
        vectors = matcher.encode_normalized(faq.questions.texts)
        vectors[:] = vectors.astype(np.float16)  # as they will be saved
        rows = [(text, label, answer, int(i)) for i, text, label, answer in faq.rows.itertuples()]
        return cls(matcher, Ranking(vectors, faq.questions.groups), rows)

    def __len__(self) -> int:
        return len(self._rows)

    @takes(SearchOptions)
    def search(self, queries: Iterable[str] | str, *, options: SearchOptions) -> list[list[Hit]]:
        """For each query, the `k` likeliest entries, best first. One string is one query."""
        queries = [queries] if isinstance(queries, str) else queries
        return self._search(normalize_checked(queries, _QUERY), options.k)

    @takes(SearchTableOptions)
    def search_table(
        self, queries: Source, *, options: SearchTableOptions
    ) -> Iterator[pd.DataFrame]:
        """A file of queries, piece by piece: each row once for each of its hits, with the hit."""
        table = open_text_table(queries, options, may_be_list=True)
        column = text_column(table, options.text)
        for chunk in table.chunks(5000):
            texts = normalize_column(table, chunk[column])
            results = iter(self._search([query for query in texts if query], options.k))
            hits: list[list[dict[str, object]]] = [
                [vars(hit) for hit in next(results)] if query else [{}] for query in texts
            ]
            flat = pd.DataFrame(chain.from_iterable(hits), columns=list(Hit.__annotations__))
            yield with_columns(
                table.original_rows(chunk).iloc[np.repeat(range(len(chunk)), list(map(len, hits)))],
                rank=[rank for of_query in hits for rank in range(1, len(of_query) + 1)],
                is_match=flat.is_match.array,
                probability=flat.probability.astype(float).round(6).array,
                faq_label=flat.label.array,
                faq_answer=flat.answer.array,
                faq_text=flat.text.array,
                faq_row=flat.row.astype("Int64").array,
            )

    def save(self, path: PathLike) -> None:
        """One file, which holds the FAQ's text. An older index at `path` is replaced."""
        check_index_name(path)
        ranking = self._ranking
        arrays: dict[str, np.ndarray] = {
            "vectors": ranking.vectors.astype(np.float16),
            "groups": ranking.groups.astype(np.int64),
            "rows": np.frombuffer(json.dumps(self._rows, ensure_ascii=False).encode(), np.uint8),
            "graph": np.frombuffer(ranking.graph.saved() if ranking.graph else b"", np.uint8),
        }
        metadata = {
            "format": str(FORMAT),
            "model": self._matcher.digest,
            "sha256": _checksum(arrays),
        }
        with atomic_write(path) as new:
            new.write_bytes(safetensors.numpy.save(arrays, metadata))

    @classmethod
    def load(cls, matcher: Matcher, path: PathLike) -> Index:
        if not Path(path).is_file():
            raise InputError("There is no file at {path}.", path=path)
        try:
            with safetensors.safe_open(path, "np") as file:
                metadata = file.metadata() or {}
                if metadata["format"] != str(FORMAT):
                    raise InputError(
                        "{path} was saved by a newer rnnkit. Upgrade to open it.", path=path
                    )
                if metadata["model"] != matcher.digest:
                    raise InputError(
                        "{path} was built with another matcher. Use that one ({--model}), or "
                        "build the index again.",
                        path=path,
                    )
                names = "vectors", "groups", "rows", "graph"  # in the checksum's order
                arrays = {name: file.get_tensor(name) for name in names}
            intact = _checksum(arrays) == metadata["sha256"]
        except (OSError, KeyError, safetensors.SafetensorError):
            intact = False
        if not intact:
            raise InputError("{path} is damaged, or is not an index. Build it again.", path=path)
        saved_graph = arrays["graph"].tobytes()
        graph = Graph(matcher.shape.vector, saved_graph) if saved_graph else None
        ranking = Ranking(arrays["vectors"].astype(np.float32), arrays["groups"], graph)
        return cls(matcher, ranking, json.loads(arrays["rows"].tobytes()))

    def _search(self, queries: list[str], k: int) -> list[list[Hit]]:
        if not queries:
            return []
        rows, similarity = self._ranking.best(self._matcher.encode_normalized(queries), k)
        calibration, known = self._matcher.search_calibration, self._matcher.known_fraction(queries)
        # The network reads all unknown characters alike, so it vouches only for the rest.
        probability = calibration.probability(similarity[..., None]) * known[:, None]
        for i in np.flatnonzero(similarity[:, 0] > 0.999):
            same = [normalize(self._rows[row][0]) == queries[i] for row in rows[i]]
            probability[i, same] = 1
            order = np.argsort(-probability[i], kind="stable")
            for array in (rows, probability, similarity):
                array[i] = array[i, order]
        columns = rows.tolist(), probability.tolist(), similarity.clip(-1, 1).tolist()
        return [
            [self._hit(row, p, s) for row, p, s in zip(*of_query, strict=True) if row >= 0]
            for of_query in zip(*columns, strict=True)
        ]

    def _hit(self, row: int, probability: float, similarity: float) -> Hit:
        is_match = probability >= self._matcher.search_calibration.threshold
        return Hit(*self._rows[row], probability, is_match, similarity)


def open_index(matcher: Matcher, faq: Source, options: IndexOptions) -> Index:
    if isinstance(faq, str | os.PathLike) and is_index(faq):
        return Index.load(matcher, faq)
    return Index.build(matcher, read_faq(faq, options))


def is_index(path: PathLike) -> bool:
    return Path(path).suffix.lower() == SUFFIX


def check_index_name(path: PathLike) -> None:
    if not is_index(check("path", path, PathLike)):
        raise InputError(
            "An index's name ends in {suffix}, which {path} does not.", suffix=SUFFIX, path=path
        )


class Ranking:
    """Ranks groups of vectors by their nearest member and their centroid."""

    def __init__(self, vectors: np.ndarray, groups: np.ndarray, graph: Graph | None = None) -> None:
        self.vectors, self.groups, self.graph = vectors, groups, graph
        self.order = np.argsort(groups, kind="stable")
        self.starts = np.flatnonzero(np.diff(groups[self.order], prepend=-1))
        self.centroids = centroids(vectors, groups) if len(self.starts) < len(groups) else None
        if len(vectors) <= EXACT_UP_TO:
            self.product = Linear(vectors[self.order])
        elif graph is None:
            self.graph = Graph(vectors.shape[1])
            self.graph.add(vectors)

    def best(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Each query's `k` best entries: the nearest question's row, or -1, and a similarity."""
        k = min(k, len(self.starts))
        per_query = max(min(len(self.vectors), EXACT_UP_TO), 64 * (k + _EXTRA_CANDIDATES))
        size = max(1, _MAX_COSINES // per_query)
        batches = [self._best(queries[i : i + size], k) for i in range(0, len(queries), size)]
        rows, similarity = zip(*batches, strict=True)
        return np.concatenate(rows), np.concatenate(similarity)

    def _best(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        rows = self._approximate(self.graph, queries, k) if self.graph else self._exact(queries, k)
        similarity = np.einsum("qd,qkd->qk", queries, self.vectors[rows])
        if self.centroids is not None:
            to_centroid = np.einsum("qd,qkd->qk", queries, self.centroids[self.groups[rows]])
            typed_exactly = similarity > 0.9999
            similarity += np.where(typed_exactly, 0, _CENTROID_WEIGHT * (to_centroid - similarity))
        similarity[rows < 0] = -1
        order = np.argsort(-similarity, axis=1, kind="stable")[:, :k]
        return np.take_along_axis(rows, order, 1), np.take_along_axis(similarity, order, 1)

    def _exact(self, queries: np.ndarray, k: int) -> np.ndarray:
        cosines = self.product(queries)  # (queries, questions in the order of their groups)
        nearest = np.maximum.reduceat(cosines, self.starts, axis=1)
        count = min(k + _EXTRA_CANDIDATES, len(self.starts))
        chosen = np.sort(np.argpartition(-nearest, count - 1, axis=1)[:, :count], axis=1)
        starts, stops = self.starts[chosen], np.append(self.starts, len(self.order))[chosen + 1]
        for query, slot in zip(*np.nonzero(stops - starts > 1), strict=True):
            starts[query, slot] += cosines[query, starts[query, slot] : stops[query, slot]].argmax()
        return self.order[starts]

    def _approximate(self, graph: Graph, queries: np.ndarray, k: int) -> np.ndarray:
        """The graph's nearest rows, with -1 in place of all but the first of each group."""
        per_group = min(len(self.groups) // len(self.starts), 64)
        rows = graph.nearest(queries, (k + _EXTRA_CANDIDATES) * per_group, -1)
        for of_query in rows if self.centroids is not None else ():
            first = np.unique(self.groups[of_query], return_index=True)[1]
            of_query[np.isin(np.arange(len(of_query)), first, invert=True)] = -1
        return rows


def centroids(vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The mean direction of each group's vectors."""
    sums = np.zeros((groups.max() + 1, vectors.shape[1]), np.float32)
    np.add.at(sums, groups, vectors)
    return sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9)


def _checksum(arrays: dict[str, np.ndarray]) -> str:
    digests = (hashlib.sha256(array.data).digest() for array in arrays.values())
    return hashlib.sha256(b"".join(digests)).hexdigest()
