"""The `wells` generator: four novels by H. G. Wells, without the Project Gutenberg boilerplate."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from nlp.generation.corpus import Corpus
from nlp.generation.generator import Generator
from nlp.generation.settings import Plan, Shape
from nlp.plain import TYPOGRAPHY
from rnnkit.errors import InputError
from rnnkit.settings import Run
from rnnkit.text import read_text

BOOKS = [
    "text/wells/doctor_moreau_pg159.txt",
    "text/wells/invisible_man_pg5230.txt",
    "text/wells/time_machine_pg35.txt",
    "text/wells/war_of_the_worlds_pg36.txt",
]
SHAPE = Shape(embedding=32, hidden=384, head=768, echo=True)
PLAN = Plan(SHAPE, rate=0.012, dropout=0.12, weight_drop=0.25)
STEPS = 8000

_BODY = re.compile(
    r"\*\*\* ?START OF.*?\*\*\*(.*?)^(End of (the )?Project Gutenberg|\*\*\* ?END OF)", re.S | re.M
)
_TYPEWRITER = str.maketrans({**TYPOGRAPHY, "—": "--", "_": ""})


def paragraphs(ebook: str) -> list[str]:
    """A Gutenberg book's paragraphs, each on one line, from its first long one to its last."""
    if not (body := _BODY.search(ebook)):
        raise InputError("This is not a Project Gutenberg text: it has no START and END lines.")
    blocks = [" ".join(b.split()) for b in re.split(r"\n\s*\n", body[1].translate(_TYPEWRITER))]
    # Credits and headings are short, and a table of contents has few lower-case words.
    prose = (
        i
        for i, b in enumerate(blocks)
        if len(re.findall(r" [a-z]", b)) > max(40, b.count(" ") * 0.7)
    )
    return [block for block in blocks[next(prose, 0) :] if block]


def split(files: Iterable[Path]) -> tuple[Corpus, str]:
    """Of each book's paragraphs, 90% train, the next 5% validate and the last 5% are the test."""
    parts = ["", "", ""]
    for file in files:
        book = paragraphs(read_text(file))
        a, b = len(book) * 90 // 100, len(book) * 95 // 100
        for i, part in enumerate((book[:a], book[a:b], book[b:])):
            parts[i] += "".join(f"{paragraph}\n" for paragraph in part)
    return Corpus(parts[0], parts[1]), parts[2]


def build(data: Path, run: Run) -> Generator:
    corpus, _ = split(data / book for book in BOOKS)
    return Generator.fit(corpus, plan=PLAN, **run.keywords(steps=STEPS))
