"""The `shakespeare` generator, from Tiny Shakespeare."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from nlp.generation.corpus import Corpus
from nlp.generation.generator import Generator
from nlp.generation.settings import Plan, Shape
from rnnkit.io.text import read_text
from rnnkit.settings import Run

FILE = "text/tinyshakespeare.txt"
SHAPE = Shape(embedding=32, hidden=384, head=768, copy=True)
PLAN = Plan(SHAPE, rate=0.012, dropout=0.12, weight_drop=0.25)
STEPS = 8000


def shakespeare_split(find: Callable[[str], Path]) -> tuple[Corpus, str]:
    """The last tenth is the test. The rest is divided as any user's text is."""
    text = read_text(find(FILE))
    test_start = len(text) * 9 // 10
    return Corpus.of(text[:test_start]), text[test_start:]


def build(data: Path, run: Run) -> Generator:
    return Generator.fit(shakespeare_split(data.joinpath)[0], plan=PLAN, **run.or_steps(STEPS))
