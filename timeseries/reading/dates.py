"""Read a column of dates, however they are spelled."""

from __future__ import annotations

import datetime
import re
import warnings

import numpy as np
import pandas as pd

from rnnkit.errors import InputError

_REWRITES = [
    (r"^'|\s*(星期.|周.)$", ""),
    (r"^(\d{4})\s*年?\s*-?(?:Q|第)\s*([1-4])(?:季度)?$", lambda m: f"{m[1]}-{3 * int(m[2]) - 2}"),
    (r"^Q([1-4])[ /-]?(\d{4})$", lambda m: f"{m[2]}-{3 * int(m[1]) - 2}"),
    (r"^(\d{4})-?W(\d\d)$", lambda m: _monday(int(m[1]), int(m[2]))),
    (r"\s*[年月]\s*(?=\d)|(?<=^\d{4})M(?=\d)", "-"),
    (r"[年月日号]", " "),
    (r"^((?:1[89]|2[01])\d\d)(0[1-9]|1[0-2])$", r"\1-\2"),
    (r"^((?:1[89]|2[01])\d\d)(0[1-9]|1[0-2])([0-3]\d)$", r"\1-\2-\3"),
    (r"^(\d{4})[./](\d\d?)(?:[./](\d\d?))?\b", lambda m: "-".join(filter(None, m.groups()))),
    (r"^(\d\d?)[./-](\d{4})$", r"\2-\1"),
    (r" (\d\d?)\.(\d\d)\.(\d\d)$", r" \1:\2:\3"),
    (r"^(\d\d)-([A-Za-z]{3})$", r"\2-\1"),
    (r"^([A-Za-z]{3,9})[ -](\d\d)$", lambda m: f"1 {m[1]} {_century(m[2])}"),
    (r"^(\d\d?[./ -]\w{1,9}[./ -])(\d\d)\b", lambda m: m[1] + _century(m[2])),
]  # fmt: skip
_AMBIGUOUS = r"^(\d\d?)[./-](\d\d?)[./-](\d{4})"


def _monday(year: int, week: int) -> str:
    try:
        return str(datetime.date.fromisocalendar(year, week, 1))
    except ValueError:
        return ""


def _century(year: str) -> str:
    """Two digits mean the latest such year that is not more than ten years ahead."""
    limit = datetime.date.today().year + 10
    return str(limit - (limit - int(year)) % 100)


def read_dates(cells: pd.Series, day_first: bool | None = None) -> pd.Series:
    """Local timestamps, or whole numbers for years and step counts. NaN where there is neither."""
    if pd.api.types.is_datetime64_any_dtype(cells):
        return cells.dt.tz_localize(None)
    if isinstance(cells.dtype, pd.PeriodDtype):
        return cells.dt.to_timestamp()
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    if len(distinct) and re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", str(distinct[0])):
        exact = _parse_format(pd.Series(distinct), "%Y-%m-%d %H:%M:%S")  # as long logs have them
        if exact.notna().all():
            return pd.Series(exact.to_numpy()[codes], cells.index, name=cells.name)
    texts = pd.Series(
        [re.sub(r"^(\d+)\.0$", r"\1", str(cell).strip()) for cell in distinct], dtype=object
    )
    texts = _unabbreviated(texts, str(cells.name))
    whole = texts.str.fullmatch(r"-?\d{1,15}")
    packed = texts[whole].str.fullmatch(r"(1[89]|2[01])\d\d(0[1-9]|1[0-2])([0-3]\d)?")
    if whole.mean() >= 0.5 and not packed.all():
        read = pd.to_numeric(texts.where(whole))
        if (
            re.search("date|日期", str(cells.name), re.I)
            and read.dropna().between(20_000, 60_000).all()
        ):
            read = pd.to_datetime(
                read, unit="D", origin="1899-12-30"
            )  # a spreadsheet's day numbers
        elif (
            re.search("time|date|时间", str(cells.name), re.I)
            and read.dropna().between(1e8, 5e12).all()
        ):
            read = pd.to_datetime(read, unit="s" if read.max() < 5e9 else "ms")
    else:
        read = _timestamps(texts, day_first, str(cells.name))
    return pd.Series(read.to_numpy()[codes], cells.index, name=cells.name)


def _unabbreviated(texts: pd.Series, name: str) -> pd.Series:
    """`2001-02` is February, unless the column is of weeks or every cell spans two years."""
    parts = texts.str.extract(r"^(\d{4})([-/]?)(\d\d)$").dropna()
    if len(parts) < max(3, len(texts) / 2):
        return texts
    if ((parts[0].astype(int) + 1) % 100 == parts[2].astype(int)).all():
        return parts[0].reindex(texts.index, fill_value="").astype(object)
    if re.search("week|周", name, re.I):
        return (parts[0] + "-W" + parts[2]).reindex(texts.index, fill_value="").astype(object)
    return texts


def _parse_format(texts: pd.Series, form: str) -> pd.Series:
    return pd.to_datetime(texts, format=form, errors="coerce", utc=True).dt.tz_localize(None)


def _parse(texts: pd.Series) -> pd.Series:
    texts = texts.str.strip().str.replace(
        r"(\d:\d\d(?:\.\d+)?) ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)$", r"\1", regex=True
    )
    read = _parse_format(texts, "ISO8601")
    rest = texts[read.isna() & texts.str.contains(r"\d{4}")]
    with warnings.catch_warnings(action="ignore"):
        return read.fillna(_parse_format(rest, "mixed")) if len(rest) else read


def _timestamps(texts: pd.Series, day_first: bool | None, column: str) -> pd.Series:
    sample = texts.iloc[:: 1 + len(texts) // 500]
    for pattern, replacement in _REWRITES:
        if sample.str.count(pattern).any():
            texts, sample = (
                s.str.replace(pattern, replacement, regex=True) for s in (texts, sample)
            )
    parts = texts.str.extract(_AMBIGUOUS).dropna().astype(int)
    if parts.empty:
        return _parse(texts)

    def read(day_first: bool) -> pd.Series:
        order = r"\3-\2-\1" if day_first else r"\3-\1-\2"
        return _parse(texts.str.replace(_AMBIGUOUS, order, regex=True))

    day, month = parts[0].max() > 12, parts[1].max() > 12
    if day_first is None and day and month:
        raise InputError(
            "Column {column} mixes day-first and month-first dates. Use one form.", column=column
        )
    if day_first is not None or day or month or (parts[0] == parts[1]).all():
        return read(day if day_first is None else day_first)
    one, other = read(True), read(False)
    if _is_even(one) == _is_even(other):
        raise InputError(
            "In column {column}, {date} could have the day or the month first. Say which "
            "with {--day_first=True} or {--day_first=False}.",
            column=column,
            date=texts[parts.index[parts[0] != parts[1]][0]],
        )
    return one if _is_even(one) else other


def _is_even(dates: pd.Series) -> bool:
    gaps = np.diff(np.unique(dates.dropna()))
    return bool(len(gaps)) and gaps.max() <= 4 * np.median(gaps)
