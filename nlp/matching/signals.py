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

_ENGLISH = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_VALUES = {
    **{word: n for n, word in enumerate("零一二三四五六七八九")},
    **{word: n for n, word in enumerate(_ENGLISH.split())},
    **{word: 10 * n for n, word in enumerate(_TENS.split(), 2)},
    **{word: n for n, word in enumerate(_ORDINALS.split(), 1)},
    **{"〇": 0, "两": 2, "俩": 2, "仨": 3, "twice": 2},
}
_MULTIPLIERS = {
    "十": 10, "百": 100, "千": 1000, "万": 10**4, "亿": 10**8,
    "dozen": 12, "hundred": 100, "thousand": 1000, "million": 10**6, "billion": 10**9,
}  # fmt: skip
_HANZI = "".join(word for word in (*_VALUES, *_MULTIPLIERS) if not word.isascii())
_NUMBER_WORD = "|".join(word for word in (*_VALUES, *_MULTIPLIERS) if word.isascii())
_DIGITS = r"\d+(?:,\d{3}(?!\d))*(?:\.\d+)?"
_NOT_NUMBERS = (
    "一[下起样直般些定共切边旦致向律]|一会儿?|一点[儿点]|[万统唯]一|十分(?!钟)|千万(?=[别不要])|"
    "百分之|百度|零[钱食件售]|(?<=[好快慢大小多少高低早晚有])一点"
)
_NUMBER = re.compile(
    rf"{_NOT_NUMBERS}|({_DIGITS}(?: ?(?:[十百千万亿]+|hundred|thousand|million|billion))?"
    rf"|[{_HANZI}]+|\b(?:{_NUMBER_WORD})(?:[ -](?:and )?(?:{_NUMBER_WORD}))*\b)"
)
_TERM = re.compile(r"[\d,.]+|[a-z]+|\w")

_MEASURE = "[kmcμ]?[gml]|[kmgt]b|oz|lbs?|ft|[ap]m"
_CODE = re.compile(
    rf"""[a-z\d._+-]+@[a-z\d.-]+                         # an address
    | (?:version|版本|\bv)\ ?\d[\d.]*
    | \d+(?:[-/.:]\d+){{2,}} | \d+[-/:]\d+               # a date, a time, a range
    | [$€£¥](?=\ ?\d)
    | \d+\ ?(?:{_MEASURE})\b
    | (?<![a-z\d])(?!\d+(?:st|nd|rd|th)\b)(?:[a-z]+-?\d|\d+[a-z])[a-z\d]*
    | (?<![a-z'])x{{1,3}}[sl]\b""",
    re.VERBOSE | re.ASCII,
)
_MAY_HOLD_CODE = re.compile(r"[\d@x]")
_NEGATIVE = re.compile(r"(?<![a-z\d-])(?:-|minus |负|零下)\d")


def codes_differ(a: str, b: str) -> bool:
    """Whether each has an id, date, address, currency or unit that the other lacks, or a sign."""
    if not (_MAY_HOLD_CODE.search(a) and _MAY_HOLD_CODE.search(b)):
        return False
    x, y = (
        {
            tuple(part.lstrip("0") for part in re.findall(r"\d+|[^\d\s/.:-]+", code))
            for code in _CODE.findall(text)
        }
        for text in (a, b)
    )
    return bool(x - y and y - x) or len(_NEGATIVE.findall(a)) != len(_NEGATIVE.findall(b))


def numbers(text: str) -> list[Decimal]:
    return [_value(matches) for matches in _NUMBER.findall(text) if matches]


def _value(spelled: str) -> Decimal:
    terms = [term for term in _TERM.findall(spelled) if term != "and"]
    if not spelled.isascii() and all(term in _VALUES for term in terms):  # 二零二四
        return Decimal("".join(str(_VALUES[term]) for term in terms))
    parts: list[Decimal] = []  # each a number times its unit, the largest first
    pending = Decimal(0)
    for term in terms:
        if term not in _MULTIPLIERS:
            value = Decimal(_VALUES[term] if term in _VALUES else term.replace(",", ""))
            pending = pending + value if pending else value  # adding would round a long id
            continue
        while parts and parts[-1] < _MULTIPLIERS[term]:
            pending += parts.pop()
        parts.append((pending or Decimal(1)) * _MULTIPLIERS[term])
        pending = Decimal(0)
    if len(terms) > 2 and terms[-2] in "百千万亿":  # 一千二 is 1,200
        pending *= _MULTIPLIERS[terms[-2]] // 10
    return sum(parts, pending)


