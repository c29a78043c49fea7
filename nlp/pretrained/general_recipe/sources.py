"""The recipe's data, normalized: its own model-written files, and the open text."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from nlp.matching.data import Pairs
from nlp.normalize import normalize
from rnnkit.io.text import read_text

Family = list[list[str]]  # meanings, each said in several ways

_HERE = Path(__file__).parent


def family_files(folder: str = "*") -> list[Path]:
    return sorted(_HERE.glob(f"families/{folder}/*.txt"))


def families(files: Iterable[Path], held_out: bool = False) -> list[Family]:
    """A twentieth of the lines, chosen by their digest, is held out for validation."""
    return [
        [[normalize(way) for way in meaning.split("|")] for meaning in line.split(" # ")]
        for file in files
        for line in _lines(file)
        if (int(_digest(line), 16) % 20 == 1) == held_out
    ]


def mined_pairs(data: Path, held_out: bool) -> Pairs:
    """The model-labelled neighbours from the open text. Every sixth is held out."""
    texts = {_digest(line)[:12]: line for file in data.glob("open/*.txt") for line in _lines(file)}
    rows = [line.split("\t") for line in _lines(_HERE / "mined_labels.tsv")[1:]]
    return as_pairs(
        (normalize(texts[a]), normalize(texts[b]), float(label))
        for i, (a, b, label) in enumerate(rows)
        if (i % 6 == 0) == held_out and a in texts and b in texts
    )


def validation_pairs() -> Pairs:
    rows = [line.split("\t") for line in _lines(_HERE / "validation_pairs.tsv")[1:]]
    return as_pairs((normalize(a), normalize(b), float(label)) for a, b, label in rows)


def thesaurus() -> list[Family]:
    """Lines of things that exclude each other, each with all its names."""
    return [
        [[normalize(name) for name in thing.split("|")] for thing in line.split(" / ")]
        for line in _lines(_HERE / "thesaurus.txt")
    ]


def sentences(data: Path, name: str) -> list[str]:
    return [normalize(line) for line in _lines(data / f"open/{name}.txt")]


def table(data: Path, name: str) -> list[list[str]]:
    """The rows of a file of pairs or of groups."""
    lines = _lines(data / f"open/{name}.tsv")[1:]
    return [[normalize(cell) for cell in line.split("\t")] for line in lines]


def as_pairs(rows: Iterable[tuple[str, str, float]]) -> Pairs:
    first, second, labels = zip(*rows, strict=True)
    return Pairs(list(first), list(second), np.array(labels, np.float32))


def _lines(file: Path) -> list[str]:
    return [line for line in read_text(file, "utf-8").split("\n") if line]


def _digest(line: str) -> str:
    return hashlib.sha256(line.encode()).hexdigest()
