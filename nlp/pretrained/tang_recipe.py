"""The `tang` generator: the poems of regular form in the Complete Tang Poems, one a line."""

from __future__ import annotations

import random
from collections.abc import Callable
from pathlib import Path

from nlp.generation.corpus import Corpus
from nlp.generation.generator import Generator
from nlp.generation.settings import Plan, Shape
from rnnkit.io.text import read_text
from rnnkit.settings import Run

FILE = "text/tang_poems_regular.txt"
SHAPE = Shape(embedding=256, hidden=512, tied=True)
PLAN = Plan(SHAPE, rate=0.007, weight_decay=0.15, dropout=0.15, weight_drop=0.2)
STEPS = 8000


def tang_split(find: Callable[[str], Path]) -> tuple[Corpus, str]:
    """Of the shuffled poems, 92% train, 3% validate and 5% are the test.

    The collection gives some poems twice, with small changes, so a held-out poem that shares a
    couplet with a training poem is left out.
    """
    poems = read_text(find(FILE)).split()
    random.Random(0).shuffle(poems)
    a, b = len(poems) * 92 // 100, len(poems) * 95 // 100
    seen = {couplet for poem in poems[:a] for couplet in poem.split("。") if couplet}
    validation, test = (
        "".join(f"{poem}\n" for poem in part if seen.isdisjoint(poem.split("。")))
        for part in (poems[a:b], poems[b:])
    )
    return Corpus("".join(f"{poem}\n" for poem in poems[:a]), validation, items=True), test


def build(data: Path, run: Run) -> Generator:
    return Generator.fit(tang_split(data.joinpath)[0], plan=PLAN, **run.or_steps(STEPS))
