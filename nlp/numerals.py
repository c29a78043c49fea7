"""The numbers in a normalized text, whether in digits, in Chinese numerals or in English words."""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

_UNDER_TWENTY = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_VALUES = {
    **{word: n for n, word in enumerate("零一二三四五六七八九")},
    **{word: n for n, word in enumerate("〇壹贰叁肆伍陆柒捌玖")},
    **{word: n for n, word in enumerate(_UNDER_TWENTY.split())},
    **{word: 10 * n for n, word in enumerate(_TENS.split(), 2)},
    **{word: n for n, word in enumerate(_ORDINALS.split(), 1)},
    **{"幺": 1, "两": 2, "俩": 2, "仨": 3, "oh": 0, "twice": 2, "thirtieth": 30},
}
_MULTIPLIERS = {
    "十": 10, "百": 100, "千": 1000, "万": 10**4, "亿": 10**8, "拾": 10, "佰": 100, "仟": 1000,
    "dozen": 12, "hundred": 100, "thousand": 1000, "million": 10**6, "billion": 10**9,
}  # fmt: skip
_FORMAL = "壹贰叁肆伍陆柒捌玖拾佰仟"
_NUMERALS = "".join(word for word in (*_VALUES, *_MULTIPLIERS) if not word.isascii())
_WORD = "|".join(word for word in (*_VALUES, *_MULTIPLIERS) if word.isascii() and word != "oh")
_DIGITS = r"\d+(?:,\d{3}(?!\d))*(?:\.\d+)?"
_NOT_NUMBERS = (
    "一[下起样直般些定共切边旦致向律]|一会儿?|一点[儿点]|[万统唯]一|(?<![点时])十分(?![钟之])|"
    "千万(?=[别不要])|百分之|百度|零[钱食件售下]|"
    f"(?<=[好快慢大小多少高低早晚有])一点(?![{_NUMERALS}])|"
    f"[陆伍拾肆](?![{_FORMAL}万零])|幺(?![{_NUMERALS}])|"  # 登陆, 队伍, 收拾
    r"\b(?:(?:a|one|per) second|at first|first of all|no one|(?:this|that|which|the) one)\b"
)
_WEEKDAY = "(?:(?<=周)|(?<=星期)|(?<=礼拜))[一二三四五六](?![十百起])"  # 周五三点 is not 53
_MINUTES = rf"(?<=[\d{_NUMERALS}]点)(?:半|[一三]刻)"
_IN_DIGITS = (
    rf"{_DIGITS}(?: ?[十百千万亿]+(?:\d[十百千]?(?!\d))*| ?(?:hundred|thousand|[mb]illion))?"
)
_PER = "(?<=[百千万])一[个天晚年月周次位人件张斤份间台米平小]"  # 三百一晚 is 300 a night
_IN_HANZI = f"(?:(?!{_PER})[{_NUMERALS}])+"
_DECIMALS = (
    "点[零〇一二三四五六七八九]+(?![十刻起下直共般定位]|分(?!钟)|个人)[万亿]*"  # not 三点五分
)
_AND_A_HALF = r"(?<!\d{4})[个年天岁斤倍]半(?![年夜价])"
_LINK = "(?: oh| point|(?<=red|and|ion) and)?(?<!st|th|rd)(?<!cond)[ -]"  # an ordinal ends a number
_IN_WORDS = rf"\b(?:{_WORD})(?:{_LINK}(?:{_WORD}))*\b(?: and a half\b)?"
_NUMBER = re.compile(
    rf"(?=[\d{_NUMERALS}唯统半a-z])(?:(?P<weekday>{_WEEKDAY})|{_NOT_NUMBERS}|(?P<number>{_MINUTES}"
    rf"|\d+ 1/2(?![\d/])|(?:{_IN_DIGITS}|{_IN_HANZI})(?:{_DECIMALS}|{_AND_A_HALF})?|{_IN_WORDS}))"
)
_CLOCK = {"半": 30, "一刻": 15, "三刻": 45}
_TERM = re.compile(r"[\d,.]+|[a-z]+|\w")


class Number(NamedTuple):
    value: Decimal
    start: int
    end: int


def find_numbers(text: str) -> list[Number]:
    return [
        Number(value, *match.span())
        for match in _NUMBER.finditer(text)
        if match.lastgroup
        for value in _read(match[0])
    ]


def numbers(text: str) -> list[Decimal]:
    return [number.value for number in find_numbers(text)]


def _read(spelled: str) -> list[Decimal]:
    """One run of numerals may hold several numbers, as in "seven thirty" or 三四天."""
    if spelled.isdecimal():
        return [Decimal(spelled)]
    if spelled in _CLOCK:
        return [Decimal(_CLOCK[spelled])]
    if spelled.endswith("1/2"):
        return [Decimal(spelled[:-3]) + Decimal("0.5")]
    terms = [term for term in _TERM.findall(spelled) if term not in {"and", "a", *"个年天岁斤倍"}]
    fraction = Decimal("0.5") if {"半", "half"} & {*terms} else Decimal(0)
    terms = [term for term in terms if term not in ("半", "half")]
    if point := next((i for i, term in enumerate(terms) if term in ("点", "point")), 0):
        digits = "".join(str(_VALUES.get(term, "")) for term in terms[point + 1 :])
        value = Decimal(f"{_sum(terms[:point]):.0f}.{digits}")
        return [_sum([str(value), *(term for term in terms[point + 1 :] if term in _MULTIPLIERS)])]
    *values, last = map(_sum, _groups(terms))
    values.append(last + fraction if fraction else last)
    if len(values) == 1:
        return values
    first, second = values[:2]
    is_range = len(values) == 2 and 0 < first == second - 1  # 三四天
    if max(values) < 10 and not is_range:  # 二零二四, "nine one one"
        return [Decimal("".join(str(int(value)) for value in values))]
    if 13 <= first <= 20 and (len(values) == 2 <= second // 5 or (len(values), second) == (3, 0)):
        return [100 * first + values[-1]]  # a year: "nineteen ninety", "nineteen oh five"
    return [value for value in values if value]


def _groups(terms: list[str]) -> Iterator[list[str]]:
    """A new number starts where a word cannot add to the one before: "twenty one|five"."""
    start = 0
    for i in range(1, len(terms)):
        before, value = _VALUES.get(terms[i - 1]), _VALUES.get(terms[i])
        if before is None or value is None:
            continue
        tens_and_units = before >= 20 and 0 < value < 10
        skipped_place = before == 0 and i > 1 and terms[i - 2] in _MULTIPLIERS  # 一百零五
        if not tens_and_units and not skipped_place:
            yield terms[start:i]
            start = i
    yield terms[start:]


def _sum(terms: list[str]) -> Decimal:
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
