"""The page in Chinese. `zh.txt` has each English sentence, and on the next line its translation.

The library speaks English, so its finished messages are matched against those sentences. `{}`
stands for text that is carried over as it is, `{#}` for a number, and `{+}` for a phrase that is
translated in turn.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from pathlib import Path

LANGUAGES = {"en": "English", "zh": "中文"}

_SLOT = re.compile(r"(\{[+#]?\})")
_BREAK = re.compile(r"(?<=[.?])\s+")
_MOST_PIECES = 4  # of a sentence that a user's own full stops have cut up

Say = Callable[[str], str]


def translator(language: str) -> Say:
    return chinese if language == "zh" else str


def sentences(text: str) -> list[str]:
    return _BREAK.split(text.strip())


@functools.cache
def catalogue() -> dict[str, str]:
    lines = Path(__file__).with_name("zh.txt").read_text("utf-8").splitlines()
    lines = [line for line in lines if line and not line.startswith("# ")]
    return dict(zip(lines[::2], lines[1::2], strict=True))


@functools.cache
def _patterns() -> list[tuple[re.Pattern[str], list[str], str]]:
    """The most exact first. A slot ends at the first place that it can, so matching is quick."""
    patterns = []
    for english, translation in catalogue().items():
        first, *rest = _SLOT.split(english)
        body, open_slot = re.escape(first), ""
        for slot, words in zip(rest[::2], map(re.escape, rest[1::2]), strict=True):
            if slot == "{#}":  # the slot before it goes on until a number follows
                open_slot += rf"(-?\d[\d.,e+-]*?){words}"
                continue
            body += f"(?>{open_slot})"
            open_slot = f"(.*?){words}"
        if rest:
            patterns.append((re.compile(body + open_slot, re.S), rest[::2], translation, english))
    patterns.sort(key=lambda entry: -len(_SLOT.sub("", entry[3])))
    return [entry[:3] for entry in patterns]


def _phrase(text: str) -> str:
    """A name that stays in Latin letters gets a space on each side."""
    return translated if (translated := chinese(text)) != text else f" {text} "


def _sentence(text: str) -> str | None:
    if text in catalogue():
        return catalogue()[text]
    for pattern, slots, translation in _patterns():
        if found := pattern.fullmatch(text):
            filled = zip(slots, found.groups(), strict=True)
            said = translation.format(
                *(_phrase(part) if s == "{+}" else part for s, part in filled)
            )
            return re.sub(r" *([，：；。（）]) *| ( )+", r"\1\2", said).strip()
    return None


def chinese(text: str) -> str:
    """A sentence that is not in the catalogue stays as it is."""
    pieces, done = sentences(text[:3000]), []
    while pieces:
        tries = ((n, _sentence(" ".join(pieces[:n]))) for n in range(1, _MOST_PIECES + 1))
        count, translated = next(((n, t) for n, t in tries if t is not None), (1, f"{pieces[0]} "))
        done.append(translated)
        pieces = pieces[count:]
    return "".join(done).rstrip()
