"""Vocabularies of characters and whole words, and the tokenizing of text with them.

jieba finds the words for a new vocabulary. It is slow, so it is never used to tokenize.
"""

from __future__ import annotations

import copy
import functools
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numba
import numpy as np

from nlp.normalize import TYPOGRAPHY, normalize
from nlp.sequences import Sequences
from rnnkit.errors import InputError
from rnnkit.io.text import read_text
from rnnkit.nn.cpu_kernels import kernel
from rnnkit.settings import PathLike

UNKNOWN = 0
HANZI = "\u3400-\u9fff"

_SPACE = ord(" ")
_CODE_BITS = 21  # of a Unicode code point
_UNKNOWN_BITS = 16  # the cost of spelling out an unknown character
_ANY_HANZI = re.compile(f"[{HANZI}]")
_CHINESE_WORD = re.compile(f"[{HANZI}]{{2,6}}")
_SPACED_WORD = re.compile("[a-z\xdf-\u052f]+")


class Vocabulary:
    """Entry `i` has id `i + 1`, and commoner entries come first. Id 0 is any unknown character.

    An entry that starts a word in a spaced script begins with a space: `" card"`, then `"s"`.
    """

    def __init__(self, entries: Iterable[str]) -> None:
        self.entries = list(entries)

    @classmethod
    def of_characters(cls, texts: Iterable[str], min_count: int = 1) -> Vocabulary:
        text = "".join(texts)
        counts = np.zeros(1 << _CODE_BITS, np.int64)
        for start in range(0, len(text), 1 << 22):
            chunk_counts = np.bincount(code_points(text[start : start + (1 << 22)]))
            counts[: len(chunk_counts)] += chunk_counts
        codes = np.flatnonzero(counts >= min_count)
        return cls(map(chr, codes[np.argsort(-counts[codes], kind="stable")]))

    def __len__(self) -> int:
        return len(self.entries) + 1

    def __contains__(self, entry: str) -> bool:
        return entry in self.ids

    @cached_property
    def ids(self) -> dict[str, int]:
        return {entry: i for i, entry in enumerate(self.entries, 1)}

    def extended(self, entries: Iterable[str]) -> Vocabulary:
        """A vocabulary with these entries too, in which every old entry keeps its id."""
        return Vocabulary(dict.fromkeys([*self.entries, *entries]))

    def entry(self, token: int) -> str:
        return self.entries[token - 1] if token > 0 else chr(-token)

    @cached_property
    def _id_by_code(self) -> np.ndarray:
        table = np.zeros(1 << _CODE_BITS, np.int32)
        for entry, i in self.ids.items():
            if len(entry) == 1:
                table[ord(entry)] = i
        return table

    def character_ids(self, text: str) -> np.ndarray:
        """One id for each character of `text`."""
        return self._id_by_code[code_points(text)]

    @cached_property
    def _trie(self) -> tuple[np.ndarray, np.ndarray]:
        return _build_trie(*_concatenate(self.entries))

    def tokenize(self, texts: Sequence[str]) -> Sequences:
        """Viterbi segmentation: each text as the fewest entries, the commonest among equals.

        An unknown character becomes minus its code point, so that two of them can be told apart.
        """
        return Sequences(*_segment(*_concatenate(texts), *self._trie))


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)


def widths(text: str) -> np.ndarray:
    """Each character's worth in letters: a Chinese, Japanese or Korean one counts as four."""
    codes = code_points(text)
    wide = ((codes >= 0x2E80) & (codes < 0x10000)) | (codes >= 0x20000)
    return np.where(wide, 4, 1).astype(np.int32)


def is_hanzi(character: str) -> bool:
    return unicodedata.name(character, "").startswith("CJK UNIFIED")


def has_hanzi(text: str) -> bool:
    return _ANY_HANZI.search(text) is not None


def nearest_character_ids(text: str, vocabulary: Vocabulary) -> np.ndarray:
    """One id a character. An unknown one is read as its nearest known form, if it has one."""
    if not isinstance(text, str):
        raise InputError("Expected a text, not {text!r:.40}.", text=text)
    fallbacks = {}
    for character in set(text) - vocabulary.ids.keys():
        unaccented = unicodedata.normalize("NFKD", character)[0]
        forms = [TYPOGRAPHY.get(character, unaccented), character.swapcase()]
        if is_hanzi(character):
            forms.append(normalize(character))
        elif "!" <= character <= "~":
            forms.append("。" if character == "." else chr(ord(character) + 0xFEE0))  # full width
        fallbacks[ord(character)] = next((f for f in forms if f in vocabulary), character)
    return vocabulary.character_ids(text.translate(fallbacks) if fallbacks else text)


def from_line_start(text: str, vocabulary: Vocabulary) -> np.ndarray:
    """The ids of a line break and then of `text`."""
    return np.append(vocabulary.character_ids("\n"), nearest_character_ids(text, vocabulary))


def unknown_bits(ids: np.ndarray) -> np.ndarray:
    """What a language model pays to say which character each unknown one is."""
    return np.float32(_UNKNOWN_BITS) * (ids == UNKNOWN)