_WORD_OR_HANZI = re.compile(rf"[a-z']+|\d+|[{HANZI}]")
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
_SYMMETRIC_JOINS = {"是", "还是", "and", "or", "vs", "versus", "is", "with"}
_PASSIVE = {"被", "由", "把", "by"}
_LONGEST_SWAP = 8


def words(text: str) -> list[str]:
    """Words in a spaced script, numbers, and single Chinese characters."""
    return _WORD_OR_HANZI.findall(text)


def _shared_start(a: str, b: str) -> str:
    return os.path.commonprefix([a, b])  # noqa: RUF071 (by character is what is wanted)


def differing_parts(a: str, b: str) -> tuple[str, str] | None:
    """For texts with a long shared opening or ending: the rest, with a little of that around it."""
    opening = _shared_start(a, b)
    ending = _shared_start(a[len(opening) :][::-1], b[len(opening) :][::-1])
    start, end = (max(0, len(part) - (24 if part.isascii() else 8)) for part in (opening, ending))
    if a == b or len((opening[:start] + ending[:end]).encode()) < 48:
        return None
    return a[start : len(a) - end], b[start : len(b) - end]


def negations(text: str) -> int:
    """Not counting questions such as 能不能, or idioms such as 不错."""
    return sum(1 for matches in _NEGATION.findall(text) if matches[-1])


@dataclass(frozen=True)
class Contrasts:
    """Each line of `contrasts.txt` is a list of alternatives, and each of those of synonyms."""

    opposites: list[list[list[str]]]
    alternatives: list[list[list[str]]]

    @functools.cached_property
    def positions(self) -> dict[str, dict[int, int]]:
        """For a phrase, spaced by `words`: the lines it is on, and its place on each."""
        positions: dict[str, dict[int, int]] = {}
        for number, line in enumerate(self.opposites + self.alternatives):
            for side, phrases in enumerate(line):
                for word in phrases:
                    positions.setdefault(" ".join(words(word)), {})[number] = side
        return positions

    @functools.cached_property
    def sizes(self) -> dict[str, list[int]]:
        """For a word or hanzi, the lengths of the phrases that start with it, longest first."""
        sizes: dict[str, set[int]] = {}
        for word in filter(None, map(str.split, self.positions)):
            sizes.setdefault(word[0], set()).add(len(word))
        return {unit: sorted(matches, reverse=True) for unit, matches in sizes.items()}


@functools.cache
def contrasts() -> Contrasts:
    sections = re.split(
        "^#.*", Path(__file__).with_name("contrasts.txt").read_text("utf-8"), flags=re.M
    )
    return Contrasts(*(
        [[side.split("|") for side in line.split(" / ")] for line in lines if line]
        for lines in map(str.splitlines, sections[-2:])
    ))  # fmt: skip


def _listed_words(
    tokens: list[str], other: list[str]
) -> list[tuple[dict[int, int], set[str], bool]]:
    """For each listed word that the other text lacks: its places, its neighbours, if it is weak.

    A lone character or a short English word is weak: it is often a part of something else.
    """
    positions, sizes, matches, end = contrasts().positions, contrasts().sizes, [], 0
    shared = f" {' '.join(other)} "
    for start, unit in enumerate(tokens):
        for size in sizes.get(unit, ()) if start >= end else ():
            if (word := " ".join(tokens[start : start + size])) in positions:
                end = start + word.count(" ") + 1
                if f" {word} " not in shared:
                    neighbours = {f"{tokens[start - 1 : start]}<", f">{tokens[end : end + 1]}"}
                    matches.append((positions[word], neighbours, len(word.encode()) <= 3))
                break
    return matches


