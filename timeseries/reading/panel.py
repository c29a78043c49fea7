"""Read a table into a panel, and list every repair that this took."""

from __future__ import annotations

import unicodedata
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
from timeseries.reading.season import given_periods, guess_periods
from timeseries.reading.shape import read_frame
from timeseries.settings import Layout, as_list

MIN_VALUES = 2


def read_panel(
    source: Source, layout: Layout, inputs: Sequence[str] | None = (), frequency: str | None = None
) -> Panel:
    """`inputs` are the other columns to read; None reads every other column of numbers.

    Given the `frequency` of a trained model's calendar, the table must have it too.
    """
    table, frame = read_frame(source, layout)
    repairs: list[str] = []
    dates, dated_by = columns.find_dates(table, frame, layout)
    if dates is not None and (undated := dates.isna()).any():
        first = undated.idxmax()
        where = _example(frame.at[first, dated_by[0]], first)
        if undated.sum() > max(3, 0.05 * len(frame)) or undated.all():
            raise InputError(
                "{table}: {count} rows have no readable date, such as {where}. Check the column "
                "({--date}), and the encoding ({--encoding}) if that looks garbled.",
                table=table.name,
                count=undated.sum(),
                where=where,
            )
        repairs.append(
            Message(
                "Left out {count} row(s) with no date, such as {where}.",
                count=undated.sum(),
                where=where,
            )
        )
        frame, dates = frame[~undated], dates[~undated]
    taken = dated_by + [table.column(name) for name in (*as_list(layout.target), *(inputs or ()))]
    id_columns = columns.find_ids(table, frame, dates, layout, taken)
    block, ids = _blocks(frame, id_columns, dates, repairs)

    comma = uses_decimal_comma(frame.drop(columns=dated_by + id_columns))
    free = [name for name in frame.columns if name not in dated_by + id_columns]
    wanted = layout.target is None or inputs is None
    numeric = [name for name in free if wanted and columns.is_numeric(frame[name], comma)]
    targets = columns.find_targets(table, frame, numeric, layout)
    others = numeric if inputs is None else [table.column(name) for name in inputs]
    names = list(dict.fromkeys(targets + others))
    comma = uses_decimal_comma(frame[names], comma)
    values = _values(table, frame, names, comma, layout, repairs)

    dated = dates is not None and pd.api.types.is_datetime64_any_dtype(dates)
    if dates is None:
        stamps = pd.Series(block).groupby(block).cumcount().to_numpy() + 1
    else:
        stamps = dates.to_numpy(STAMP if dated else None).astype(np.int64)
    calendar, grid, offsets, ends, last = _on_grid(
        block, stamps, values, len(targets), dated, repairs
    )

    counts = np.add.reduceat(np.isfinite(grid[: len(targets)]), offsets[:-1], axis=1).T.ravel()
    series, target = np.divmod(np.arange(len(counts)), len(targets))
    short = counts < MIN_VALUES
    failed: dict[str, str] = {
        str(name): Message(
            "it has {count} value(s), and needs {least}", count=int(n), least=MIN_VALUES
        )
        for name, n in zip(
            series_names(ids, targets, series[short], target[short]), counts[short], strict=True
        )
    }
    if short.all():
        raise InputError(
            "No series of {table} has {min_values} or more values in {target}.",
            table=table.name,
            min_values=MIN_VALUES,
            target=targets[0],
        )
    periods = (
        given_periods(layout.season)
        or calendar.periods
        or guess_periods(grid[: len(targets)], offsets, stamps)
    )
    by_name = [columns.may_go_negative(name) for name in targets]
    signed = np.array(by_name) if layout.signed is None else np.full(len(targets), layout.signed)

    known = grid[: len(targets)][np.isfinite(grid[: len(targets)])]
    yes_no = bool(known.max() == 1 and ((known == 0) | (known == 1)).all() and known.min() == 0)
    if frequency not in (None, calendar.name):
        raise InputError(
            "The model was trained on rows that are {frequency}, and these are {name}.",
            frequency=frequency,
            name=calendar.name,
        )

    seasons = ", ".join(str(p) for p in periods if p > 1) or Message("none")
    log.info(
        Message(
            "{table}: {count} series, {name}; season: {seasons}.",
            table=table.name,
            count=(~short).sum(),
            name=calendar.name,
            seasons=seasons,
        )
    )
    for repair in repairs:
        log.warning(repair)
    for name, why in failed.items():
        log.warning(Message("Cannot forecast {series}: {why}.", series=name, why=why))
    return Panel(
        ids, names, len(targets), grid, offsets, ends, last, calendar, periods, yes_no, signed,
        repairs, failed, series[~short], target[~short],
    )  # fmt: skip


