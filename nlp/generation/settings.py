"""The generator's size, and the options of each of its verbs."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from rnnkit.errors import InputError
from rnnkit.options import Options, option
from rnnkit.settings import MAX_SEED, Cell, FitOptions, Model, PathLike

DEFAULT_GENERATOR, DEFAULT_POET = "wells", "tang"
MAX_LENGTH, MAX_SAMPLES = 1_000_000, 1000

Width = Literal[5, 7]  # of a poem
Lines = Literal[4, 8]
Constraint = Callable[[str], str | None]
"""Given the new text so far, the characters that may come next, or None for any."""


@dataclass(frozen=True)
class Shape(Options):
    """The network's size."""

    cell: Cell = "lstm"
    embedding: int = option(64, low=1)
    hidden: int = option(384, low=1)
    layers: int = option(1, low=1, high=100)
    head: int = option(0, low=0)  # units of a feed-forward layer after the recurrent ones
    tied: bool = False  # the embedding table scores the next character too
    copy: bool = False  # whether it has the mechanism of copy_mechanism.py


@dataclass(frozen=True)
class Plan(Options):
    """How a network is trained."""

    shape: Shape = Shape()
    batch: int = option(32, low=1)
    chunk: int = option(64, low=1)  # characters that the gradient flows back through
    rate: float = option(1e-2, above=0)  # the peak learning rate
    weight_decay: float = option(0.15, low=0)
    dropout: float = option(0.0, low=0, high=1)
    weight_drop: float = option(0.0, low=0, high=1)  # dropout on the recurrent weights
    epochs: float = option(math.inf, above=0, finite=False)  # at most, under a budget in seconds


@dataclass(frozen=True)
class GenerateOptions(Options):
    length: int = option(200, "Length", "New characters to write.", low=0, high=MAX_LENGTH)
    temperature: float = option(0.8, "Temperature", "0 is greedy; higher is wilder.", low=0)
    seed: int | None = option(None, "Seed", "Repeat a sample.", low=0, high=MAX_SEED)
    _: KW_ONLY
    top_k: int | None = option(0, "Top-k", "Draw from this many; 0 is all.", low=0, high=MAX_LENGTH)
    top_p: float = option(1.0, "Top-p", "Draw from this much probability.", above=0, high=1)
    stop: str | Sequence[str] | None = option(
        None, "Stop before", r"End before this text; \n is a line break. Repeatable."
    )
    loop_control: bool = option(True, "Steer away from repeats", "Steer away from repeats.")
    allowed: Constraint | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(self.stops):
            raise InputError("Each text of {--stop} needs at least one character.")

    @property
    def stops(self) -> tuple[str, ...]:
        return (self.stop,) if isinstance(self.stop, str) else tuple(self.stop or ())


@dataclass(frozen=True, kw_only=True)
class PoemOptions(Options):
    acrostic: str = option("", "Acrostic", "The first character of each line (藏头诗).")
    width: Width | None = option(None, "Characters a line", "Characters a line: 5 or 7.")
    lines: Lines | None = option(None, "Lines", "4 or 8.")
    temperature: float = GenerateOptions.field("temperature")
    seed: int | None = GenerateOptions.field("seed")


@dataclass(frozen=True, kw_only=True)
class GeneratorFitOptions(FitOptions):
    base: PathLike | Model | None = option(
        None, "Model to start from", "The model to start from, or none.", read_as=str
    )
    items: bool | None = option(
        None, "One item a line", "Whether each line stands alone. Unless given, it is worked out."
    )
    plan: Plan | None = None
