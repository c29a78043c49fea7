"""A text to learn from, and the part of it that is held back."""

from __future__ import annotations

from dataclasses import dataclass

from rnnkit.errors import InputError
from rnnkit.settings import PathLike
from rnnkit.text import read_text

MIN_CHARACTERS = 200
_MOST_HELD_BACK = 100_000
_STRETCHES = 10


@dataclass(frozen=True)
class Corpus:
    train: str
    validation: str

    @classmethod
    def of(cls, text: str) -> Corpus:
        """Hold back a twentieth, in stretches spread through the text."""
        if len(text.strip()) < MIN_CHARACTERS:
            raise InputError(
                f"The text has {len(text.strip())} characters. A generator needs at least "
                f"{MIN_CHARACTERS}, and 20,000 or more to write anything new."
            )
        size = -(-len(text) // min(_STRETCHES, 1 + len(text) // 20_000))
        parts = [text[start : start + size] for start in range(0, len(text), size)]
        held = min(max(size // 20, 20), _MOST_HELD_BACK // len(parts))
        return cls("".join(p[:-held] for p in parts), "".join(p[-held:] for p in parts))


def read_corpus(source: PathLike | Corpus, encoding: str | None = None) -> Corpus:
    return source if isinstance(source, Corpus) else Corpus.of(read_text(source, encoding))
