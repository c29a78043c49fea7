"""Find words with jieba. That is slow, so it is done to build a vocabulary and never to encode."""

from __future__ import annotations

import copy
import functools
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from nlp.plain import plain
from rnnkit.settings import PathLike
from rnnkit.text import read_text

HANZI = "\u3400-\u9fff"
_CHINESE_WORD = re.compile(f"[{HANZI}]{{2,6}}")
_SPACED_WORD = re.compile("[a-z\xdf-\u052f]+")


@functools.cache
def segmenter() -> Any:
    """Our own, so that jieba's global one, its log and its cache in /tmp are left alone."""
    with warnings.catch_warnings(action="ignore"):
        import jieba

    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer


def read_dictionary(path: PathLike) -> list[str]:
    """A jieba user dictionary: a word a line, then perhaps its frequency and part of speech."""
    lines = (plain(line) for line in read_text(path).splitlines())
    return [re.sub(r"( \d+( [a-z]+)?|(?<![a-z]) [a-z]{1,3})$", "", line) for line in lines if line]


def as_entry(word: str) -> str:
    """A word as a vocabulary holds it, with a space before each run of spaced letters only."""
    return "".join(_SPACED_WORD.sub(r" \g<0>", part) for part in word.split())


def count_words(texts: Iterable[str], dictionary: Sequence[str] = ()) -> Counter[str]:
    """Vocabulary entries for the words of plain texts. Numbers are never words."""
    counts: Counter[str] = Counter()
    chinese = []
    for text in texts:
        counts.update(f" {word}" for word in _SPACED_WORD.findall(text) if len(word) <= 20)
        if not text.isascii():
            chinese.append(text)
    if chinese:
        tokenizer = segmenter()
        if dictionary:
            tokenizer = copy.copy(tokenizer)
            tokenizer.FREQ = dict(tokenizer.FREQ)
            for word in dictionary:
                tokenizer.add_word(word)
        counts.update(filter(_CHINESE_WORD.fullmatch, tokenizer.cut("\n".join(chinese))))
    return counts
