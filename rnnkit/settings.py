"""Settings and reports that every model shares. Nothing here imports torch."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from rnnkit.errors import InputError

Cell = Literal["lstm", "gru", "rnn"]
CELLS: tuple[Cell, ...] = get_args(Cell)
PathLike = str | os.PathLike[str]

DEFAULT_SECONDS = 60.0


def check_cell(cell: str) -> None:
    if cell not in CELLS:
        raise InputError(f"The cell must be one of {', '.join(CELLS)}, not {cell!r}.")


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**63:
        raise InputError(f"The seed must be a whole number from 0 to 2**63 - 1, not {seed}.")


@dataclass(frozen=True)
class Progress:
    """Where a training run stands."""

    step: int
    seconds: float
    fraction: float  # of the budget
    loss: float  # mean training loss since the last report
    score: float | None  # latest validation score; higher is better
    sample: str | None = None  # what a generator writes now, given after each validation


OnProgress = Callable[[Progress], object]
"""Called a few times a second. Raising `KeyboardInterrupt` ends the run with its best model."""


@dataclass(frozen=True)
class Run:
    """What a caller asks of a training run: a budget in seconds or in steps, and where it goes."""

    seconds: float | None = None
    steps: int | None = None
    seed: int = 0
    device: str = "auto"
    checkpoint: PathLike | None = None
    progress: OnProgress | None = None

    def __post_init__(self) -> None:
        if self.seconds is not None and self.steps is not None:
            raise InputError("Give a budget in seconds or in steps, not both.")
        for name, value in (("seconds", self.seconds), ("steps", self.steps)):
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"The budget in {name} must be above zero, not {value}.")
        check_seed(self.seed)

    def keywords(self, **changes: Any) -> dict[str, Any]:
        """This run as the keyword arguments of a model's `fit`."""
        return vars(self) | changes

    def stage(self, name: str, share: float) -> Run:
        """A share of this run's budget, with a checkpoint of its own beside this one's."""
        return replace(
            self,
            seconds=None if self.steps else share * self.time_limit,
            steps=self.steps and math.ceil(share * self.steps),
            checkpoint=self.checkpoint and f"{self.checkpoint}-{name}.checkpoint",
        )

    @property
    def time_limit(self) -> float:
        """Seconds allowed: unlimited under a budget in steps."""
        return math.inf if self.steps else self.seconds or DEFAULT_SECONDS


@dataclass(frozen=True)
class Outcome:
    """How a training run ended."""

    steps: int
    seconds: float
    score: float  # on validation data, of the weights that were kept
    best_step: int  # at which they were
    ended: Literal["budget", "converged", "interrupted"]
