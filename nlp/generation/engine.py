"""The character network on the CPU engine."""

from __future__ import annotations

from typing import Any

import numpy as np

from nlp.generation.settings import Shape
from nlp.vocabulary import UNKNOWN
from rnnkit.engine import Layer, Linear, kernel
from rnnkit.folder import Weights

_START = np.zeros(1, np.int64)
_CHUNK = 2048  # characters whose activations are held at once


class Engine:
    """One stream is bound by reading the weights, so by default they are held as int8."""

    def __init__(self, weights: Weights, shape: Shape, int8: bool = True) -> None:
        self.layers = [
            Layer.read(weights, f"recurrent.layers.{i}", shape.cell, int8)
            for i in range(shape.layers)
        ]
        self.table = self.layers[0].input.padded(weights["embedding.weight"])
        self.output = Linear(weights["output.weight"], weights["output.bias"], int8)

    def zero_state(self) -> list[np.ndarray]:
        return [layer.zero_state(1) for layer in self.layers]

    def _run(self, ids: np.ndarray, state: list[np.ndarray]) -> np.ndarray:
        length, x = np.array([len(ids)]), np.empty((len(ids), self.layers[0].size), np.float32)
        self.layers[0].run(self.table, ids, _START, length, state[0], x)
        for layer, own in zip(self.layers[1:], state[1:], strict=True):
            positions = np.arange(len(ids), dtype=np.int32)
            layer.run(layer.input.padded(x), positions, _START, length, own, x)
        return x

    def read(self, ids: np.ndarray, state: list[np.ndarray]) -> np.ndarray:
        """Move `state` on over `ids`, and give the logits of the next character."""
        for start in range(0, len(ids), _CHUNK):
            x = self._run(ids[start : start + _CHUNK], state)
        return self.output(x[-1:])[0]

    def surprise(self, ids: np.ndarray) -> np.ndarray:
        """Nats spent on each of `ids[1:]`."""
        state, nats = self.zero_state(), []
        for start in range(0, len(ids) - 1, _CHUNK):
            piece = ids[start : start + _CHUNK + 1]
            logits = self.output(self._run(piece[:-1], state))
            logits -= logits.max(axis=1, keepdims=True)
            right = logits[np.arange(len(logits)), piece[1:]]
            nats.append(np.log(np.exp(logits).sum(axis=1)) - right)
        return np.concatenate(nats)


@kernel
def draw(logits: Any, temperature: float, chance: float) -> int:
    """The id that a uniform `chance` picks; the likeliest at temperature 0. Never the unknown."""
    known = logits[UNKNOWN + 1 :]
    best = np.argmax(known)
    if temperature > 0:
        cumulative = np.cumsum(np.exp((known - known[best]) / temperature))
        best = np.searchsorted(cumulative, chance * cumulative[-1], side="right")
    return int(best) + UNKNOWN + 1
