"""The generator's settings. Each default is written here, and the commands and the page read it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

from rnnkit.errors import InputError
from rnnkit.settings import Cell, check_cell, check_seed

DEFAULT_GENERATOR, DEFAULT_POET = "wells", "tang"
MAX_LENGTH, MAX_SAMPLES = 1_000_000, 1000

Constraint = Callable[[str], str | None]
"""Given the new text so far, the characters that may come next, or None for any."""


@dataclass(frozen=True)
class Shape:
    """The network's size."""

    cell: Cell = "lstm"
    embedding: int = 64
    hidden: int = 384
    layers: int = 1
    head: int = 0  # units of a feed-forward layer after the recurrent ones
    tied: bool = False  # the embedding table scores the next character too
    echo: bool = False  # it can bet on a repeat of recent text; see echo.py

    def __post_init__(self) -> None:
        check_cell(self.cell)


@dataclass(frozen=True)
class Plan:
    """How a network is trained."""

    shape: Shape = Shape()
    batch: int = 32
    chunk: int = 64
    rate: float = 1e-2
    weight_decay: float = 0.15
    dropout: float = 0.0
    weight_drop: float = 0.0
    epochs: float = math.inf  # at most, under a budget in seconds


def check_count(name: str, value: object, low: int, high: int) -> None:
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high:,}, not {value}.")


@dataclass(frozen=True)
class Sampling:
    """How text is drawn from the network."""

    length: int = 200
    temperature: float = 0.8
    seed: int | None = None
    top_k: int = 0  # 0 keeps every character
    top_p: float = 1.0
    stop: str | Sequence[str] = ()
    loop_control: bool = True
    allowed: Constraint | None = None

    def __post_init__(self) -> None:
        check_count("The length", self.length, 0, MAX_LENGTH)
        check_count("Top-k", self.top_k, 0, MAX_LENGTH)
        if not isinstance(self.temperature, Real) or not 0 <= self.temperature < math.inf:
            raise InputError(f"The temperature must be zero or more, not {self.temperature}.")
        if not isinstance(self.top_p, Real) or not 0 < self.top_p <= 1:
            raise InputError(f"Top-p must be above 0 and at most 1, not {self.top_p}.")
        if not all(isinstance(stop, str) and stop for stop in self.stops):
            raise InputError("Each stop string must be a text of at least one character.")
        if self.seed is not None:
            check_seed(self.seed)

    @property
    def stops(self) -> tuple[str, ...]:
        return (self.stop,) if isinstance(self.stop, str) else tuple(self.stop or ())
