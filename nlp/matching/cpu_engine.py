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

ATTENTION_SCALE = 6.0  # of the sum of two tokens' cosines
DIFFERENCE_SCALE = 4.0  # brings two unit vectors' difference to the size of the head's other inputs
_DIRECTIONS = ("ahead.layers.0", "back.layers.0")
_NO_GATE = np.zeros(0, np.float32)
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
    if shape.comparison:
        shapes |= linear_shapes("keys", states, shape.comparison)
        shapes |= linear_shapes("comparison", 3 * shape.comparison + 3, shape.comparison)
    return (
        shapes
        | linear_shapes("features", states, 2 * shape.features)
        | linear_shapes("head.0", shape.head_inputs, shape.head)
        | linear_shapes("head.2", shape.head, 1)
    )


class CpuEngine:
    def __init__(self, weights: Weights, shape: Shape) -> None:
        def linear(name: str, relu: bool = False) -> Linear:
            return Linear(weights[f"{name}.weight"], weights[f"{name}.bias"], relu=relu)

        self.shape, self.embedding = shape, weights["embedding.weight"]
        self.layers = [Layer.read(weights, direction, shape.cell) for direction in _DIRECTIONS]
        self.features = linear("features", relu=True)
        self.head, self.output = linear("head.0", relu=True), linear("head.2")
        if shape.comparison:
            self.keys, self.comparison = linear("keys"), linear("comparison", relu=True)
        self.project, self.gate = None, _NO_GATE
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
        keys = (
            self.keys(states) if self.shape.comparison else np.empty((len(states), 0), np.float32)
        )
        embedded = _normalize_rows(self.embedding[np.maximum(both.ids, 0)])
        alignment = _align(both.ids, both.offsets, embedded, _normalize_rows(states), keys)
        cosine, difference = _compare_vectors(vectors)
        summary = [_symmetric(_pool_unaligned(features, alignment, both.offsets)), cosine]
        if self.shape.comparison:
            compared = _pool(self.comparison(alignment), both.offsets, both.ids, keys, _NO_GATE)
            summary += [_symmetric(compared), difference]
        correction = self.output(self.head(np.concatenate(summary, axis=1)))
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
def _align(ids: Any, offsets: Any, embedded: Any, states: Any, keys: Any) -> Any:
    """Per token: its key, that against the keys it attends to, and its three best similarities.

    The first half of the texts are the A sides.
    """
    pairs, n, one = (len(offsets) - 1) // 2, keys.shape[1], np.float32(1)
    out, totals = np.zeros((len(ids), 3 * n + 3), np.float32), np.zeros(len(ids), np.float32)
    best = out[:, 3 * n :]
    best[:] = -1
    for pair in range(pairs):
        for i in range(offsets[pair], offsets[pair + 1]):
            for j in range(offsets[pairs + pair], offsets[pairs + pair + 1]):
                identical = lexical = np.float32(ids[i] == ids[j])
                if ids[i] > 0 and ids[j] > 0 and not identical:
                    lexical = _dot(embedded[i], embedded[j])
                contextual = _dot(states[i], states[j])
                weight = np.exp(np.float32(ATTENTION_SCALE) * (lexical + contextual)) if n else one
                for t, other in ((i, j), (j, i)):
                    best[t, 0] = max(best[t, 0], lexical)
                    best[t, 1] = max(best[t, 1], contextual)
                    best[t, 2] = max(best[t, 2], identical)
                    totals[t] += weight
                    weighted_sum, key = out[t], keys[other]
                    for k in range(n):
                        weighted_sum[k] += weight * key[k]
    for t in range(len(ids)):
        row, key, scale = out[t], keys[t], one / totals[t]
        distance, product = row[n:], row[2 * n :]
        for k in range(n):
            distance[k] = abs(key[k] - scale * row[k])
        for k in range(n):
            product[k] = key[k] * scale * row[k]
        for k in range(n):
            row[k] = key[k]
    return out


@kernel
def _pool_unaligned(features: Any, alignment: Any, offsets: Any) -> Any:
    """Per text: the largest of each feature where it has no partner, and that share of its sum.

    Half of the features go by the embeddings' best cosine, and half by the states'.
    """
    n = features.shape[1]
    out, total = np.zeros((len(offsets) - 1, 2 * n), np.float32), np.empty(n, np.float32)
    for text in range(len(out)):
        largest, share = out[text, :n], out[text, n:]
        total[:] = 1
        for t in range(offsets[text], offsets[text + 1]):
            lexical, contextual = alignment[t, -3], alignment[t, -2]
            for k in range(n):
                unaligned = features[t, k] * (
                    np.float32(1) - (lexical if 2 * k < n else contextual)
                )
                largest[k] = max(largest[k], unaligned)
                share[k] += unaligned
                total[k] += features[t, k]
        for k in range(n):
            share[k] /= total[k]
    return out


@kernel
def _symmetric(sides: Any) -> Any:
    """Per pair: the larger of its two sides' features, and then the smaller."""
    pairs, n = len(sides) // 2, sides.shape[1]
    out = np.empty((pairs, 2 * n), np.float32)
    for pair in range(pairs):
        for k in range(n):
            a, b = sides[pair, k], sides[pairs + pair, k]
            out[pair, k], out[pair, n + k] = max(a, b), min(a, b)
    return out


@kernel
def _compare_vectors(vectors: Any) -> Any:
    """Per pair: the cosine, and the size of the difference in each direction."""
    pairs, n = len(vectors) // 2, vectors.shape[1]
    cosine, difference = np.empty((pairs, 1), np.float32), np.empty((pairs, n), np.float32)
    for pair in range(pairs):
        u, v = vectors[pair], vectors[pairs + pair]
        cosine[pair] = _dot(u, v)
        for k in range(n):
            difference[pair, k] = np.float32(DIFFERENCE_SCALE) * abs(u[k] - v[k])
    return cosine, difference