def contrast(a: list[str], b: list[str]) -> tuple[float, float]:
    """Whether an opposite, and whether another alternative, has taken a word's place.

    Each is 1 where the two stand among the same neighbours, and less where they do not.
    """
    strength, first_alternative = [0.0, 0.0], len(contrasts().opposites)
    listed = _listed_words(a, b)
    for theirs, their_neighbours, theirs_weak in _listed_words(b, a) if listed else ():
        for ours, neighbours, weak in listed:
            lines = ours.keys() & theirs.keys()
            if not lines or any(ours[line] == theirs[line] for line in lines):
                continue
            same = len(neighbours & their_neighbours)
            kind = min(lines) >= first_alternative
            strength[kind] = max(
                strength[kind], (0, 0.5, 1)[same] if weak or theirs_weak else (0.6, 1, 1)[same]
            )
    return strength[0], strength[1]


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
        for i in range(1, min(n, _LONGEST_SWAP))
        for j in range(1, min(n - i + 1, _LONGEST_SWAP))
        if x[:i] == y[n - i :] and x[n - j :] == y[:j] and x[i : n - j] == y[j : n - i]
    ]
    if not pivots or not all(pivots) or any(_is_symmetric(pivot) for pivot in pivots):
        return 0.0
    kept = 2 * sum(unit in shared for unit in a) / (len(a) + len(b))
    return kept**3 * (0.4 if {"的", "the", "a", "my"} & set(pivots) else 1)


def _is_symmetric(pivot: str) -> bool:
    """Whether "A pivot B" says the same as "B pivot A". Shared ends of A and B join the pivot."""
    return pivot.removesuffix("the") in _SYMMETRIC_JOINS or any(c in "和与跟及或" for c in pivot)


SIMILARITIES = ("cosine", "network", "overlap", "length_ratio")
CONFLICTS = ("negation", "number", "extra_number", "opposite", "alternative", "swap", "doubt")
SIGNALS = SIMILARITIES + CONFLICTS

_ACROSS_LANGUAGES = 0.4  # a translation shares no words, so it gets a paraphrase's usual overlap


def pair_signals(a: Sequence[str], b: Sequence[str], network_outputs: np.ndarray) -> np.ndarray:
    """(pairs, SIGNALS), given the network's cosine and logit for each pair."""
    from_text = np.array([_text_signals(x, y) for x, y in zip(a, b, strict=True)])
    # The network is surest about a small edit, so its "no" counts most where the texts overlap.
    doubt = from_text[:, 0] * (1 - np.tanh((network_outputs[:, 1] + 2) / 2)) / 2
    # Past half, more overlap is no sign: a small edit is as likely to matter as not.
    from_text[:, 0] = np.minimum(from_text[:, 0], 0.5)
    return np.column_stack([network_outputs, from_text, doubt])


def _text_signals(a: str, b: str) -> tuple[float, ...]:
    a, b = sorted((a, b))
    u, v = words(a), words(b)
    x, y = set(u or a), set(v or b)
    overlap = len(x & y) / len(x | y)
    length_ratio = abs(math.log((len(u) + 1) / (len(v) + 1)))
    if all(map(str.isascii, x)) != all(map(str.isascii, y)):
        overlap, length_ratio = max(overlap, _ACROSS_LANGUAGES), 0
    opposite, alternative = contrast(u, v)
    negation = 0.0
    if (m := negations(a)) != (n := negations(b)):
        # "Not cheap" may mean "dear". And the less else has changed, the more a negation says.
        negation, opposite = (1 - opposite) * overlap * (0.6 if m and n else 1), 0.0
    p, q = numbers(a), numbers(b)
    only_p, only_q = set(p) - set(q), set(q) - set(p)
    number = bool(only_p and only_q) or codes_differ(a, b)
    extra_number = not number and bool((only_p | only_q) - {1})  # 一 and "one" are often articles
    return (
        overlap,
        length_ratio,
        negation,
        number,
        extra_number,
        opposite,
        alternative,
        swapped(u, v),
    )


def unknown_fraction(a: Sequences, b: Sequences) -> np.ndarray:
    """For pairs whose unknown characters differ, the larger share of a text that is unknown.

    The network reads every unknown character alike, so it cannot vouch for that share. Two texts
    with nothing else in them can only be known to match by being identical.
    """
    fraction = np.zeros(len(a))
    if min(a.ids.min(), b.ids.min()) > 0:
        return fraction
    parts = [np.add.reduceat(side.ids < 0, side.offsets[:-1]) / side.lengths for side in (a, b)]
    larger = np.maximum(*parts)
    for row in np.flatnonzero(larger).tolist():
        x, y = a[row], b[row]
        if not np.array_equal(x[x < 0], y[y < 0]):
            fraction[row] = larger[row]
    return fraction
