"""Work out which columns of a table are its dates, ids and targets."""

from __future__ import annotations

import re
from itertools import combinations

import numpy as np
import pandas as pd

from rnnkit.errors import InputError
from rnnkit.io.table import Table, name_key
from timeseries.reading.dates import read_dates
from timeseries.reading.numbers import read_numbers
from timeseries.settings import Layout, as_list

_DATE_NAMES = """ds datetime timestamp date 日期 day time 时间 month 月份 week quarter 季度 period
year 年份 年 t""".split()
_ID_NAMES = """uniqueid id series seriesid item itemid sku store storeid shop product region
location station 门店 店铺 商品 产品 地区 站点""".split()
_CALENDAR_PARTS = {
    "year": "year 年 年份", "quarter": "quarter 季度", "month": "month 月 月份", "week": "week 周",
    "day": "day 日", "hour": "hour 小时 时", "weekday": "weekday dayofweek 星期",
}  # fmt: skip
HEADER_NAMES = [*_DATE_NAMES, *_ID_NAMES, "y", "value"]
_SIGNED = re.compile(
    r"(?<![a-z])(?:(?:min|max|mean|avg)?temp|deg|dew|profit|change|growth|balance|anomal)|^t$|"
    r"[°℃温]|利润|涨跌|增长",
    re.I,
)