@functools.cache
def segmenter() -> Any:
    """A private jieba tokenizer: the global one, its log and its cache in /tmp are left alone."""
    with warnings.catch_warnings(action="ignore"):
        import jieba

    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer


def read_dictionary(path: PathLike) -> list[str]:
    """A jieba user dictionary: a word a line, then perhaps its frequency and part of speech."""
    lines = (normalize(line) for line in read_text(path).splitlines())
    return [re.sub(r"( \d+( [a-z]+)?|(?<![a-z]) [a-z]{1,3})$", "", line) for line in lines if line]


def as_entry(word: str) -> str:
    """A word as a vocabulary holds it, with a space before each run of spaced letters only."""
    return "".join(_SPACED_WORD.sub(r" \g<0>", piece) for piece in word.split())


def count_words(texts: Iterable[str], dictionary: Sequence[str] = ()) -> Counter[str]:
    """Vocabulary entries for the words of normalized texts. Numbers are never words."""
    counts: Counter[str] = Counter()
    non_ascii = []
    for text in texts:
        counts.update(f" {word}" for word in _SPACED_WORD.findall(text) if len(word) <= 20)
        if not text.isascii():
            non_ascii.append(text)
    if non_ascii:
        tokenizer = segmenter()
        if dictionary:
            tokenizer = copy.copy(tokenizer)
            tokenizer.FREQ = dict(tokenizer.FREQ)
            for word in dictionary:
                tokenizer.add_word(word)
        counts.update(filter(_CHINESE_WORD.fullmatch, tokenizer.cut("\n".join(non_ascii))))
    return counts


def _concatenate(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The code points of all the texts, and where each text ends."""
    ends = np.fromiter(map(len, texts), np.int64, len(texts)).cumsum()
    return code_points("".join(texts)), ends


@kernel
def _slot(edges: Any, node: int, code: int) -> int:
    """The trie is a hash table of edges, and a node is the slot of the edge that leads to it."""
    key = (node << _CODE_BITS) | code
    slot = (key * 0x9E3779B97F4A7C1 >> 24) & (len(edges) - 1)
    while edges[slot] != key and edges[slot] >= 0:
        slot = (slot + 1) & (len(edges) - 1)
    return slot


@kernel
def _build_trie(codes: Any, ends: Any) -> Any:
    """Each slot's edge, and the token that ends at its node, or 0."""
    size = 2
    while size <= 2 * len(codes):
        size *= 2
    edges, tokens = np.full(size, -1, np.int64), np.zeros(size, np.int32)
    for entry in range(len(ends)):
        node = size  # the root
        for i in range(ends[entry - 1] if entry else 0, ends[entry]):
            slot = _slot(edges, node, codes[i])
            edges[slot] = (node << _CODE_BITS) | codes[i]
            node = slot
        if node < size:
            tokens[node] = entry + 1
    return edges, tokens


@numba.njit(inline="always")
def _is_spaced(code: int) -> bool:
    """Latin, Greek and Cyrillic letters."""
    return 0x61 <= code <= 0x7A or 0x41 <= code <= 0x5A or 0xDF <= code <= 0x52F


@kernel
def _respace(codes: Any, out: Any) -> int:
    """Put one space before each spaced word, keep one between digits, and drop the rest."""
    n, previous = 0, _SPACE
    for code in codes:
        digits = (
            n > 0 and previous == _SPACE and 0x30 <= code <= 0x39 and 0x30 <= out[n - 1] <= 0x39
        )
        if digits or (_is_spaced(code) and not _is_spaced(previous)):
            out[n] = _SPACE
            n += 1
        if code != _SPACE:
            out[n] = code
            n += 1
        previous = code
    return n


@kernel
def _segment(codes: Any, ends: Any, edges: Any, tokens: Any) -> Any:
    """Ids and offsets. The best way on from `i` starts with `first[i]`, of `width[i]` codes."""
    ids, offsets = np.empty(2 * len(codes), np.int32), np.zeros(len(ends) + 1, np.int64)
    text, first, width = np.empty_like(ids), np.empty_like(ids), np.empty_like(ids)
    cost = np.empty(len(ids) + 1, np.float64)  # of the cheapest way from a position to the end
    count = 0
    for row in range(len(ends)):
        n = _respace(codes[ends[row - 1] if row else 0 : ends[row]], text)
        cost[n] = 0
        for start in range(n - 1, -1, -1):
            cost[start], first[start], width[start] = cost[start + 1] + 100, -text[start], 1
            node = len(edges)
            for i in range(start, n):
                node = _slot(edges, node, text[i])
                if edges[node] < 0:
                    break
                if tokens[node]:
                    total = cost[i + 1] + 20 + np.log(tokens[node])  # Zipf: rank gives frequency
                    if total < cost[start]:
                        cost[start], first[start] = total, tokens[node]
                        width[start] = i + 1 - start
        i = 0
        while i < n:
            ids[count] = first[i]
            count += 1
            i += width[i]
        offsets[row + 1] = count
    return ids[:count].copy(), offsets
