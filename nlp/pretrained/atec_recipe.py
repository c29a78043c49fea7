"""The `atec` matcher: characters only, on the Ant Financial customer-service pairs."""

from __future__ import annotations

from pathlib import Path

from nlp.matching.matcher import Matcher
from rnnkit.settings import Run

STEPS = 3500


def from_characters(train: Path, dev: Path, run: Run) -> Matcher:
    return Matcher.fit(train, validation=dev, base=None, **run.keywords(steps=STEPS))


def build(data: Path, run: Run) -> Matcher:
    return from_characters(data / "pairs/atec/train.tsv", data / "pairs/atec/dev.tsv", run)
