"""Read a table into a panel, and list every repair that this took."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from rnnkit import limits
from rnnkit.errors import InputError
from rnnkit.io.table import Table
from rnnkit.messages import Message, log
from rnnkit.settings import Source
from timeseries.calendar import STAMP, Calendar
from timeseries.panel import Panel, series_names
from timeseries.reading import columns
from timeseries.reading.numbers import read_numbers, sentinels, uses_decimal_comma
from timeseries.reading.reshape import read_frame
from timeseries.reading.season import guess_periods, stated_periods
from timeseries.settings import Layout, as_list

_MIN_VALUES = 2


def read_panel(
    source: Source, layout: Layout, inputs: Sequence[str] | None = (), frequency: str | None = None
) -> Panel:
    """`inputs` are the other columns to read; None reads every other column of numbers.

    Given the `frequency` of a trained model's calendar, the table must have it too.
    """
    table, frame = read_frame(source, layout)
    repairs: list[str] = []
    dates, date_columns = columns.find_dates(table, frame, layout)
    if dates is not None and dates.isna().any():
        frame, dates = _drop_undated(table, frame, dates, date_columns[0], repairs)
    named = [table.column(name) for name in (*as_list(layout.target), *(inputs or ()))]
    id_columns = columns.find_ids(table, frame, dates, layout, date_columns + named)
    row_block, ids = _blocks(frame, id_columns, dates, repairs)

    comma = uses_decimal_comma(frame.drop(columns=date_columns + id_columns))
    numeric = []
    if layout.target is None or inputs is None:
        unused = [name for name in frame.columns if name not in date_columns + id_columns]
        numeric = [name for name in unused if columns.is_numeric(frame[name], comma)]
    targets = columns.find_targets(table, frame, numeric, layout)
    others = numeric if inputs is None else [table.column(name) for name in inputs]
    names = list(dict.fromkeys(targets + others))
    comma = uses_decimal_comma(frame[names], comma)
    values = _values(table, frame, names, comma, layout, repairs)

    dated = dates is not None and pd.api.types.is_datetime64_any_dtype(dates)
    if dates is None:
        stamps = pd.Series(row_block).groupby(row_block).cumcount().to_numpy() + 1
    else:
        stamps = dates.to_numpy(STAMP if dated else None).astype(np.int64)
    calendar, grid, offsets, ends, last = _on_grid(
        row_block, stamps, values, len(targets), dated, repairs
    )

    y = grid[: len(targets)]
    counts = np.add.reduceat(np.isfinite(y), offsets[:-1], axis=1).T.ravel()  # of each series
    block, target = np.divmod(np.arange(len(counts)), len(targets))
    short = counts < _MIN_VALUES
    short_names = series_names(ids, targets, block[short], target[short])
    failed: dict[str, str] = {
        str(name): Message("it has {count} value(s), and needs {least}", count=n, least=_MIN_VALUES)
        for name, n in zip(short_names, counts[short].tolist(), strict=True)
    }
    if short.all():
        raise InputError(
            "No series of {table} has {min_values} or more values in {target}.",
            table=table.name,
            min_values=_MIN_VALUES,
            target=targets[0],
        )
    periods = stated_periods(layout.season) or calendar.periods or guess_periods(y, offsets, stamps)
    by_name = [columns.may_go_negative(name) for name in targets]
    signed = np.array(by_name) if layout.signed is None else np.full(len(targets), layout.signed)

    observed = y[np.isfinite(y)]
    is_binary = observed.max() == 1 and ((observed == 0) | (observed == 1)).all()
    yes_no = bool(is_binary and observed.min() == 0)
    if frequency not in (None, calendar.name):
        raise InputError(
            "The model was trained on rows that are {frequency}, and these are {name}.",
            frequency=frequency,
            name=calendar.name,
        )

    panel = Panel(
        ids, names, len(targets), grid, offsets, ends, last, calendar, periods, yes_no, signed,
        repairs, failed, block[~short], target[~short],
    )  # fmt: skip
    _report(table, panel)
    return panel


def _report(table: Table, panel: Panel) -> None:
    periods = [str(period) for period in panel.periods if period > 1]
    seasons: object = periods[0] if periods else Message("none")
    if len(periods) == 2:
        seasons = Message("{first} and {second}", first=periods[0], second=periods[1])
    summary = Message(
        "{table}: {count} series, {name}; season: {seasons}.",
        table=table.name,
        count=len(panel.block),
        name=panel.calendar.name,
        seasons=seasons,
    )
    log.info(summary)
    for repair in panel.repairs:
        log.warning(repair)
    for name, why in panel.failed.items():
        log.warning(Message("Cannot forecast {series}: {why}.", series=name, why=why))


def _drop_undated(
    table: Table, frame: pd.DataFrame, dates: pd.Series, column: str, repairs: list[str]
) -> tuple[pd.DataFrame, pd.Series]:
    undated = dates.isna()
    count, first = undated.sum(), undated.idxmax()
    where = _describe_cell(frame.at[first, column], first)
    if count > max(3, 0.05 * len(frame)) or undated.all():
        raise InputError(
            "{table}: {count} rows have no readable date, such as {where}. Check the column "
            "({--date}), and the encoding ({--encoding}) if that looks garbled.",
            table=table.name,
            count=count,
            where=where,
        )
    repairs.append(
        Message("Left out {count} row(s) with no date, such as {where}.", count=count, where=where)
    )
    return frame[~undated], dates[~undated]


def _describe_cell(cell: object, line: object) -> Message:
    return Message("{cell} at line {line}", cell=f"{cell!r:.40}", line=line)


def _blocks(
    frame: pd.DataFrame, id_columns: list[str], dates: pd.Series | None, repairs: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's block, and each block's id.

    Ids that differ only in how they were typed are one, unless they have dates in common.
    """
    if not id_columns:
        return np.zeros(len(frame), int), np.array([""], object)
    key = frame[id_columns[0]]
    for name in id_columns[1:]:
        key = key.astype(str) + "/" + frame[name].astype(str)
    block, spellings = pd.factorize(key, use_na_sentinel=False)
    ids = np.array([i.strip() if isinstance(i, str) else i for i in spellings], object)
    normalized = [unicodedata.normalize("NFKC", str(i)).casefold().rstrip(".。") for i in ids]
    merged = pd.factorize(np.array(normalized, object))[0]
    if merged.max() + 1 == len(ids) or dates is None:
        return block, ids
    before, after = (dates.groupby(key).nunique().sum() for key in (block, merged[block]))
    if after < before:
        return block, ids
    count = len(ids) - merged.max() - 1
    repairs.append(Message("Joined {count} id(s) to the same id typed another way.", count=count))
    commonest = np.argsort(-np.bincount(block), kind="stable")
    return merged[block], ids[commonest[np.unique(merged[commonest], return_index=True)[1]]]