def is_numeric(cells: pd.Series, decimal_comma: bool = False) -> bool:
    values, invalid = read_numbers(cells.iloc[:: 1 + len(cells) // 500], decimal_comma)
    valid = np.isfinite(values)
    return bool(valid.sum() > 4 * invalid.sum() or (len(values) < 10 and valid.mean() > 0.5))


def _counts_up(cells: pd.Series) -> bool:
    if len(cells) <= 3:
        return False
    return bool((pd.to_numeric(cells.iloc[:200], errors="coerce").diff()[1:] == 1).all())


def date_column(frame: pd.DataFrame) -> str | None:
    """Real dates come before whole numbers, which are dates if they are called so or count up."""
    by_key = {name_key(name): name for name in frame.columns[:50]}
    named = [by_key[key] for key in _DATE_NAMES if key in by_key]
    numbered = []
    for name in dict.fromkeys([*named, *by_key.values()]) if frame.shape[1] > 1 else ():
        sample = frame[name].iloc[:200]
        dates = read_dates(sample, day_first=True).dropna()
        if len(dates) < 0.6 * len(sample):
            continue
        if pd.api.types.is_datetime64_any_dtype(dates):
            ordered = dates.is_monotonic_increasing or dates.is_monotonic_decreasing
            if name in named or ordered or not is_numeric(sample):
                return name
            continue
        called_a_date = name in named and name_key(name) != "t"
        if called_a_date or (name == frame.columns[0] and _counts_up(dates)):
            numbered.append(name)
    return next(iter(numbered), None)


def calendar_parts(frame: pd.DataFrame) -> dict[str, str]:
    """Columns such as year and week, which are never ids and not targets unless named."""
    by_key = {name_key(name): name for name in frame.columns[:50]}
    pairs = ((part, key) for part, keys in _CALENDAR_PARTS.items() for key in keys.split())
    return {part: by_key[key] for part, key in pairs if key in by_key}


def find_dates(
    table: Table, frame: pd.DataFrame, layout: Layout
) -> tuple[pd.Series | None, list[str]]:
    """The dates, if there are any, and the columns that they came from."""
    by_key, calendar = {name_key(name): name for name in frame.columns}, calendar_parts(frame)
    date = table.column(layout.date) if layout.date else date_column(frame)
    if not date:  # a column that is called a date must be read as one, or fail as one
        named = (by_key[key] for key in _DATE_NAMES if key in by_key and frame.shape[1] > 1)
        date = next((name for name in named if not is_numeric(frame[name])), None)
    if date is None:
        return None, []

    def text(name: str) -> pd.Series:
        return frame[name].astype(str).str.strip().str.replace(r"\.0$| 00:00:00$", "", regex=True)

    def number(part: str) -> pd.Series:
        return text(calendar[part]).str.replace(r"^[QqWw]|[年月日周]$", "", regex=True).str.zfill(2)

    # A date may be spread over columns of year, month and day, with its time in yet another.
    cells, used = frame[date], [date]
    finer = next((part for part in ("month", "week", "quarter") if part in calendar), None)
    is_part = "year" in calendar and date in calendar.values()
    if is_part and finer and text(date).str.len().max() <= 5:
        within = number(finer).str[-1] if finer == "quarter" else number(finer)
        cells = number("year") + {"month": "-", "week": "-W", "quarter": "Q"}[finer] + within
        used = [calendar["year"], calendar[finer]]
        if finer == "month" and "day" in calendar:
            cells, used = cells + "-" + number("day"), [*used, calendar["day"]]
    dates = read_dates(cells.rename(date), layout.day_first)
    clock = by_key.get("time") or by_key.get("时间") or calendar.get("hour")
    if clock and clock not in used and pd.api.types.is_datetime64_any_dtype(dates):
        times = text(clock).str.extract(r"^(\d\d?)(?:[:.](\d\d))?(?:[:.](\d\d))?\s*(?i:([ap])m)?$")
        if times[0].notna().mean() > 0.5 and (dates.dropna().dt.hour == 0).all():
            hours, minutes, seconds = (times[i].astype(float) for i in range(3))
            hours = hours.where(times[3].isna(), hours % 12 + 12 * times[3].isin(["p", "P"]))
            elapsed = 3600 * hours + 60 * minutes.fillna(0) + seconds.fillna(0)
            if clock != calendar.get("hour") or dates.duplicated().any():
                dates, used = dates + pd.to_timedelta(elapsed, unit="s"), [*used, clock]
    return dates, used


def find_ids(
    table: Table, frame: pd.DataFrame, dates: pd.Series | None, layout: Layout, taken: list[str]
) -> list[str]:
    """Where dates repeat, the fewest columns that tell the rows apart."""
    if layout.id is not None:
        return [table.column(name) for name in as_list(layout.id)]
    excluded = {*taken, *calendar_parts(frame).values()}
    unused = [name for name in frame.columns[:50] if name not in excluded]
    named = [name for name in unused if name_key(name) in _ID_NAMES]
    if "uniqueid" in map(name_key, named):
        return [table.column("unique_id")]

    def repeats(name: str) -> bool:
        return frame[name].nunique() <= len(frame) / 3

    if dates is None:
        return list(filter(repeats, named))
    distinct = frame.assign(**{"": dates})[~frame.duplicated()]
    textual = [name for name in unused if name not in named and not is_numeric(frame[name])]
    coded = [name for name in unused[:-1] if name not in named + textual and repeats(name)]
    candidates = [tuple(name for name in named if repeats(name) and frame[name].nunique() > 1), ()]
    for pool in (named + textual, named + textual + coded):
        candidates += [names for size in (1, 2, 3) for names in combinations(pool[:8], size)]

    # A column that leaves no duplicates beats putting up with a few.
    for tolerance in (0, max(1, 0.05 * len(distinct))):
        for names in candidates:
            few = not names or len(distinct.groupby(list(names), dropna=False)) <= len(distinct) / 2
            if few and distinct.duplicated(["", *names]).sum() <= tolerance:
                return list(names)
    raise InputError(
        "{table} has several rows for one date, and no column was found that tells them "
        "apart; it has: {columns}. Name it with {--id}, or add the rows up first.",
        table=table.name,
        columns=table.column_list,
    )


def find_targets(
    table: Table, frame: pd.DataFrame, numeric: list[str], layout: Layout
) -> list[str]:
    """Those named; else `y`; else every column of numbers but row numbers and calendar parts."""
    if layout.target is not None:
        return list(dict.fromkeys(table.column(name) for name in as_list(layout.target)))
    if not numeric:
        raise InputError(
            "{table} has no column of numbers to forecast; it has: {columns}.",
            table=table.name,
            columns=table.column_list,
        )
    ignored = {*calendar_parts(frame).values(), *(n for n in numeric[:1] if _counts_up(frame[n]))}
    measures = [name for name in numeric if name not in ignored] or numeric
    return [name for name in numeric if name_key(name) == "y"] or measures


def may_go_negative(name: str) -> bool:
    """Temperatures, profits and changes may, even if they have not yet."""
    return bool(_SIGNED.search(name))
