"""The matcher's size, and the options of each of its verbs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from rnnkit.options import Options, option
from rnnkit.settings import Cell, FileOptions, FitOptions, Model, PathLike, Source

DEFAULT_MATCHER = "general"

Column = str | int | None  # a name, or a position from 1; None leaves it to be recognised


@dataclass(frozen=True)
class Shape(Options):
    """The network's size."""

    cell: Cell = "lstm"
    embedding: int = option(128, low=1)
    hidden: int = option(128, low=1)  # in each direction
    projection: int = option(0, low=0)  # size of the sentence vector; 0 keeps the pooled states
    features: int = option(32, low=1)  # that the pair head reads from each kind of alignment
    comparison: int = option(0, low=0)  # features of a token beside its soft alignment; 0 for none
    head: int = option(64, low=1)  # hidden units of the pair head

    @property
    def vector(self) -> int:
        return self.projection or 4 * self.hidden

    @property
    def head_inputs(self) -> int:
        comparisons = 4 * self.comparison + self.vector if self.comparison else 0
        return 8 * self.features + 1 + comparisons


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(FileOptions):
    a: Column = option(None, "Column of text A", "The first text column: a name, or 1, 2, ...")
    b: Column = option(None, "Column of text B", "The second text column.")


@dataclass(frozen=True, kw_only=True)
class TextOptions(FileOptions):
    text: Column = option(None, "Column of texts", "The column of texts or questions.")


@dataclass(frozen=True, kw_only=True)
class IndexOptions(TextOptions):
    label: Column = option(None, "Column of labels", "The column of labels or intents.")
    answer: Column = option(None, "Column of answers", "The column of answers.")


@dataclass(frozen=True, kw_only=True)
class Columns(IndexOptions, ScoreOptions):
    """For a table that may hold either pairs or an FAQ."""


@dataclass(frozen=True)
class SearchOptions(Options):
    k: int = option(5, "Hits", "Hits a query.", low=1)


@dataclass(frozen=True)
class SearchTableOptions(TextOptions):
    k: int = option(1, "Hits", "Hits a query.", low=1)


@dataclass(frozen=True)
class DedupeOptions(TextOptions):
    against: Source | None = option(
        None, "Table to compare against", "Remove only rows that match a row of this table."
    )
    _: KW_ONLY
    threshold: float | None = option(
        None,
        "Duplicates from this probability",
        "Higher removes fewer. Unless given, it is well above a match's.",
        above=0,
        high=1,
    )
    progress: Callable[[float], object] | None = None  # given the fraction that is done


@dataclass(frozen=True, kw_only=True)
class MatcherFitOptions(Columns, FitOptions):
    base: PathLike | Model | None = option(
        DEFAULT_MATCHER, "Model to start from", "The model to start from, or none.", read_as=str
    )
    validation: Source | None = option(
        None, "Validation file", "A file to validate on. Without it, a part is held out."
    )
    dictionary: PathLike | None = option(None, "Dictionary", "A jieba user dictionary.")
