"""The matcher's settings. Each default is written here, and the commands and the page read it."""

from __future__ import annotations

from dataclasses import dataclass

from rnnkit.settings import Cell, check_cell

DEFAULT_MATCHER = "general"
DEFAULT_HITS = 5

Column = str | int | None


@dataclass(frozen=True)
class Shape:
    """The network's size."""

    cell: Cell = "lstm"
    embedding: int = 128
    hidden: int = 128  # in each direction
    projection: int = 0  # size of the sentence vector; 0 leaves the pooled states as they are
    features: int = 32  # of what each way of aligning two texts leaves over

    def __post_init__(self) -> None:
        check_cell(self.cell)

    @property
    def vector(self) -> int:
        return self.projection or 4 * self.hidden


@dataclass(frozen=True)
class Columns:
    """Columns of a table, by name or by position from 1. The rest are recognised."""

    a: Column = None
    b: Column = None
    label: Column = None  # of a pair, or the intent of a question
    text: Column = None
    answer: Column = None