def _values(
    table: Table,
    frame: pd.DataFrame,
    names: list[str],
    comma: bool,
    layout: Layout,
    repairs: list[str],
) -> np.ndarray:
    """(columns, rows), with NaN for what is not a number or is a code for "no value"."""
    values = np.empty((len(names), len(frame)))
    code_counts: Counter[float] = Counter()
    for column, name in zip(values, names, strict=True):
        column[:], invalid = read_numbers(frame[name], comma)
        if invalid.any():
            where = _describe_cell(
                frame[name].iloc[invalid.argmax()], frame.index[invalid.argmax()]
            )
            if invalid.sum() >= np.isfinite(column).sum():
                raise InputError(
                    "Column {name} of {table} is not numbers or yes/no: {where}.",
                    name=name,
                    table=table.name,
                    where=where,
                )
            repairs.append(
                Message(
                    "Treated {count} cell(s) of {name} as missing, such as {where}.",
                    count=invalid.sum(),
                    name=name,
                    where=where,
                )
            )
        codes = sentinels(column) if layout.missing is None else np.ravel(layout.missing).tolist()
        for code in codes:
            code_counts[code] += int((column == code).sum())
            column[column == code] = np.nan
    repairs += [
        Message("Treated {count:,} cell(s) of {code:g} as missing.", count=count, code=code)
        for code, count in code_counts.items()
        if count
    ]
    return values


def _on_grid(
    block: np.ndarray,
    stamps: np.ndarray,
    values: np.ndarray,
    targets: int,
    dated: bool,
    repairs: list[str],
) -> tuple[Calendar, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Give every step a row: a `Panel`'s calendar, values, offsets, ends and last."""
    order = np.argsort(block, kind="stable")
    if ((np.diff(stamps[order]) < 0) & (np.diff(block[order]) == 0)).any():
        repairs.append(Message("Sorted the rows by date."))
        order = np.lexsort((stamps, block))
    if (np.diff(order) != 1).any():  # most tables are in order, and a copy of a large one is dear
        block, stamps, values = block[order], stamps[order], values[:, order]
    del order
    gaps = np.diff(stamps)[np.diff(block) == 0]
    calendar = Calendar.of(np.sort(pd.unique(stamps)), gaps[gaps > 0], dated)
    del gaps

    firsts = np.flatnonzero(np.diff(block, prepend=-1))
    observed = np.where(np.isfinite(values[:targets]).any(axis=0), np.arange(len(block)), -1)
    last = stamps[np.maximum(np.maximum.reduceat(observed, firsts), firsts)]
    steps = calendar.steps(last[block], stamps)  # 0 at a block's last value
    span = -steps[firsts]  # from a block's first row to its last value
    offsets = np.append(0, np.cumsum(span + np.maximum.reduceat(steps, firsts) + 1))
    if offsets[-1] * len(values) > limits.current().cells or offsets[-1] > 50 * len(block) + 1000:
        raise InputError(
            "The rows look {name}, but {count:,} rows would spread over {offset:,} steps. Check "
            "for a mistyped date, or add events up by hour or day. A table may have {cells:,} "
            "cells.",
            name=calendar.name,
            count=len(block),
            offset=offsets[-1],
            cells=limits.current().cells,
        )
    ends = offsets[:-1] + span + 1
    rows = ends[block] - 1 + steps
    kept = np.diff(rows, append=-1) != 0  # the last row of each date
    grid = np.full((len(values), offsets[-1]), np.nan)
    grid[:, rows[kept]] = values[:, kept]

    past = kept & (steps <= 0)
    if n := int((~kept).sum()):
        repairs.append(Message("Kept the last row of each repeated date, and left out {n:,}.", n=n))
    if n := int((calendar.shifted(last[block], steps) != stamps).sum()):
        repairs.append(Message("Moved {n:,} date(s) to the nearest step.", n=n))
    if n := int((span + 1).sum() - past.sum()):
        repairs.append(Message("{n:,} step(s) have no row, and are treated as missing.", n=n))
    if n := int((np.isnan(values[:targets]) & past).sum()):
        repairs.append(Message("{n:,} value(s) are missing.", n=n))
    return calendar, grid, offsets, ends, last
