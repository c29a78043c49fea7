"""Do two sentences mean the same?"""

from __future__ import annotations

import os
import textwrap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from nlp import PRETRAINED_DIR
from nlp.matching.model import Model
from nlp.matching.settings import DEFAULT_MATCHER, Column, Columns
from nlp.normalize import normalize_checked
from rnnkit import model_folder
from rnnkit.device import check_device
from rnnkit.errors import InputError
from rnnkit.settings import Cell, OnProgress, Outcome, PathLike, Run

if TYPE_CHECKING:
    import pandas as pd

    from nlp.matching.dedupe import Duplicates
    from nlp.matching.explain import Word
    from nlp.matching.report import Report
    from nlp.matching.search import Index
    from rnnkit.io.table import Source

_TASK = "matcher"


@dataclass(frozen=True)
class Match:
    probability: float
    is_match: bool
    cosine: float
    unknown: tuple[str, ...]  # characters that the model has never seen


@dataclass(frozen=True)
class Explanation:
    match: Match
    a: tuple[Word, ...]
    b: tuple[Word, ...]


class Matcher:
    """A Siamese cosine LSTM with a calibrated probability. Threads may share one."""

    def __init__(self, model: Model, card: str = "", report: Report | None = None) -> None:
        check_device(model.device)
        self.model, self.card, self.report = model, card, report

    @classmethod
    def load(cls, model: PathLike = DEFAULT_MATCHER, device: str = "auto") -> Matcher:
        """Open a bundled model by name, or a model folder."""
        with model_folder.opened(model, _TASK, PRETRAINED_DIR) as stored:
            return cls(Model.from_stored(stored, device), stored.card)

    @staticmethod
    def bundled() -> list[str]:
        return model_folder.bundled(PRETRAINED_DIR, _TASK)

    @classmethod
    def fit(
        cls,
        data: Source,
        *,
        base: PathLike | Matcher | None = DEFAULT_MATCHER,
        validation: Source | None = None,
        dictionary: PathLike | None = None,
        seconds: float | None = None,
        steps: int | None = None,
        cell: Cell | None = None,
        seed: int = 0,
        device: str = "auto",
        a: Column = None,
        b: Column = None,
        label: Column = None,
        text: Column = None,
        answer: Column = None,
        encoding: str | None = None,
        checkpoint: PathLike | None = None,
        progress: OnProgress | None = None,
    ) -> Matcher:
        """Learn from labelled pairs, graded pairs, matching pairs alone, or an FAQ.

        `base=None` starts from characters alone. The new matcher's `report` says how it went.
        """
        from nlp.matching.training.fit import Fitting, read_training
        from nlp.tokenizer import read_dictionary

        run = Run(seconds, steps, seed, device, checkpoint, progress)
        columns = Columns(a, b, label, text, answer)
        table = read_training(data, columns, encoding)
        held = None if validation is None else read_training(validation, columns, encoding)
        start = base if base is None or isinstance(base, Matcher) else cls.load(base, device)
        if start and cell not in (None, start.model.shape.cell):
            raise InputError(
                f"The base model's cell is {start.model.shape.cell}. For {cell}, start from "
                "characters: base=None, or --base none."
            )
        words = read_dictionary(dictionary) if dictionary else []
        model, report = Fitting(start.model if start else None, cell or "lstm", words, run).fit(
            table, held
        )
        card = (
            f"# A Siamese {model.shape.cell.upper()}\n\nMade with rnnkit in "
            f"{report.outcome.steps:,} steps, seed {seed}. {report}"
        )
        if start:  # its credits and terms still apply
            card += "\nIt started from this model:\n\n" + textwrap.indent(start.card, "> ", bool)
        return cls(model, card, report)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        model_folder.save(path, _TASK, self.model.stored(self.card), overwrite)

    @property
    def threshold(self) -> float:
        """The probability from which a pair is a match."""
        return self.model.calibration.threshold

    @property
    def outcome(self) -> Outcome | None:
        """How training ended, for a matcher that `fit` has just made."""
        return self.report.outcome if self.report else None

    def match(self, a: str, b: str) -> Match:
        x, y = normalize_checked([a], "Text A"), normalize_checked([b], "Text B")
        probability, cosine = (float(values[0]) for values in self.model.compare(x, y))
        unknown = (c for c in dict.fromkeys(x[0] + y[0]) if c not in self.model.vocabulary)
        return Match(probability, probability >= self.threshold, cosine, tuple(unknown))

    def score(self, texts_a: Iterable[str], texts_b: Iterable[str]) -> np.ndarray:
        """For each pair, the probability that the two mean the same."""
        a, b = normalize_checked(texts_a, "texts_a"), normalize_checked(texts_b, "texts_b")
        if len(a) != len(b):
            raise InputError(f"There are {len(a)} texts on one side and {len(b)} on the other.")
        return self.model.compare(a, b)[0]

    def encode(self, texts: Iterable[str]) -> np.ndarray:
        """A unit vector for each text."""
        return self.model.encode(normalize_checked(texts, "texts"))

    def score_table(
        self,
        table: Source,
        *,
        a: Column = None,
        b: Column = None,
        encoding: str | None = None,
    ) -> Iterator[pd.DataFrame]:
        """A table of pairs, piece by piece, with `probability` and `is_match` added."""
        from nlp.matching.scoring import score_table

        return score_table(self.model, table, Columns(a, b), encoding)

    def explain(self, a: str, b: str) -> Explanation:
        """The match, and how each word of each text bears on it."""
        from nlp.matching.explain import word_effects

        return Explanation(
            self.match(a, b), word_effects(self.model, a, b), word_effects(self.model, b, a)
        )

    def index(
        self,
        faq: Source,
        *,
        text: Column = None,
        label: Column = None,
        answer: Column = None,
        encoding: str | None = None,
    ) -> Index:
        """Make an FAQ table or a list of texts searchable, or open a saved `.index` file."""
        from nlp.matching.columns import open_texts
        from nlp.matching.data import faq_in
        from nlp.matching.search import Index, is_index

        columns = Columns(label=label, text=text, answer=answer)
        if isinstance(faq, str | os.PathLike) and is_index(faq):
            return Index.load(self.model, faq)
        table = open_texts(faq, columns, encoding, may_be_list=True)
        return Index.build(self.model, faq_in(table, columns))

    def dedupe(
        self,
        table: Source,
        against: Source | None = None,
        *,
        text: Column = None,
        threshold: float | None = None,
        encoding: str | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> Duplicates:
        """Remove rows that match an earlier row or, given `against`, a row of that table."""
        from nlp.matching.dedupe import dedupe

        return dedupe(self.model, table, against, text, threshold, encoding, progress)
