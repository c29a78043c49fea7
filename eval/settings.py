"""The options of evaluating on a user's own file."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from nlp import Columns
from rnnkit import Run, option
from timeseries import BacktestOptions


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(BacktestOptions, Columns):
    train: Path | None = option(None, "Training file", "What it learned, to check for overlap.")
    faq: Path | None = option(None, "FAQ to search", "The FAQ to search; else --train.")
    seed: int = Run.field("seed")
