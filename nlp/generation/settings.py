"""The generator's settings. Each default is written here, and the commands and the page read it."""

from __future__ import annotations

import math
from dataclasses import dataclass

from rnnkit.errors import InputError
from rnnkit.settings import Cell, check_cell, check_seed

DEFAULT_GENERATOR = "wells"
MAX_LENGTH = 1_000_000


@dataclass(frozen=True)
class Shape:
    """The network's size."""

    cell: Cell = "lstm"
    embedding: int = 64
    hidden: int = 384
    layers: int = 1

    def __post_init__(self) -> None:
        check_cell(self.cell)


@dataclass(frozen=True)
class Plan:
    """How a network is trained."""

    shape: Shape = Shape()
    batch: int = 32
    chunk: int = 64
    rate: float = 1e-2
    weight_decay: float = 0.1
    dropout: float = 0.0
    weight_drop: float = 0.0
    epochs: float = math.inf  # at most, under a budget in seconds


@dataclass(frozen=True)
class Sampling:
    """How text is drawn from the network."""

    length: int = 200
    temperature: float = 0.8
    seed: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.length, int) or not 0 <= self.length <= MAX_LENGTH:
            raise InputError(
                f"The length must be a whole number from 0 to {MAX_LENGTH:,}, not {self.length}."
            )
        if not 0 <= self.temperature < math.inf:
            raise InputError(f"The temperature must be zero or more, not {self.temperature}.")
        if self.seed is not None:
            check_seed(self.seed)
