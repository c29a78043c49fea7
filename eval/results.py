"""What a task is given and what it gives back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from eval.data import Data
from rnnkit.settings import OnProgress, Run


@dataclass(frozen=True)
class Context:
    data: Data
    device: str = "auto"
    seed: int = 0
    progress: OnProgress | None = None

    def run(self, seconds: float | None = None, steps: int | None = None) -> Run:
        return Run(seconds, steps, self.seed, self.device, progress=self.progress)


@dataclass(frozen=True)
class Result:
    """One table of the report."""

    title: str
    method: str
    rows: dict[str, dict[str, float]]  # system, then metric
    samples: dict[str, str] = field(default_factory=dict)
    curves: dict[str, list[float]] = field(default_factory=dict)  # drawn with their ends aligned


Task = Callable[[Context], list[Result]]
