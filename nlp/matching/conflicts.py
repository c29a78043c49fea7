"""Ways in which two plain texts can look alike and still say different things.

None of these decides a pair. Each is a signal, and training sets how much it counts.
"""

from __future__ import annotations

import functools
import os
import re
from dataclasses import dataclass
from pathlib import Path

from nlp.words import HANZI

_UNIT = re.compile(rf"[a-z']+|\d+|[{HANZI}]")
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
_EVEN_JOINS = {"是", "还是", "and", "or", "vs", "versus", "is", "with"}
_PASSIVE = {"被", "由", "把", "by"}
_LONGEST_SWAP = 8


def units(text: str) -> list[str]:
    """Words in a spaced script, numbers, and single Chinese characters."""
    return _UNIT.findall(text)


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
    return sum(1 for found in _NEGATION.findall(text) if found[-1])


@dataclass(frozen=True)
class Contrasts:
    """Each line of `contrasts.txt` is a list of alternatives, and each of those of synonyms."""

    opposites: list[list[list[str]]]
    alternatives: list[list[list[str]]]

    @functools.cached_property
    def places(self) -> dict[str, dict[int, int]]:
        """For a word, as spaced units: the lines it is on, and which alternative it is there."""
        places: dict[str, dict[int, int]] = {}
        for number, line in enumerate(self.opposites + self.alternatives):
            for side, words in enumerate(line):
                for word in words:
                    places.setdefault(" ".join(units(word)), {})[number] = side
        return places

    @functools.cached_property
    def sizes(self) -> dict[str, list[int]]:
        """For a unit, the lengths of the words that start with it, longest first."""
        sizes: dict[str, set[int]] = {}
        for word in filter(None, map(str.split, self.places)):
            sizes.setdefault(word[0], set()).add(len(word))
        return {unit: sorted(found, reverse=True) for unit, found in sizes.items()}


@functools.cache
def contrasts() -> Contrasts:
    sections = re.split(
        "^#.*", Path(__file__).with_name("contrasts.txt").read_text("utf-8"), flags=re.M
    )
    return Contrasts(*(
        [[side.split("|") for side in line.split(" / ")] for line in lines if line]
        for lines in map(str.splitlines, sections[-2:])
    ))  # fmt: skip


def _listed_words(own: list[str], other: list[str]) -> list[tuple[dict[int, int], set[str], bool]]:
    """For each listed word that the other text lacks: its places, its neighbours, if it is weak.

    A lone character or a short English word is weak: it is often a part of something else.
    """
    places, sizes, found, end = contrasts().places, contrasts().sizes, [], 0
    shared = f" {' '.join(other)} "
    for start, unit in enumerate(own):
        for size in sizes.get(unit, ()) if start >= end else ():
            if (word := " ".join(own[start : start + size])) in places:
                end = start + word.count(" ") + 1
                if f" {word} " not in shared:
                    beside = {f"{own[start - 1 : start]}<", f">{own[end : end + 1]}"}
                    found.append((places[word], beside, len(word.encode()) <= 3))
                break
    return found


def contrast(a: list[str], b: list[str]) -> tuple[float, float]:
    """Whether an opposite, and whether another alternative, has taken a word's place.

    Each is 1 where the two stand among the same neighbours, and less where they do not.
    """
    strength, first_alternative = [0.0, 0.0], len(contrasts().opposites)
    ours = _listed_words(a, b)
    for there, near, faint in _listed_words(b, a) if ours else ():
        for here, beside, weak in ours:
            lines = here.keys() & there.keys()
            if not lines or any(here[line] == there[line] for line in lines):
                continue
            same = len(beside & near)
            kind = min(lines) >= first_alternative
            strength[kind] = max(
                strength[kind], (0, 0.5, 1)[same] if weak or faint else (0.6, 1, 1)[same]
            )
    return strength[0], strength[1]


def swapped(a: list[str], b: list[str]) -> float:
    """1 where two parts have changed places around a third, as in 从A到B and 从B到A.

    It is less where that shows only once the units that the texts do not share are left out, and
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
    if not pivots or not all(pivots) or any(_is_even(pivot) for pivot in pivots):
        return 0.0
    kept = 2 * sum(unit in shared for unit in a) / (len(a) + len(b))
    return kept**3 * (0.4 if {"的", "the", "a", "my"} & set(pivots) else 1)


def _is_even(pivot: str) -> bool:
    """Whether "A pivot B" says the same as "B pivot A". Shared ends of A and B join the pivot."""
    return pivot.removesuffix("the") in _EVEN_JOINS or any(c in "和与跟及或" for c in pivot)
