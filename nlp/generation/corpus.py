"""A text to learn from, and the part of it that is held out."""

from __future__ import annotations

import math
import os
import random
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from rnnkit.errors import InputError
from rnnkit.io.text import read_text
from rnnkit.messages import Message, log
from rnnkit.options import is_collection
from rnnkit.settings import PathLike

MIN_CHARACTERS, MAX_CHARACTERS = 100, 200_000_000
_MAX_HELD_OUT = 30_000
_MAX_BLOCKS = 10  # of running text; the tail of each is held out
_SUFFIXES = (".txt", ".md", ".text", ".txt.gz")


@dataclass(frozen=True)
class Corpus:
    train: str
    validation: str
    items: bool = False  # each line stands alone, as a name or a poem does

    @classmethod
    def of(cls, text: str, items: bool = False, seed: int = 0) -> Corpus:
        """Hold out a twentieth: random items, or stretches spread through running text."""
        if len(text.strip()) < MIN_CHARACTERS:
            raise InputError(
                "The text has {count} characters. A generator needs at least {min_characters}, "
                "and 20,000 or more to write anything new.",
                count=len(text.strip()),
                min_characters=MIN_CHARACTERS,
            )
        if items:
            return cls._of_items(text, seed)
        size = math.ceil(len(text) / min(_MAX_BLOCKS, 1 + len(text) // 20_000))
        blocks = [text[start : start + size] for start in range(0, len(text), size)]
        tail = min(max(size // 20, 20), _MAX_HELD_OUT // len(blocks))
        return cls("".join(b[:-tail] for b in blocks), "".join(b[-tail:] for b in blocks))

    @classmethod
    def _of_items(cls, text: str, seed: int) -> Corpus:
        lines = [f"{line}\n" for line in _lines(text)]
        distinct = list(dict.fromkeys(lines))
        if len(distinct) < 2:
            raise InputError("The text has only one item. Give more lines, or use {--items=False}.")
        count = min(len(distinct) // 20, _MAX_HELD_OUT * len(lines) // len(text)) or 1
        held_out = dict.fromkeys(random.Random(seed).sample(distinct, count))
        train = "".join(line for line in lines if line not in held_out)
        return cls(train, "".join(held_out), items=True)


Texts = PathLike | Iterable[str] | Corpus
"""A file, a folder of them, or a list of texts."""


def read_corpus(
    source: Texts, encoding: str | None = None, items: bool | None = None, seed: int = 0
) -> Corpus:
    if isinstance(source, Corpus):
        return source
    text = read_texts(source, encoding)
    if items is None and (items := is_list(text)):
        log.info(
            Message("Read as one item a line, in any order. For running text, use {--items=False}.")
        )
    return Corpus.of(text, bool(items), seed)


def read_texts(source: Texts, encoding: str | None = None) -> str:
    """All of `source` as one text, in which each file or list entry starts a line."""
    if isinstance(source, Corpus):
        return source.train + source.validation
    if isinstance(source, str | os.PathLike):
        source = (read_text(path, encoding, MAX_CHARACTERS) for path in _files(source))
    texts, size = [], 0
    for text in source if is_collection(source) else [source]:
        if not isinstance(text, str):
            raise InputError(
                "Expected a file, a folder or a list of texts, not {text!r:.40}.", text=text
            )
        if (size := size + len(text)) > MAX_CHARACTERS:
            raise InputError(
                "The texts are past the limit of {limit:,} characters.", limit=MAX_CHARACTERS
            )
        texts.append(text)
    return "\n".join([text.removesuffix("\n") for text in texts[:-1]] + texts[-1:])


def is_list(text: str) -> bool:
    """Whether lines are items: none is long, and they are a few words or end a sentence each."""
    head = text[:100_000].strip()
    lines = _lines(head)
    if len(lines) < 10 or head.count("\n") > 1.1 * len(lines) or max(map(len, lines)) > 100:
        return False
    names = sum(len(line) <= 30 and line.count(" ") < 4 and line[-1] not in ",，" for line in lines)
    sentences = sum(line[-1] in ".!?。！？" for line in lines)
    return max(names, sentences) > 0.9 * len(lines)


def _files(source: PathLike) -> list[Path]:
    if not os.path.isdir(source):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        return [Path(source)]
    files = [
        path
        for path in sorted(Path(source).rglob("*"))
        if path.is_file() and not any(part[0] == "." for part in path.relative_to(source).parts)
    ]
    texts = [path for path in files if path.name.lower().endswith(_SUFFIXES)]
    if not texts:
        raise InputError("{source} holds no .txt or .md file.", source=source)
    note = Message(
        "{source}: reading {count} text(s), and no other of its {files} files.",
        source=source,
        count=len(texts),
        files=len(files),
    )
    log.info(note)
    return texts


def _lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.split("\n")) if line]
