"""Read a column of dates, however they are spelled."""

from __future__ import annotations

import datetime
import re
import warnings

import numpy as np
import pandas as pd

from rnnkit.errors import InputError

# Applied in order, they bring a spelling towards ISO 8601 or to one that pandas reads.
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
    (r"^([A-Za-z]{3,9})[ -](\d\d)$", lambda m: f"1 {m[1]} {_full_year(m[2])}"),
    (r"^(\d\d?[./ -]\w{1,9}[./ -])(\d\d)\b", lambda m: m[1] + _full_year(m[2])),
]  # fmt: skip
_AMBIGUOUS = r"^(\d\d?)[./-](\d\d?)[./-](\d{4})"  # the day or the month may be first
_TIME_ZONE = r"(\d:\d\d(?:\.\d+)?) ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)$"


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
    column = str(cells.name)
    stripped = [re.sub(r"^(\d+)\.0$", r"\1", str(cell).strip()) for cell in distinct]
    texts = _unabbreviated(pd.Series(stripped, dtype=object), column)
    is_integer = texts.str.fullmatch(r"-?\d{1,15}")
    is_yyyymmdd = texts[is_integer].str.fullmatch(r"(1[89]|2[01])\d\d(0[1-9]|1[0-2])([0-3]\d)?")
    if is_integer.mean() >= 0.5 and not is_yyyymmdd.all():
        dates = _from_integers(pd.to_numeric(texts.where(is_integer)), column)
    else:
        dates = _timestamps(texts, day_first, column)
    return pd.Series(dates.to_numpy()[codes], cells.index, name=cells.name)


def _from_integers(numbers: pd.Series, column: str) -> pd.Series:
    """A spreadsheet's day numbers or Unix times, if the name and range fit; else the numbers."""
    if re.search("date|日期", column, re.I) and numbers.dropna().between(20_000, 60_000).all():
        return pd.to_datetime(numbers, unit="D", origin="1899-12-30")
    if re.search("time|date|时间", column, re.I) and numbers.dropna().between(1e8, 5e12).all():
        return pd.to_datetime(numbers, unit="s" if numbers.max() < 5e9 else "ms")
    return numbers


def _unabbreviated(texts: pd.Series, column: str) -> pd.Series:
    """`2001-02` is February, unless the column is of weeks or every cell spans two years."""
    fields = texts.str.extract(r"^(\d{4})([-/]?)(\d\d)$").dropna()
    if len(fields) < max(3, len(texts) / 2):
        return texts
    if ((fields[0].astype(int) + 1) % 100 == fields[2].astype(int)).all():
        return fields[0].reindex(texts.index, fill_value="").astype(object)
    if re.search("week|周", column, re.I):
        return (fields[0] + "-W" + fields[2]).reindex(texts.index, fill_value="").astype(object)
    return texts


def _parse_format(texts: pd.Series, form: str) -> pd.Series:
    return pd.to_datetime(texts, format=form, errors="coerce", utc=True).dt.tz_localize(None)


def _parse(texts: pd.Series) -> pd.Series:
    texts = texts.str.strip().str.replace(_TIME_ZONE, r"\1", regex=True)
    dates = _parse_format(texts, "ISO8601")
    rest = texts[dates.isna() & texts.str.contains(r"\d{4}")]
    with warnings.catch_warnings(action="ignore"):
        return dates.fillna(_parse_format(rest, "mixed")) if len(rest) else dates


def _timestamps(texts: pd.Series, day_first: bool | None, column: str) -> pd.Series:
    sample = texts.iloc[:: 1 + len(texts) // 500]
    for pattern, replacement in _REWRITES:
        if sample.str.count(pattern).any():
            texts = texts.str.replace(pattern, replacement, regex=True)
            sample = sample.str.replace(pattern, replacement, regex=True)
    fields = texts.str.extract(_AMBIGUOUS).dropna().astype(int)
    if fields.empty:
        return _parse(texts)

    def read(day_first: bool) -> pd.Series:
        order = r"\3-\2-\1" if day_first else r"\3-\1-\2"
        return _parse(texts.str.replace(_AMBIGUOUS, order, regex=True))

    first_is_day, second_is_day = fields[0].max() > 12, fields[1].max() > 12
    if day_first is None and first_is_day and second_is_day:
        raise InputError(
            "Column {column} mixes day-first and month-first dates. Use one form.", column=column
        )
    if day_first is not None or first_is_day or second_is_day or (fields[0] == fields[1]).all():
        return read(first_is_day if day_first is None else day_first)
    by_day, by_month = read(True), read(False)
    if _is_regular(by_day) == _is_regular(by_month):
        raise InputError(
            "In column {column}, {date} could have the day or the month first. Say which "
            "with {--day_first=True} or {--day_first=False}.",
            column=column,
            date=texts[fields.index[fields[0] != fields[1]][0]],
        )
    return by_day if _is_regular(by_day) else by_month


def _is_regular(dates: pd.Series) -> bool:
    gaps = np.diff(np.unique(dates.dropna()))
    return bool(len(gaps)) and gaps.max() <= 4 * np.median(gaps)


def _monday(year: int, week: int) -> str:
    try:
        return str(datetime.date.fromisocalendar(year, week, 1))
    except ValueError:
        return ""


def _full_year(year: str) -> str:
    """Two digits mean the latest such year that is not more than ten years ahead."""
    limit = datetime.date.today().year + 10
    return str(limit - (limit - int(year)) % 100)
