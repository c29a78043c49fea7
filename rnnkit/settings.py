"""The options and results of training that every model shares. Nothing here imports torch."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol, Self, get_args, runtime_checkable

from rnnkit.errors import InputError
from rnnkit.options import Options, check, option

Cell = Literal["lstm", "gru", "rnn"]
CELLS: tuple[Cell, ...] = get_args(Cell)
PathLike = str | os.PathLike[str]
Source = PathLike | Iterable[Any]  # of a table: a file, a DataFrame, or cells, tuples or dicts

DEFAULT_SECONDS = 60.0
MAX_SEED = 2**63 - 1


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

Ending = Literal["budget", "converged", "interrupted", "diverged"]


@dataclass(frozen=True)
class Outcome:
    """How a training run ended."""

    steps: int
    seconds: float
    score: float  # on validation data, of the weights that were kept
    best_step: int  # at which they were
    ended: Ending

    @property
    def finished(self) -> bool:
        return self.ended in ("budget", "converged")

    def followed_by(self, stage: Outcome) -> Outcome:
        """Of this stage and a later one that has no validation score of its own."""
        steps, seconds = self.steps + stage.steps, self.seconds + stage.seconds
        return replace(self, steps=steps, seconds=seconds, ended=stage.ended)


@runtime_checkable
class Model(Protocol):
    """A matcher, a generator or a forecaster."""

    @property
    def outcome(self) -> Outcome | None: ...  # of the `fit` that has just made it

    def save(self, path: PathLike, overwrite: bool = False) -> None: ...


@dataclass(frozen=True, kw_only=True)
class FileOptions(Options):
    encoding: str | None = option(None, "Encoding", "The file's, to overrule the one found.")


@dataclass(frozen=True, kw_only=True)
class Run(Options):
    """What a caller asks of a training run: a budget in seconds or in steps, and where it runs."""

    seconds: float | None = option(
        None, "Seconds at most", f"The time budget; {DEFAULT_SECONDS:g} unless given.", above=0
    )
    steps: int | None = option(None, "Steps", "A budget in steps, which is reproducible.", low=1)
    seed: int = option(0, "Seed", "Seed of the random numbers.", low=0, high=MAX_SEED)
    device: str = option("auto", help="auto, cpu, cuda, cuda:N or mps.")
    checkpoint: PathLike | None = None
    progress: OnProgress | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.seconds is not None and self.steps is not None:
            raise InputError("Give a budget in seconds or in steps, not both.")

    def or_steps(self, steps: int) -> dict[str, Any]:
        """This run as keywords of `fit`, with a recipe's budget unless it has steps of its own."""
        return self.keywords(Run, seconds=None, steps=self.steps or steps)

    def stage(self, name: str, share: float) -> Self:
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


@dataclass(frozen=True, kw_only=True)
class FitOptions(Run, FileOptions):
    """What every model's `fit` takes."""

    cell: Cell | None = option(None, "Cell", "The recurrent cell: a base model's, or else lstm.")

    def load_base(self, kind: Any, base: PathLike | Model | None) -> Any:
        """The model to start from as an instance of the class `kind`, or None."""
        check("base", base, PathLike | kind | None)
        model = base if base is None or isinstance(base, kind) else kind.load(base, self.device)
        if model and self.cell not in (None, model.shape.cell):
            raise InputError(
                "The base model's cell is {cell}. For another, start afresh with {--base=None}.",
                cell=model.shape.cell,
            )
        return model
