"""The plain form of a text: what is left when ways of typing the same thing are made alike."""

from __future__ import annotations

import functools
import unicodedata
from collections.abc import Iterable

import opencc

from rnnkit.errors import InputError

MAX_CHARACTERS = 10_000

_TRAILING = " .。!?,;:~、"
_INVISIBLE = "\0\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufe0e\ufe0f\ufeff"
TYPOGRAPHY = {"‘": "'", "’": "'", "“": '"', "”": '"', "–": "-", "−": "-"}


@functools.cache
def _folding() -> list[int | None]:
    """For `str.translate`. Traditional characters are simplified one by one, for speed."""
    hanzi = [chr(code) for code in range(0x3400, 0xA000)]
    simple = opencc.OpenCC("t2s").convert("\n".join(hanzi)).split("\n")
    swaps = {old: new for old, new in zip(hanzi, simple, strict=True) if old != new}
    swaps |= {"著": "着", "妳": "你", **TYPOGRAPHY}
    table: list[int | None] = list(range(0x10000))
    for old, new in swaps.items():
        table[ord(old)] = ord(swaps.get(new, new))
    for character in _INVISIBLE:
        table[ord(character)] = None
    return table


def normalize(text: str) -> str:
    """Half-width, lower-case, simplified, singly spaced, and without closing punctuation."""
    text = unicodedata.normalize("NFKC", text).lower()
    if not (text.isascii() and text.isprintable()):
        text = text.translate(_folding())
    text = " ".join(text.split())
    return text.rstrip(_TRAILING) or text


def normalize_checked(texts: Iterable[str], name: str) -> list[str]:
    """The plain forms of texts from a caller, each of which must hold something to compare."""
    if isinstance(texts, str):
        raise InputError(f"{name} must be a list of texts, not one string.")
    forms, texts = [], list(texts)
    for text in texts:
        if isinstance(text, str) and len(text) <= MAX_CHARACTERS and (form := normalize(text)):
            forms.append(form)
            continue
        which = name if len(texts) == 1 else f"Item {len(forms)} of {name}"
        if not isinstance(text, str):
            raise InputError(f"{which} is {text!r:.40}, not a text.")
        if len(text) > MAX_CHARACTERS:
            raise InputError(
                f"{which} has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}."
            )
        raise InputError(f"{which} is empty. Give a sentence to compare.")
    return forms
