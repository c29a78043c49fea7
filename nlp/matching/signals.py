"""Symmetric signals that are read from two normalized texts, for the calibration to weigh.

Similarities speak for a match. Conflicts are the ways in which texts can look alike and still
differ: a negation, a number, an opposite, or parts that have changed places. None decides a pair.
"""

from __future__ import annotations

import functools
import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from nlp.numerals import Number, find_numbers
from nlp.sequences import Sequences
from nlp.tokenizer import HANZI

SIMILARITIES = ("cosine", "network", "bounded_network", "overlap", "length_ratio")
CONFLICTS = ("negation", "number", "extra_number", "opposite", "alternative", "swap", "doubt")
SIGNALS = SIMILARITIES + CONFLICTS

_BOUND = 1.5  # the logit past which the head's being surer counts for little
_TRANSLATION_OVERLAP = 0.4  # a translation shares no words, so it gets that of a typical paraphrase
_WORD_OR_HANZI = re.compile(rf"[a-z']+|\d+|[{HANZI}]")

# Codes, which must agree exactly.
_UNITS = "[kmcμ]?[gml]|[kmgt]b|oz|lbs?|ft|[ap]m"
_CODE = re.compile(
    rf"""[a-z\d._+-]+@[a-z\d.-]+                         # an address
    | (?:version|版本|\bv)\ ?\d[\d.]*
    | \d+(?:[-/.:]\d+){{2,}} | \d+(?:[-/:]|\^-?)\d+     # a date, a time, a range, a power
    | [$€£¥](?=\ ?\d)
    | \d+\ ?(?:{_UNITS})\b
    | (?<![a-z\d])(?!\d+(?:st|nd|rd|th)\b)(?:[a-z]+-?\d|\d+[a-z])[a-z\d]*
    | (?<![a-z'])x{{1,3}}[sl]\b""",
    re.VERBOSE | re.ASCII,
)
_MAY_HOLD_CODE = re.compile(r"[\d@x]")
_NEGATIVE = re.compile(
    r"(?:(?<![\w-])-|(?<=[是为到至于])-|minus |(?<![胜欺辜])负|零下)[\d一二两三四五六七八九十]"
)

_LIST_JOIN = re.compile(r".?(?:[和与跟及或、]|还是)|,? ?(?:and|or|vs|plus) ")


# Negations.
_NOT_NEGATION = (
    r"(\w)[不没]\1|(\w\w)不\2|不(?:[错过仅但管论然少]|好意思|得不)|[对了]不起|差不多|要不|"
    r"[了过][没不]有?(?=$|[ ,?呢啊呀])|(?<=[行好对吗])[不没]$|无[线论聊数锡]|未来|没问题|"
    r"[特区分级性类告识差个辨派]别|别[人的墅名处]|not only|or not\b|no\. ?\d|no matter"
)
_NEGATION = re.compile(
    rf"{_NOT_NEGATION}|(?P<negation>[不没未无别勿甭]|木有|失败|禁止|n't\b|"
    r"\b(?:no|not|never|none|nobody|nothing|nowhere|neither|without|cannot|unable|impossible|"
    r"unavailable|fail(?:s|ed)?|(?:do|does|did|ca|wo|is|are|was|has|have|could)nt)\b)"
)

# Swaps.
_SYMMETRIC_JOINS = {"是", "还是", "and", "or", "vs", "versus", "is", "with"}
_PASSIVE = {"被", "由", "把", "by"}
_MAX_SWAP_WORDS = 8


def pair_signals(a: Sequence[str], b: Sequence[str], network_outputs: np.ndarray) -> np.ndarray:
    """(pairs, SIGNALS), given the network's cosine and logit for each pair."""
    from_text = np.array([_text_signals(x, y) for x, y in zip(a, b, strict=True)])
    # The network is surest about a small edit, so its "no" counts most where the texts overlap.
    doubt = from_text[:, 0] * (1 - np.tanh((network_outputs[:, 1] + 2) / 2)) / 2
    # Past half, more overlap is no sign: a small edit is as likely to matter as not.
    from_text[:, 0] = np.minimum(from_text[:, 0], 0.5)
    bounded = np.tanh(network_outputs[:, 1] / _BOUND)
    return np.column_stack([network_outputs, bounded, from_text, doubt])