def _example(cell: object, line: object) -> Message:
    return Message("{cell} at line {line}", cell=f"{cell!r:.40}", line=line)


def _blocks(
    frame: pd.DataFrame, id_columns: list[str], dates: pd.Series | None, repairs: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Ids that differ only in how they were typed are one, unless they have dates in common."""
    if not id_columns:
        return np.zeros(len(frame), int), np.array([""], object)
    key = frame[id_columns[0]]
    for name in id_columns[1:]:
        key = key.astype(str) + "/" + frame[name].astype(str)
    block, typed = pd.factorize(key, use_na_sentinel=False)
    ids = np.array([i.strip() if isinstance(i, str) else i for i in typed], object)
    forms = [unicodedata.normalize("NFKC", str(i)).casefold().rstrip(".。") for i in ids]
    merged = pd.factorize(np.array(forms, object))[0]
    if merged.max() + 1 == len(ids) or dates is None:
        return block, ids
    before, after = (dates.groupby(key).nunique().sum() for key in (block, merged[block]))
    if after < before:
        return block, ids
    repairs.append(
        Message(
            "Joined {count} id(s) to the same id typed another way.",
            count=len(ids) - merged.max() - 1,
        )
    )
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
    values = np.empty((len(names), len(frame)))
    coded: dict[float, int] = {}
    for column, name in zip(values, names, strict=True):
        column[:], wrong = read_numbers(frame[name], comma)
        if wrong.any():
            where = _example(frame[name].iloc[wrong.argmax()], frame.index[wrong.argmax()])
            if wrong.sum() >= np.isfinite(column).sum():
                raise InputError(
                    "Column {name} of {table} is not numbers or yes/no: {where}.",
                    name=name,
                    table=table.name,
                    where=where,
                )
            repairs.append(
                Message(
                    "Treated {count} cell(s) of {name} as missing, such as {where}.",
                    count=wrong.sum(),
                    name=name,
                    where=where,
                )
            )
        for code in (
            sentinels(column) if layout.missing is None else np.ravel(layout.missing).tolist()
        ):
            coded[code] = coded.get(code, 0) + int((column == code).sum())
            column[column == code] = np.nan
    repairs += [
        Message("Treated {count:,} cell(s) of {code:g} as missing.", count=count, code=code)
        for code, count in coded.items()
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
    """The calendar; the values, a row for every step; each block's start, end and last stamp."""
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
    filled = np.where(np.isfinite(values[:targets]).any(axis=0), np.arange(len(block)), -1)
    last = stamps[np.maximum(np.maximum.reduceat(filled, firsts), firsts)]
    steps = calendar.steps(last[block], stamps)  # 0 at a block's last value
    before = -steps[firsts]
    offsets = np.append(0, np.cumsum(before + np.maximum.reduceat(steps, firsts) + 1))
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
    ends = offsets[:-1] + before + 1
    rows = ends[block] - 1 + steps
    final = np.diff(rows, append=-1) != 0
    grid = np.full((len(values), offsets[-1]), np.nan)
    grid[:, rows[final]] = values[:, final]

    past = final & (steps <= 0)

    if n := int((~final).sum()):
        repairs.append(Message("Kept the last row of each repeated date, and left out {n:,}.", n=n))
    if n := int((calendar.shifted(last[block], steps) != stamps).sum()):
        repairs.append(Message("Moved {n:,} date(s) to the nearest step.", n=n))
    if n := int((before + 1).sum() - past.sum()):
        repairs.append(Message("{n:,} step(s) have no row, and are treated as missing.", n=n))
    if n := int((np.isnan(values[:targets]) & past).sum()):
        repairs.append(Message("{n:,} value(s) are missing.", n=n))
    return calendar, grid, offsets, ends, last
