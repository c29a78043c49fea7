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
from decimal import Decimal
from pathlib import Path

import numpy as np

from nlp.sequences import Sequences
from nlp.tokenizer import HANZI

SIMILARITIES = ("cosine", "network", "overlap", "length_ratio")
CONFLICTS = ("negation", "number", "extra_number", "opposite", "alternative", "swap", "doubt")
SIGNALS = SIMILARITIES + CONFLICTS

_TRANSLATION_OVERLAP = 0.4  # a translation shares no words, so it gets that of a typical paraphrase
_WORD_OR_HANZI = re.compile(rf"[a-z']+|\d+|[{HANZI}]")

# Numbers.
_UNDER_TWENTY = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_VALUES = {
    **{word: n for n, word in enumerate("零一二三四五六七八九")},
    **{word: n for n, word in enumerate(_UNDER_TWENTY.split())},
    **{word: 10 * n for n, word in enumerate(_TENS.split(), 2)},
    **{word: n for n, word in enumerate(_ORDINALS.split(), 1)},
    **{"〇": 0, "两": 2, "俩": 2, "仨": 3, "twice": 2},
}
_MULTIPLIERS = {
    "十": 10, "百": 100, "千": 1000, "万": 10**4, "亿": 10**8,
    "dozen": 12, "hundred": 100, "thousand": 1000, "million": 10**6, "billion": 10**9,
}  # fmt: skip
_NUMERALS = "".join(word for word in (*_VALUES, *_MULTIPLIERS) if not word.isascii())
_NUMBER_WORD = "|".join(word for word in (*_VALUES, *_MULTIPLIERS) if word.isascii())
_DIGITS = r"\d+(?:,\d{3}(?!\d))*(?:\.\d+)?"
_NOT_NUMBERS = (
    "一[下起样直般些定共切边旦致向律]|一会儿?|一点[儿点]|[万统唯]一|十分(?!钟)|千万(?=[别不要])|"
    "百分之|百度|零[钱食件售]|(?<=[好快慢大小多少高低早晚有])一点"
)
_NUMBER = re.compile(
    rf"{_NOT_NUMBERS}|({_DIGITS}(?: ?(?:[十百千万亿]+|hundred|thousand|million|billion))?"
    rf"|[{_NUMERALS}]+|\b(?:{_NUMBER_WORD})(?:[ -](?:and )?(?:{_NUMBER_WORD}))*\b)"
)
_TERM = re.compile(r"[\d,.]+|[a-z]+|\w")

# Codes, which must agree exactly.
_UNITS = "[kmcμ]?[gml]|[kmgt]b|oz|lbs?|ft|[ap]m"
_CODE = re.compile(
    rf"""[a-z\d._+-]+@[a-z\d.-]+                         # an address
    | (?:version|版本|\bv)\ ?\d[\d.]*
    | \d+(?:[-/.:]\d+){{2,}} | \d+[-/:]\d+               # a date, a time, a range
    | [$€£¥](?=\ ?\d)
    | \d+\ ?(?:{_UNITS})\b
    | (?<![a-z\d])(?!\d+(?:st|nd|rd|th)\b)(?:[a-z]+-?\d|\d+[a-z])[a-z\d]*
    | (?<![a-z'])x{{1,3}}[sl]\b""",
    re.VERBOSE | re.ASCII,
)
_MAY_HOLD_CODE = re.compile(r"[\d@x]")
_NEGATIVE = re.compile(r"(?<![a-z\d-])(?:-|minus |负|零下)\d")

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
    return np.column_stack([network_outputs, from_text, doubt])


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
    numbers_a, numbers_b = set(numbers(a)), set(numbers(b))
    only_a, only_b = numbers_a - numbers_b, numbers_b - numbers_a
    number = bool(only_a and only_b) or codes_differ(a, b)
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


def numbers(text: str) -> list[Decimal]:
    return [_parse_number(spelled) for spelled in _NUMBER.findall(text) if spelled]


def _parse_number(spelled: str) -> Decimal:
    terms = [term for term in _TERM.findall(spelled) if term != "and"]
    if not spelled.isascii() and all(term in _VALUES for term in terms):  # 二零二四
        return Decimal("".join(str(_VALUES[term]) for term in terms))
    addends: list[Decimal] = []  # each a number times its unit, the largest first
    pending = Decimal(0)
    for term in terms:
        if term not in _MULTIPLIERS:
            value = Decimal(_VALUES[term] if term in _VALUES else term.replace(",", ""))
            pending = pending + value if pending else value  # adding would round a long id
            continue
        while addends and addends[-1] < _MULTIPLIERS[term]:
            pending += addends.pop()
        addends.append((pending or Decimal(1)) * _MULTIPLIERS[term])
        pending = Decimal(0)
    if len(terms) > 2 and terms[-2] in "百千万亿":  # 一千二 is 1,200
        pending *= _MULTIPLIERS[terms[-2]] // 10
    return sum(addends, pending)


def codes_differ(a: str, b: str) -> bool:
    """Whether each has an id, date, address, currency or unit that the other lacks, or a sign."""
    if not (_MAY_HOLD_CODE.search(a) and _MAY_HOLD_CODE.search(b)):
        return False
    x, y = _codes(a), _codes(b)
    return bool(x - y and y - x) or len(_NEGATIVE.findall(a)) != len(_NEGATIVE.findall(b))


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