def _text_signals(a: str, b: str) -> tuple[float, ...]:
    """SIGNALS from "overlap" to "swap"."""
    a, b = sorted((a, b))
    words_a, words_b = words(a), words(b)
    set_a, set_b = set(words_a or a), set(words_b or b)
    overlap = len(set_a & set_b) / len(set_a | set_b)
    length_ratio = abs(math.log((len(words_a) + 1) / (len(words_b) + 1)))
    if all(map(str.isascii, set_a)) != all(map(str.isascii, set_b)):
        overlap, length_ratio = max(overlap, _TRANSLATION_OVERLAP), 0
    opposite, alternative = contrast(words_a, words_b)
    negation = 0.0
    if (m := negations(a)) != (n := negations(b)):
        # "Not cheap" may mean "dear". And the less else has changed, the more a negation says.
        negation, opposite = (1 - opposite) * overlap * (0.6 if m and n else 1), 0.0
    x, y = find_numbers(a), find_numbers(b)
    values_a, values_b = ({number.value for number in side} for side in (x, y))
    only_a, only_b = values_a - values_b, values_b - values_a
    signs = bool(x and y) and len(_NEGATIVE.findall(a)) != len(_NEGATIVE.findall(b))
    number = bool(only_a and only_b) or signs or codes_differ(a, b) or _changed_places(a, x, b, y)
    extra_number = not number and bool((only_a | only_b) - {1})  # 一 and "one" are often articles
    swap = swapped(words_a, words_b)
    return overlap, length_ratio, negation, number, extra_number, opposite, alternative, swap


def unknown_fraction(a: Sequences, b: Sequences) -> np.ndarray:
    """For pairs whose unknown characters differ, the larger share of a text that is unknown.

    The network reads every unknown character alike, so it cannot vouch for that share. Two texts
    with nothing else in them can only be known to match by being identical.
    """
    fraction = np.zeros(len(a))
    if min(a.ids.min(), b.ids.min()) > 0:
        return fraction
    shares = [np.add.reduceat(side.ids < 0, side.offsets[:-1]) / side.lengths for side in (a, b)]
    larger = np.maximum(*shares)
    for row in np.flatnonzero(larger).tolist():
        x, y = a[row], b[row]
        if not np.array_equal(x[x < 0], y[y < 0]):
            fraction[row] = larger[row]
    return fraction


def trim_shared_ends(a: str, b: str) -> tuple[str, str] | None:
    """For texts with a long shared opening or ending: the rest, with a little of that around it."""
    prefix = _common_prefix(a, b)
    suffix = _common_prefix(a[len(prefix) :][::-1], b[len(prefix) :][::-1])
    start, end = (max(0, len(text) - (24 if text.isascii() else 8)) for text in (prefix, suffix))
    if a == b or len((prefix[:start] + suffix[:end]).encode()) < 48:
        return None
    return a[start : len(a) - end], b[start : len(b) - end]


def _common_prefix(a: str, b: str) -> str:
    return os.path.commonprefix([a, b])  # noqa: RUF071 (by character, on purpose)


def words(text: str) -> list[str]:
    """Words in a spaced script, numbers, and single Chinese characters."""
    return _WORD_OR_HANZI.findall(text)


def negations(text: str) -> int:
    """Not counting questions such as 能不能, or idioms such as 不错."""
    return sum(1 for groups in _NEGATION.findall(text) if groups[-1])


def _changed_places(a: str, x: list[Number], b: str, y: list[Number]) -> bool:
    """Whether the same numbers stand in another order, and left the words beside them behind.

    That tells 2个人住3晚 from 3个人住2晚, and lets 住3晚,2个人 pass.
    """
    first, second = [n.value for n in x], [n.value for n in y]
    if first == second or sorted(first) != sorted(second):
        return False
    if all(_LIST_JOIN.fullmatch(a, p.end, q.start) for p, q in pairwise(x)):  # 3号和5号
        return False
    stayed = False
    for beside_a, beside_b in zip(_neighbours(a, x), _neighbours(b, y), strict=True):
        moved_along = sorted(zip(beside_a, first, strict=True)) == sorted(
            zip(beside_b, second, strict=True)
        )
        if moved_along and beside_a != beside_b:
            return False
        stayed |= beside_a == beside_b
    return stayed


def _neighbours(text: str, numbers: list[Number]) -> tuple[list[str], list[str]]:
    """The word before each number, and the word after it, where there is one."""
    before = ["".join(words(text[max(0, n.start - 20) : n.start])[-1:]) for n in numbers]
    after = [words(text[n.end : n.end + 20].lstrip("个")) for n in numbers]  # 个 names no unit
    return before, ["".join(following[:1]) for following in after]


def codes_differ(a: str, b: str) -> bool:
    """Whether each has an id, date, address, currency or unit that the other lacks."""
    if not (_MAY_HOLD_CODE.search(a) and _MAY_HOLD_CODE.search(b)):
        return False
    x, y = _codes(a), _codes(b)
    return bool(x - y and y - x)


def _codes(text: str) -> set[tuple[str, ...]]:
    """Each as its fields, without separators or leading zeros."""
    codes = (re.findall(r"\d+|[^\d\s/.:-]+", code) for code in _CODE.findall(text))
    return {tuple(field.lstrip("0") for field in fields) for fields in codes}


