"""The `wells` generator: four novels by H. G. Wells, without the Project Gutenberg boilerplate."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path

from nlp.generation.corpus import Corpus
from nlp.generation.generator import Generator
from nlp.generation.settings import Plan, Shape
from nlp.normalize import TYPOGRAPHY
from rnnkit.errors import InputError
from rnnkit.io.text import read_text
from rnnkit.settings import Run

BOOKS = [
    "text/wells/doctor_moreau_pg159.txt",
    "text/wells/invisible_man_pg5230.txt",
    "text/wells/time_machine_pg35.txt",
    "text/wells/war_of_the_worlds_pg36.txt",
]
SENTENCES = "open/commonvoice.en.txt"
SHAPE = Shape(embedding=32, hidden=448, head=896, copy=True)
PRETRAINING = Plan(SHAPE, rate=0.007, dropout=0.03, weight_drop=0.08)
FINE_TUNING = Plan(SHAPE, rate=0.003, dropout=0.1, weight_drop=0.2)
PRETRAINING_STEPS, FINE_TUNING_STEPS = 8500, 2000
_OVERLAP = 30  # characters in common with a book for which a sentence is left out

_BODY = re.compile(
    r"\*\*\* ?START OF.*?\*\*\*(.*?)^(End of (the )?Project Gutenberg|\*\*\* ?END OF)", re.S | re.M
)
_TO_ASCII = str.maketrans({**TYPOGRAPHY, "—": "--", "_": ""})


def paragraphs(ebook: str) -> list[str]:
    """A Gutenberg book's paragraphs, each on one line, from its first long one to its last."""
    if not (body := _BODY.search(ebook)):
        raise InputError("This is not a Project Gutenberg text: it has no START and END lines.")
    blocks = [" ".join(b.split()) for b in re.split(r"\n\s*\n", body[1].translate(_TO_ASCII))]
    # Credits and headings are short, and a table of contents has few lower-case words.
    prose = (
        i
        for i, b in enumerate(blocks)
        if len(re.findall(r" [a-z]", b)) > max(40, b.count(" ") * 0.7)
    )
    return [block for block in blocks[next(prose, 0) :] if block]


def wells_split(find: Callable[[str], Path]) -> tuple[Corpus, str]:
    """Of each book's paragraphs, 90% train, the next 5% validate and the last 5% are the test."""
    parts = ["", "", ""]
    for file in map(find, BOOKS):
        book = paragraphs(read_text(file))
        a, b = len(book) * 90 // 100, len(book) * 95 // 100
        for i, part in enumerate((book[:a], book[a:b], book[b:])):
            parts[i] += "".join(f"{paragraph}\n" for paragraph in part)
    return Corpus(parts[0], parts[1]), parts[2]


def wells_with_sentences(corpus: Corpus, test: str, find: Callable[[str], Path]) -> Corpus:
    """More English to learn words from. Some of it is from these very books, and is left out."""
    books = (corpus.train + corpus.validation + test).lower()
    ngrams = {books[i : i + _OVERLAP] for i in range(len(books))}

    def is_new(line: str) -> bool:
        starts = range(len(line) - _OVERLAP + 1)
        return ngrams.isdisjoint(line[i : i + _OVERLAP] for i in starts) and bool(starts)

    alphabet = set(corpus.train)
    lines = read_text(find(SENTENCES)).translate(_TO_ASCII).splitlines()
    kept = [line for line in lines if alphabet.issuperset(line) and is_new(line.lower())]
    prose = "".join(" ".join(kept[i : i + 6]) + "\n" for i in range(0, len(kept), 6))
    return Corpus(prose + corpus.train, corpus.validation)


def build(data: Path, run: Run) -> Generator:
    corpus, test = wells_split(data.joinpath)
    extended = wells_with_sentences(corpus, test, data.joinpath)
    pretraining = Run(**run.or_steps(PRETRAINING_STEPS)).stage("wide", 1)
    base = Generator.fit(extended, plan=PRETRAINING, **pretraining.keywords())
    if base.outcome and not base.outcome.finished:
        return base
    return Generator.fit(corpus, base=base, plan=FINE_TUNING, **run.or_steps(FINE_TUNING_STEPS))
