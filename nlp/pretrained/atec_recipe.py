"""The `atec` matcher: characters only, on the Ant Financial customer-service pairs."""

from __future__ import annotations

from pathlib import Path

from nlp.matching.matcher import Matcher
from rnnkit.settings import Run

STEPS = 3500


def fit_as_atec(train: Path, dev: Path, run: Run) -> Matcher:
    return Matcher.fit(train, validation=dev, base=None, **run.or_steps(STEPS))


def build(data: Path, run: Run) -> Matcher:
    return fit_as_atec(data / "pairs/atec/train.tsv", data / "pairs/atec/dev.tsv", run)
