"""What a task is given and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from eval.data import Data
from rnnkit import Chart, Comparison, Intervals, OnProgress, Run, Verdict

if TYPE_CHECKING:
    import pandas as pd

Rows = dict[str, dict[str, float]]  # system, then metric


@dataclass(frozen=True)
class Context:
    data: Data
    device: str = "auto"
    seed: int = 0
    progress: OnProgress | None = None

    def run(self, seconds: float | None = None, steps: int | None = None) -> Run:
        return Run(
            seconds=seconds, steps=steps, seed=self.seed, device=self.device, progress=self.progress
        )


@dataclass(frozen=True)
class Detail:
    """A table of text: slices, confusions or mistakes."""

    title: str
    header: Sequence[str]
    rows: list[list[str]]
    labelled: bool = False  # its first column names the rows


@dataclass
class Result:
    """One section of the report."""

    title: str
    method: str
    rows: Rows
    samples: dict[str, str] = field(default_factory=dict)
    charts: list[Chart] = field(default_factory=list)
    models: list[str] = field(default_factory=list)  # the rows under test; by default the first
    intervals: Intervals = field(default_factory=dict)
    gains: Intervals = field(default_factory=dict)  # of each model over the best baseline
    verdicts: list[Verdict] = field(default_factory=list)
    details: list[Detail] = field(default_factory=list)
    predictions: Callable[[], Iterable[pd.DataFrame]] | None = None

    def __post_init__(self) -> None:
        self.models = self.models or list(self.rows)[:1]

    @classmethod
    def of(cls, title: str, method: str, comparison: Comparison) -> Result:
        result = cls(title, method, comparison.scores(), models=comparison.models)
        result.intervals, result.gains = comparison.intervals(), comparison.gains()
        result.verdicts = comparison.verdicts()
        return result


Task = Callable[[Context], list[Result]]
