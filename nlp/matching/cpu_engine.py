"""The Siamese network on the CPU engine. `network.py` defines what it must compute."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from nlp.matching.settings import Shape
from nlp.sequences import Sequences
from rnnkit.device import cpu_threads
from rnnkit.model_folder import Shapes, Weights
from rnnkit.nn.cpu_kernels import Layer, Linear, kernel, layer_shapes, linear_shapes

HEAD_SIZE = 64
_DIRECTIONS = ("ahead.layers.0", "back.layers.0")
_BLOCK_TOKENS = 2048  # a thread's share at a time: its states stay in cache


def weight_shapes(shape: Shape, tokens: int) -> Shapes:
    """Those of `SiameseNetwork`, worked out without torch."""
    states = 2 * shape.hidden
    shapes: Shapes = {"embedding.weight": (tokens, shape.embedding)}
    for direction in _DIRECTIONS:
        shapes |= layer_shapes(direction, shape.cell, shape.embedding, shape.hidden)
    if shape.projection:
        shapes |= linear_shapes("gate", states, 1)
        shapes |= linear_shapes("project", 2 * states + shape.embedding, shape.projection)
    return (
        shapes
        | linear_shapes("features", states, 2 * shape.features)
        | linear_shapes("head.0", 8 * shape.features + 1, HEAD_SIZE)
        | linear_shapes("head.2", HEAD_SIZE, 1)
    )


class CpuEngine:
    def __init__(self, weights: Weights, shape: Shape) -> None:
        def linear(name: str) -> Linear:
            return Linear(weights[f"{name}.weight"], weights[f"{name}.bias"])

        self.shape, self.embedding = shape, weights["embedding.weight"]
        self.layers = [Layer.read(weights, direction, shape.cell) for direction in _DIRECTIONS]
        self.features = linear("features")
        self.head, self.output = linear("head.0"), linear("head.2")
        self.project, self.gate = None, np.zeros(0, np.float32)
        if shape.projection:
            self.project = linear("project")
            self.gate = np.append(weights["gate.weight"], weights["gate.bias"])
        # Each token's input gates are worked out when the token is first met. The system
        # gives memory only to rows that are written, and two threads would write the same values.
        size = (len(self.embedding), self.layers[0].input.width)
        self.tables = [np.empty(size, np.float32) for _ in self.layers]
        self.projected = np.zeros(len(self.embedding), bool)

    def encode(self, texts: Sequences) -> np.ndarray:
        """(texts, vector), each of length 1."""
        out = np.empty((len(texts), self.shape.vector), np.float32)
        return _in_blocks(lambda texts: self._encode(texts)[1], out, texts)

    def compare(self, a: Sequences, b: Sequences) -> np.ndarray:
        """(pairs, 2): the cosine and the logit."""
        return _in_blocks(self._compare, np.empty((len(a), 2), np.float32), a, b)

    def _encode(self, texts: Sequences) -> tuple[np.ndarray, np.ndarray]:
        """Each token's state, and each text's unit vector."""
        ids, lengths = np.maximum(texts.ids, 0), texts.lengths
        if len(new := ids[~self.projected[ids]]):
            new = np.unique(new)
            for layer, table in zip(self.layers, self.tables, strict=True):
                table[new] = layer.input.padded(self.embedding[new])
            self.projected[new] = True
        order = np.argsort(-lengths)
        starts, lengths = texts.offsets[order], lengths[order]
        states = np.empty((len(ids), 2 * self.shape.hidden), np.float32)
        for direction, (layer, table) in enumerate(zip(self.layers, self.tables, strict=True)):
            state, backward = layer.zero_state(len(texts)), direction == 1
            layer.run(table, ids, starts, lengths, state, states, backward)
        vectors = _pool(states, texts.offsets, ids, self.embedding, self.gate)
        return states, _normalize_rows(self.project(vectors) if self.project else vectors)

    def _compare(self, a: Sequences, b: Sequences) -> np.ndarray:
        both = Sequences.concatenate(a, b)
        states, vectors = self._encode(both)
        features = self.features(states)
        embedded = _normalize_rows(self.embedding[np.maximum(both.ids, 0)])
        states = _normalize_rows(states)
        summary = _alignment_features(both.ids, both.offsets, embedded, states, features, vectors)
        correction = self.output(np.maximum(self.head(summary), 0))
        cosine = summary[:, -1:]
        return np.concatenate([cosine, 10 * cosine - 7 + correction], axis=1)


def _in_blocks(work: Callable[..., np.ndarray], out: np.ndarray, *sides: Sequences) -> np.ndarray:
    """`work(*sides)`. A large job is cut into blocks, which threads write to `out`."""
    if sum(len(side.ids) for side in sides) <= _BLOCK_TOKENS:
        return work(*sides)
    tokens = np.sum([side.offsets for side in sides], axis=0)
    cuts = np.unique([*np.searchsorted(tokens, range(0, tokens[-1], _BLOCK_TOKENS)), len(out)])

    def fill(start: int, stop: int) -> None:
        out[start:stop] = work(*(side.between(start, stop) for side in sides))

    with ThreadPoolExecutor(cpu_threads()) as pool:
        list(pool.map(fill, cuts[:-1], cuts[1:]))
    return out


@kernel
def _dot(x: Any, y: Any) -> Any:
    total = np.float32(0)
    for j in range(len(x)):
        total += x[j] * y[j]
    return total


@kernel
def _normalize_rows(rows: Any) -> Any:
    """Scale each row to length 1, in place."""
    for i in range(len(rows)):
        row = rows[i]
        scale = np.float32(1 / np.sqrt(_dot(row, row) + 1e-12))
        for j in range(len(row)):
            row[j] *= scale
    return rows


@kernel
def _pool(states: Any, offsets: Any, ids: Any, embedding: Any, gate: Any) -> Any:
    """Per text: the largest and the mean state and, given a gate, the gated sum of embeddings."""
    n = states.shape[1]
    out = np.zeros((len(offsets) - 1, 2 * n + (embedding.shape[1] if len(gate) else 0)), np.float32)
    for text in range(len(out)):
        largest, mean, bag = out[text, :n], out[text, n : 2 * n], out[text, 2 * n :]
        largest[:] = -1
        inverse_length = np.float32(1 / (offsets[text + 1] - offsets[text]))
        for i in range(offsets[text], offsets[text + 1]):
            state = states[i]
            for j in range(n):
                largest[j] = max(largest[j], state[j])
                mean[j] += inverse_length * state[j]
            if len(gate):
                logit = _dot(state, gate) + gate[n]  # the gate's last value is its bias
                weight = np.float32(np.sqrt(inverse_length) / (1 + np.exp(-logit)))
                token = embedding[ids[i]]
                for j in range(len(bag)):
                    bag[j] += weight * token[j]
    return out


@kernel
def _alignment_features(
    ids: Any, offsets: Any, embedded: Any, states: Any, features: Any, vectors: Any
) -> Any:
    """The head's input for each pair. The first half of the texts are the A sides."""
    pairs, n = len(vectors) // 2, features.shape[1]
    best = np.full((len(ids), 2), -1, np.float32)  # each token's best cosine: lexical, contextual
    for pair in range(pairs):
        for i in range(offsets[pair], offsets[pair + 1]):
            for j in range(offsets[pairs + pair], offsets[pairs + pair + 1]):
                lexical = np.float32(ids[i] == ids[j])
                if ids[i] > 0 and ids[j] > 0 and not lexical:
                    lexical = _dot(embedded[i], embedded[j])
                contextual = _dot(states[i], states[j])
                for t in (i, j):
                    best[t, 0] = max(best[t, 0], lexical)
                    best[t, 1] = max(best[t, 1], contextual)

    sums = np.zeros((2 * pairs, 3, n), np.float32)  # unaligned: maximum, sum; all: sum
    for text in range(2 * pairs):
        for t in range(offsets[text], offsets[text + 1]):
            for k in range(n):
                feature = max(features[t, k], np.float32(0))
                unaligned = feature * (np.float32(1) - (best[t, 0] if 2 * k < n else best[t, 1]))
                sums[text, 0, k] = max(sums[text, 0, k], unaligned)
                sums[text, 1, k] += unaligned
                sums[text, 2, k] += feature
        for k in range(n):
            sums[text, 1, k] /= sums[text, 2, k] + 1

    out = np.empty((pairs, 4 * n + 1), np.float32)
    for pair in range(pairs):
        for pool in range(2):
            for k in range(n):
                a, b = sums[pair, pool, k], sums[pairs + pair, pool, k]
                out[pair, pool * n + k], out[pair, (2 + pool) * n + k] = max(a, b), min(a, b)
        out[pair, -1] = _dot(vectors[pair], vectors[pairs + pair])
    return out
