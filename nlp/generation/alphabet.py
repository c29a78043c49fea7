"""How a generator reads characters, and how much text each one stands for."""

from __future__ import annotations

import unicodedata

import numpy as np

from nlp.plain import TYPOGRAPHY, plain
from nlp.vocabulary import Vocabulary, code_points
from rnnkit.errors import InputError

SPELLING_BITS = 16  # to say which character an unknown one is


def widths(text: str) -> np.ndarray:
    """A Chinese, Japanese or Korean character says about as much as four letters."""
    codes = code_points(text)
    wide = ((codes >= 0x2E80) & (codes < 0x10000)) | (codes >= 0x20000)
    return np.where(wide, 4, 1).astype(np.int32)


def is_hanzi(character: str) -> bool:
    return unicodedata.name(character, "").startswith("CJK UNIFIED")


def from_line_start(text: str, vocabulary: Vocabulary) -> np.ndarray:
    """The ids of a line break and then of `text`."""
    return np.append(vocabulary.spell("\n"), spell(text, vocabulary))


def spell(text: str, vocabulary: Vocabulary) -> np.ndarray:
    """One id a character. An unknown one is read as its nearest known form, if it has one."""
    if not isinstance(text, str):
        raise InputError(f"Expected a text, not {text!r:.40}.")
    stand_ins = {}
    for character in set(text) - vocabulary.ids.keys():
        bare = unicodedata.normalize("NFKD", character)[0]
        forms = [TYPOGRAPHY.get(character, bare), character.swapcase()]
        if is_hanzi(character):
            forms.append(plain(character))
        elif "!" <= character <= "~":
            forms.append("。" if character == "." else chr(ord(character) + 0xFEE0))  # full width
        stand_ins[ord(character)] = next((f for f in forms if f in vocabulary), character)
    return vocabulary.spell(text.translate(stand_ins) if stand_ins else text)
