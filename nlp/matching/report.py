"""What training a matcher came to."""

from __future__ import annotations

from dataclasses import dataclass

from rnnkit.io.write import markdown_table
from rnnkit.settings import Outcome


@dataclass(frozen=True)
class Report:
    trained_on: str
    scored_on: str
    scores: dict[str, dict[str, float]]  # system, then metric
    outcome: Outcome

    @property
    def heading(self) -> str:
        return f"Trained on {self.trained_on}. Scores on {self.scored_on}:"

    def __str__(self) -> str:
        names = list(next(iter(self.scores.values())))
        rows = [[system, *(f"{row[n]:.1f}" for n in names)] for system, row in self.scores.items()]
        return f"{self.heading}\n\n" + markdown_table(["", *names], rows)
