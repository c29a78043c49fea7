"""The numbers in a plain text however they are spelled (1,200, 一千二), and its codes."""

from __future__ import annotations

import re
from decimal import Decimal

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
_UNITS = {
    "十": 10, "百": 100, "千": 1000, "万": 10**4, "亿": 10**8,
    "dozen": 12, "hundred": 100, "thousand": 1000, "million": 10**6, "billion": 10**9,
}  # fmt: skip
_HANZI = "".join(word for word in (*_VALUES, *_UNITS) if not word.isascii())
_WORD = "|".join(word for word in (*_VALUES, *_UNITS) if word.isascii())
_DIGITS = r"\d+(?:,\d{3}(?!\d))*(?:\.\d+)?"
_NOT_NUMBERS = (
    "一[下起样直般些定共切边旦致向律]|一会儿?|一点[儿点]|[万统唯]一|十分(?!钟)|千万(?=[别不要])|"
    "百分之|百度|零[钱食件售]|(?<=[好快慢大小多少高低早晚有])一点"
)
_NUMBER = re.compile(
    rf"{_NOT_NUMBERS}|({_DIGITS}(?: ?(?:[十百千万亿]+|hundred|thousand|million|billion))?"
    rf"|[{_HANZI}]+|\b(?:{_WORD})(?:[ -](?:and )?(?:{_WORD}))*\b)"
)
_TERM = re.compile(r"[\d,.]+|[a-z]+|\w")

_UNIT = "[kmcμ]?[gml]|[kmgt]b|oz|lbs?|ft|[ap]m"
_CODE = re.compile(
    rf"""[a-z\d._+-]+@[a-z\d.-]+                         # an address
    | (?:version|版本|\bv)\ ?\d[\d.]*
    | \d+(?:[-/.:]\d+){{2,}} | \d+[-/:]\d+               # a date, a time, a range
    | [$€£¥](?=\ ?\d)
    | \d+\ ?(?:{_UNIT})\b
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
    return [_value(found) for found in _NUMBER.findall(text) if found]


def _value(spelled: str) -> Decimal:
    terms = [term for term in _TERM.findall(spelled) if term != "and"]
    if not spelled.isascii() and all(term in _VALUES for term in terms):  # 二零二四
        return Decimal("".join(str(_VALUES[term]) for term in terms))
    parts: list[Decimal] = []  # each a number times its unit, the largest first
    pending = Decimal(0)
    for term in terms:
        if term not in _UNITS:
            value = Decimal(_VALUES[term] if term in _VALUES else term.replace(",", ""))
            pending = pending + value if pending else value  # adding would round a long id
            continue
        while parts and parts[-1] < _UNITS[term]:
            pending += parts.pop()
        parts.append((pending or Decimal(1)) * _UNITS[term])
        pending = Decimal(0)
    if len(terms) > 2 and terms[-2] in "百千万亿":  # 一千二 is 1,200
        pending *= _UNITS[terms[-2]] // 10
    return sum(parts, pending)