@dataclass(frozen=True)
class Contrasts:
    """The lines of `contrasts.txt`. Each lists sides that exclude each other, as synonyms."""

    opposites: list[list[list[str]]]
    alternatives: list[list[list[str]]]

    @functools.cached_property
    def positions(self) -> dict[str, dict[int, int]]:
        """For a phrase, spaced by `words`: the lines it is on, and its side on each."""
        positions: dict[str, dict[int, int]] = {}
        for number, line in enumerate(self.opposites + self.alternatives):
            for side, phrases in enumerate(line):
                for phrase in phrases:
                    positions.setdefault(" ".join(words(phrase)), {})[number] = side
        return positions

    @functools.cached_property
    def sizes(self) -> dict[str, list[int]]:
        """For a word or hanzi, the lengths of the phrases that start with it, longest first."""
        sizes: dict[str, set[int]] = {}
        for phrase in filter(None, map(str.split, self.positions)):
            sizes.setdefault(phrase[0], set()).add(len(phrase))
        return {word: sorted(lengths, reverse=True) for word, lengths in sizes.items()}


@functools.cache
def contrasts() -> Contrasts:
    text = Path(__file__).with_name("contrasts.txt").read_text("utf-8")
    opposites, alternatives = (
        [[side.split("|") for side in line.split(" / ")] for line in section.splitlines() if line]
        for section in re.split("^#.*", text, flags=re.M)[-2:]
    )
    return Contrasts(opposites, alternatives)


def contrast(a: list[str], b: list[str]) -> tuple[float, float]:
    """Whether an opposite, and whether another alternative, has taken a word's place.

    Each is 1 where the two stand among the same neighbours, and less where they do not.
    """
    strength, first_alternative = [0.0, 0.0], len(contrasts().opposites)
    phrases_a = _unshared_phrases(a, b)
    for sides_b, neighbours_b, weak_b in _unshared_phrases(b, a) if phrases_a else ():
        for sides_a, neighbours_a, weak_a in phrases_a:
            lines = sides_a.keys() & sides_b.keys()
            if not lines or any(sides_a[line] == sides_b[line] for line in lines):
                continue
            by_neighbours = (0, 0.5, 1) if weak_a or weak_b else (0.6, 1, 1)
            kind = min(lines) >= first_alternative
            strength[kind] = max(strength[kind], by_neighbours[len(neighbours_a & neighbours_b)])
    return strength[0], strength[1]


def _unshared_phrases(
    tokens: list[str], other: list[str]
) -> list[tuple[dict[int, int], set[str], bool]]:
    """For each listed phrase that `other` lacks: its sides, its neighbours, and if it is weak.

    A lone character or a short English word is weak: it is often a part of something else.
    """
    positions, sizes = contrasts().positions, contrasts().sizes
    phrases, end = [], 0
    other_text = f" {' '.join(other)} "
    for start, token in enumerate(tokens):
        for size in sizes.get(token, ()) if start >= end else ():
            if (phrase := " ".join(tokens[start : start + size])) in positions:
                end = start + phrase.count(" ") + 1
                if f" {phrase} " not in other_text:
                    neighbours = {f"{tokens[start - 1 : start]}<", f">{tokens[end : end + 1]}"}
                    phrases.append((positions[phrase], neighbours, len(phrase.encode()) <= 3))
                break
    return phrases


def swapped(a: list[str], b: list[str]) -> float:
    """1 where two parts have changed places around a third, as in 从A到B and 从B到A.

    It is less where that shows only once the words that the texts do not share are left out, and
    around 的 or "the", where a swap is often just another way to say it.
    """
    shared = set(a) & set(b)
    x, y = list(filter(shared.__contains__, a)), list(filter(shared.__contains__, b))
    if x == y or sorted(x) != sorted(y) or _PASSIVE & (set(a) ^ set(b)):
        return 0.0
    differing = [i for i, (p, q) in enumerate(zip(x, y, strict=True)) if p != q]
    span = slice(differing[0], differing[-1] + 1)
    x, y, n = x[span], y[span], span.stop - span.start
    pivots = [
        "".join(x[i : n - j])
        for i in range(1, min(n, _MAX_SWAP_WORDS))
        for j in range(1, min(n - i + 1, _MAX_SWAP_WORDS))
        if x[:i] == y[n - i :] and x[n - j :] == y[:j] and x[i : n - j] == y[j : n - i]
    ]
    if not pivots or not all(pivots) or any(_is_symmetric(pivot) for pivot in pivots):
        return 0.0
    overlap = 2 * sum(word in shared for word in a) / (len(a) + len(b))
    return overlap**3 * (0.4 if {"的", "the", "a", "my"} & set(pivots) else 1)


def _is_symmetric(pivot: str) -> bool:
    """Whether "A pivot B" says the same as "B pivot A". Shared ends of A and B join the pivot."""
    return pivot.removesuffix("the") in _SYMMETRIC_JOINS or any(c in "和与跟及或" for c in pivot)
