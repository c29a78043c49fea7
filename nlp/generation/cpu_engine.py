"""The character network on the CPU engine."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from nlp.generation import copy_mechanism
from nlp.generation.settings import Shape
from rnnkit.model_folder import Shapes, Weights
from rnnkit.nn.cpu_kernels import Layer, Linear, layer_shapes, linear_shapes

State = list[np.ndarray]  # each layer's (2, rows, hidden), and then the copy window

_CHUNK = 2048  # characters whose activations are held at once


def weight_shapes(shape: Shape, characters: int) -> Shapes:
    """Those of `CharacterNetwork`, worked out without torch."""
    shapes: Shapes = {"embedding.weight": (characters, shape.embedding)}
    for i in range(shape.layers):
        inputs = shape.hidden if i else shape.embedding
        shapes |= layer_shapes(f"recurrent.layers.{i}", shape.cell, inputs, shape.hidden)
    features = shape.head or shape.hidden
    if shape.head:
        shapes |= linear_shapes("head", shape.hidden, shape.head)
    if shape.tied:
        shapes |= linear_shapes("project", features, shape.embedding) | {"prior": (characters,)}
    else:
        shapes |= linear_shapes("output", features, characters)
    if shape.copy:
        shapes |= linear_shapes("bets", features, copy_mechanism.MATCH_LENGTHS)
    return shapes


class CpuEngine:
    """One stream is bound by reading the weights, so by default they are held as int8."""

    def __init__(self, weights: Weights, shape: Shape, int8: bool = True) -> None:
        def linear(name: str, relu: bool = False) -> Linear:
            return Linear(weights[f"{name}.weight"], weights[f"{name}.bias"], int8, relu)

        self.layers = [
            Layer.read(weights, f"recurrent.layers.{i}", shape.cell, int8)
            for i in range(shape.layers)
        ]
        self.embedding = weights["embedding.weight"]
        self.table = self.layers[0].input.padded(self.embedding)  # each character's input gates
        self.readout = [linear("head", relu=True)] if shape.head else []
        if shape.tied:
            self.readout += [linear("project"), Linear(self.embedding, weights["prior"], int8)]
        else:
            self.readout.append(linear("output"))
        self.copy = linear("bets") if shape.copy else None
        self.copy_input = int(bool(shape.head))  # `copy` reads the head's output, if there is one

    def zero_state(self, rows: int = 1) -> State:
        return [*(layer.zero_state(rows) for layer in self.layers), copy_mechanism.new_window(rows)]

    def read(self, ids: np.ndarray, state: State) -> np.ndarray:
        """Move one row's `state` on over `ids`, and give the logits of the next character."""
        for start in range(0, len(ids), _CHUNK):
            logits = self._logits(ids[None, start : start + _CHUNK], state, last=1)
        return logits[0]

    def stepper(self, ids: np.ndarray, state: State) -> tuple[Callable[[], None], np.ndarray]:
        """A function that reads what is then in `ids`, one a row, and the logits that it fills.

        Each row goes on from a copy of the one row of `state`. Every array is made here, because
        making one costs as much as a small layer's sums.
        """
        rows = len(ids)
        state = [array.repeat(rows, axis=-2) for array in state]
        spans, positions = (np.arange(rows), np.full(rows, 1)), np.arange(rows, dtype=np.int32)
        x = np.empty((rows, self.layers[0].size), np.float32)
        calls: list[tuple[Callable[..., None], tuple[object, ...]]] = [
            (self.layers[0].run, (self.table, ids, *spans, state[0], x))
        ]
        for layer, layer_state in zip(self.layers[1:], state[1:-1], strict=True):
            input_gates = np.empty((rows, layer.input.width), np.float32)
            calls += [
                (layer.input.fill, (x, input_gates)),
                (layer.run, (input_gates, positions, *spans, layer_state, x)),
            ]
        activations = [x]
        for linear in self.readout:
            activations.append(np.empty((rows, linear.width), np.float32))
            calls.append((linear.fill, (activations[-2], activations[-1])))
        logits = activations[-1]
        if self.copy:
            copy_logits = np.empty((rows, self.copy.width), np.float32)
            matches = np.empty((rows, 1, 2), np.int16)
            calls += [
                (self.copy.fill, (activations[self.copy_input], copy_logits)),
                (copy_mechanism.update_matches, (ids.reshape(rows, 1), state[-1], matches)),
                (copy_mechanism.add_copy_logits, (logits, copy_logits, matches.reshape(rows, 2))),
            ]

        def step() -> None:
            for call, arguments in calls:
                call(*arguments)

        return step, logits

    def surprise(self, ids: np.ndarray, context: int | None = None) -> np.ndarray:
        """Nats spent on each of `ids[1:]`. With `context`, the state is reset that often."""
        count = len(ids) - 1
        time = min(context or count, count) or 1
        padded = np.pad(ids, (0, -count % time))
        inputs, targets = padded[:-1].reshape(-1, time), padded[1:].reshape(-1, time)
        nats, batch = np.empty(inputs.shape, np.float32), max(1, _CHUNK // time)
        for first in range(0, len(inputs), batch):
            state = self.zero_state(min(batch, len(inputs) - first))
            for start in range(0, time, _CHUNK):
                block = np.s_[first : first + batch, start : start + _CHUNK]
                logits = self._logits(inputs[block], state)
                logits -= logits.max(axis=1, keepdims=True)
                target_logits = logits[np.arange(len(logits)), targets[block].ravel()]
                losses = np.log(np.exp(logits).sum(axis=1)) - target_logits
                nats[block] = losses.reshape(nats[block].shape)
        return nats.ravel()[:count]

    def _logits(self, ids: np.ndarray, state: State, last: int = 0) -> np.ndarray:
        """After each of the (rows, time) `ids`, or after just the `last` few."""
        activations = [self._run(ids, state)[-last:]]
        for linear in self.readout:
            activations.append(linear(activations[-1]))
        if self.copy:
            matches = copy_mechanism.find_matches(ids, state[-1]).reshape(-1, 2)[-last:]
            copy_logits = self.copy(activations[self.copy_input])
            copy_mechanism.add_copy_logits(activations[-1], copy_logits, matches)
        return activations[-1]

    def _run(self, ids: np.ndarray, state: State) -> np.ndarray:
        """The last layer's output at each of the (rows, time) `ids`, row after row."""
        rows, time = ids.shape
        spans = np.arange(rows) * time, np.full(rows, time)
        x = np.empty((ids.size, self.layers[0].size), np.float32)
        self.layers[0].run(self.table, ids.flatten(), *spans, state[0], x)
        for layer, layer_state in zip(self.layers[1:], state[1:-1], strict=True):
            positions = np.arange(len(x), dtype=np.int32)
            layer.run(layer.input.padded(x), positions, *spans, layer_state, x)
        return x
