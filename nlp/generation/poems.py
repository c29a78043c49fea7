"""The four regular forms of Tang verse, as a constraint on each character."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

from nlp.generation.settings import Constraint, Lines, PoemOptions, Width
from nlp.tokenizer import is_hanzi
from rnnkit.errors import InputError

_PUNCTUATION = "，。"


def is_regular(poem: str) -> bool:
    return any(
        re.fullmatch(rf"(\w{{{width}}}，\w{{{width}}}。){{{lines // 2}}}", poem)
        for width in get_args(Width)
        for lines in get_args(Lines)
    )


@dataclass(frozen=True)
class Form:
    """A poem's width, and the characters that each of its lines must start with."""

    width: int
    starts: tuple[str, ...]

    @classmethod
    def of(cls, first_line: str, options: PoemOptions) -> Form:
        """The smallest form that fits the opening and the acrostic; by default, seven by four."""
        verses, initials = _verses(first_line), "".join(_verses(options.acrostic))
        # A line that is followed by punctuation is finished; the last may be only begun.
        finished = verses if re.search(r"[^\w\s]\s*$", first_line) else verses[:-1]
        longest = max(map(len, verses), default=0)
        width = options.width or (5 if longest == 5 else 7)
        if longest > width or any(len(line) != width for line in finished):
            counts = ", ".join(str(len(line)) for line in verses[:8])
            raise InputError(
                "The given lines have {counts} characters, which does not fit lines of {width}. "
                "A line has 5 or 7, with punctuation between lines.",
                counts=counts,
                width=width,
            )
        needed = max(len(verses), len(initials))
        lines = options.lines or (4 if needed <= 4 else 8)
        if needed > lines:
            raise InputError(
                "That needs {needed} lines, and the poem has {lines}.", needed=needed, lines=lines
            )
        for line, initial in zip(verses, initials, strict=False):
            if line[0] != initial:
                raise InputError(
                    "The line {line} does not start with the acrostic's {head}.",
                    line=line,
                    head=initial,
                )
        return cls(width, (*verses, *initials[len(verses) :], *[""] * (lines - needed)))

    @property
    def length(self) -> int:
        """With the line break that ends the poem."""
        return len(self.starts) * (self.width + 1) + 1

    def constraint(self, alphabet: Iterable[str]) -> Constraint:
        alphabet = list(alphabet)
        hanzi = "".join(filter(is_hanzi, alphabet))
        if not hanzi or not set(_PUNCTUATION) <= set(alphabet):
            raise InputError("This model has not learned Chinese verse. Use tang, or tune it.")
        slots: list[str] = []
        for i, start in enumerate(self.starts):
            slots += [*start, *[hanzi] * (self.width - len(start)), _PUNCTUATION[i % 2]]
        slots.append("\n")
        return lambda text: slots[len(text)]


def _verses(text: str) -> list[str]:
    verses = re.findall(r"\w+", text)
    for character in "".join(verses):
        if not is_hanzi(character):
            raise InputError(
                "A poem is written in Chinese characters, and {character!r} is not one.",
                character=character,
            )
    return verses
