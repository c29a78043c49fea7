"""Text normalization: the ways of typing the same thing are folded into one."""

from __future__ import annotations

import functools
import re
import unicodedata
from collections.abc import Iterable

import opencc

from rnnkit.errors import InputError
from rnnkit.messages import Message
from rnnkit.options import is_collection

MAX_CHARACTERS = 10_000

_TRAILING = " .。!?,;:~、"
_INVISIBLE = "\0\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufe0e\ufe0f\ufeff"
# A power, an index or a fraction after a digit, which NFKC would run together with it.
_RAISED = re.compile(r"([⁻⁰¹²³⁴-⁹])(?<=\d.)|[₀-₉¼-¾⅐-⅞](?<=\d.)")
TYPOGRAPHY = {"‘": "'", "’": "'", "“": '"', "”": '"', "–": "-", "−": "-"}


def normalize(text: str) -> str:
    """Half-width, lower-case, simplified, singly spaced, and without closing punctuation."""
    if not text.isascii():
        text = _RAISED.sub(lambda match: ("^" if match[1] else " ") + match[0], text)
    text = unicodedata.normalize("NFKC", text).lower()
    if not (text.isascii() and text.isprintable()):
        text = text.translate(_folding_table())
    text = " ".join(text.split())
    return text.rstrip(_TRAILING) or text


def normalize_checked(texts: Iterable[str], name: str) -> list[str]:
    """Normalize texts from a caller, each of which must hold something to compare."""
    if not is_collection(texts):
        raise InputError(
            "{name} must be a list of texts, such as one column of a table, not this {kind}.",
            name=name,
            kind=type(texts).__name__,
        )
    normalized, texts = [], list(texts)
    for text in texts:
        if isinstance(text, str) and len(text) <= MAX_CHARACTERS and (result := normalize(text)):
            normalized.append(result)
            continue
        if len(texts) > 1:
            name = Message("Item {index} of {name}", index=len(normalized), name=name)
        if not isinstance(text, str):
            raise InputError("{name} is {value!r:.40}, not a text.", name=name, value=text)
        if len(text) > MAX_CHARACTERS:
            raise InputError(
                "{name} has {count:,} characters; the limit is {limit:,}.",
                name=name,
                count=len(text),
                limit=MAX_CHARACTERS,
            )
        raise InputError("{name} is empty. Give a sentence to compare.", name=name)
    return normalized


@functools.cache
def _folding_table() -> list[int | None]:
    """For `str.translate`. Traditional characters are simplified one by one, for speed."""
    hanzi = [chr(code) for code in range(0x3400, 0xA000)]
    simple = opencc.OpenCC("t2s").convert("\n".join(hanzi)).split("\n")
    swaps = {old: new for old, new in zip(hanzi, simple, strict=True) if old != new}
    swaps |= {"著": "着", "妳": "你", "⁄": "/", **TYPOGRAPHY}
    table: list[int | None] = list(range(0x10000))
    for old, new in swaps.items():
        table[ord(old)] = ord(swaps.get(new, new))
    for character in _INVISIBLE:
        table[ord(character)] = None
    return table
