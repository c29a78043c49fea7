"""What a task is given and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from eval.charts import Chart
from eval.data import Data
from rnnkit.settings import OnProgress, Run

if TYPE_CHECKING:
    import pandas as pd

Rows = dict[str, dict[str, float]]  # system, then metric
Ranges = dict[str, dict[str, tuple[float, float]]]  # 95% intervals, likewise


@dataclass(frozen=True)
class Context:
    data: Data
    device: str = "auto"
    seed: int = 0
    progress: OnProgress | None = None

    def run(self, seconds: float | None = None, steps: int | None = None) -> Run:
        return Run(seconds, steps, self.seed, self.device, progress=self.progress)


@dataclass(frozen=True)
class Verdict:
    text: str
    mood: Literal["good", "unsure", "bad"]


@dataclass(frozen=True)
class Detail:
    """A table of text: slices, confusions or mistakes."""

    title: str
    header: list[str]
    rows: list[list[str]]
    labelled: bool = False  # its first column is the report's wording, not the user's text


@dataclass
class Result:
    """One section of the report."""

    title: str
    method: str
    rows: Rows
    samples: dict[str, str] = field(default_factory=dict)
    charts: list[Chart] = field(default_factory=list)
    models: list[str] = field(default_factory=list)  # the rows under test; by default the first
    intervals: Ranges = field(default_factory=dict)
    gaps: Ranges = field(default_factory=dict)  # a model's score less the best baseline's, paired
    verdicts: list[Verdict] = field(default_factory=list)
    details: list[Detail] = field(default_factory=list)
    predictions: Callable[[], Iterable[pd.DataFrame]] | None = None

    def __post_init__(self) -> None:
        self.models = self.models or list(self.rows)[:1]


Task = Callable[[Context], list[Result]]
