"""Open a table of series, and turn it if need be so that time runs down its rows."""

from __future__ import annotations

import calendar
from collections.abc import Set

import numpy as np
import pandas as pd

from rnnkit.errors import InputError
from rnnkit.io.table import Table, name_key, open_table
from rnnkit.settings import Source
from timeseries.reading.columns import HEADER_NAMES, date_column, is_numeric
from timeseries.reading.dates import read_dates
from timeseries.settings import Layout, as_list

_MONTHS = [name.lower() for name in calendar.month_abbr[1:]]


def read_frame(source: Source, layout: Layout) -> tuple[Table, pd.DataFrame]:
    if isinstance(source, Set):
        raise InputError("A set has no order, and a series needs one. Give a list.")
    if isinstance(source, pd.Series):
        source = source.to_frame(source.name or "y")
    names = [*HEADER_NAMES, *as_list(layout.target), *as_list(layout.date), *as_list(layout.id)]
    table = open_table(source, names, encoding=layout.encoding)
    if table.original is None:
        frame = table.read()
    else:
        frame = _index_to_columns(table.original.set_axis(table.columns, axis=1))
    frame = frame.loc[:, [name for name in frame if name_key(name)]]
    if frame.shape[1] > 4 and table.has_header and layout.date is None and layout.target is None:
        frame = _wide_to_long(frame)
    return Table(table.name, list(frame.columns), table.has_header, table.records), frame


def _index_to_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """An index that has a name, or holds dates or years, becomes columns."""
    index = frame.index
    if pd.api.types.is_integer_dtype(index):
        dated = 1800 < index.min() <= index.max() < 2200 and not date_column(frame)
    else:
        dated = index.nlevels > 1 or read_dates(index[:20].to_series(), True).notna().all()
    if any(index.names) or dated:
        names = [name or "ds" + "_" * i for i, name in enumerate(index.names[::-1])]
        frame = frame.rename_axis(names[::-1])
        frame = frame.reset_index([name for name in frame.index.names if name not in frame])
    return frame.reset_index(drop=True)


def _wide_to_long(frame: pd.DataFrame) -> pd.DataFrame:
    """From a row for each series, or a row for each year with its months across."""
    months = [name for month in _MONTHS for name in frame if name_key(name)[:3] == month]
    months = months or [name for month in range(1, 13) for name in frame if name == f"{month}月"]
    years = frame.iloc[:, 0].astype(str).str.extract(r"^(\d{4})")[0]
    has_months = len(months) == 12 and not any(c.isdigit() for c in months[0].removesuffix("1月"))
    if has_months and years.notna().all():
        dates = [f"{year}-{month:02}" for year in years for month in range(1, 13)]
        return pd.DataFrame({"ds": dates, "y": frame[months].to_numpy().ravel()})

    headers = pd.Series(frame.columns.str.replace(r"^(?:V|d_?|t)(?=\d+$)", "", regex=True))
    dates = read_dates(headers, day_first=True)
    is_step = dates.notna().to_numpy(copy=True)
    if not pd.api.types.is_datetime64_any_dtype(dates):  # bare numbers may well be products' codes
        is_step[0] &= is_numeric(frame.iloc[:, 0])
        if is_step.sum() < 4 or dates[is_step].diff().nunique() > 1 or date_column(frame):
            return frame
    first = is_step.argmax()
    count = is_step.sum()
    if count < 4 or not first or not is_step[first : first + count].all():
        return frame
    ids = frame.iloc[:, :first].astype(str).agg("/".join, axis=1).to_numpy()
    ds, y = np.tile(headers[is_step], len(ids)), frame.loc[:, is_step].to_numpy().ravel()
    return pd.DataFrame({"unique_id": ids.repeat(count), "ds": ds, "y": y})
