"""Read a table into a panel, and list every repair that this took."""

from __future__ import annotations

import logging
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from rnnkit import limits
from rnnkit.errors import InputError
from rnnkit.io.table import Source, Table
from timeseries.calendar import STAMP, Calendar
from timeseries.panel import Panel, series_names
from timeseries.reading import columns
from timeseries.reading.numbers import read_numbers, sentinels, uses_decimal_comma
from timeseries.reading.season import given_periods, guess_periods
from timeseries.reading.shape import read_frame
from timeseries.settings import Layout, as_list

log = logging.getLogger("rnnkit")

MIN_VALUES = 2


def read_panel(
    source: Source, layout: Layout, inputs: Sequence[str] | None = (), rhythm: str | None = None
) -> Panel:
    """`inputs` are the other columns to read; None reads every other column of numbers.

    Given the `rhythm` of a trained model's calendar, the table must have it too.
    """
    table, frame = read_frame(source, layout)
    repairs: list[str] = []
    dates, dated_by = columns.find_dates(table, frame, layout)
    if dates is not None and (undated := dates.isna()).any():
        first = undated.idxmax()
        where = f"{frame.at[first, dated_by[0]]!r:.40} at line {first}"
        if undated.sum() > max(3, 0.05 * len(frame)) or undated.all():
            raise InputError(
                f"{table.name}: {undated.sum()} rows have no readable date, such as {where}. "
                "Check the column (--date), and the encoding (--encoding) if that looks garbled."
            )
        repairs.append(f"Left out {undated.sum()} row(s) with no date, such as {where}.")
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
    failed = {
        str(name): f"it has {n} value(s), and needs {MIN_VALUES}"
        for name, n in zip(
            series_names(ids, targets, series[short], target[short]), counts[short], strict=True
        )
    }
    if short.all():
        raise InputError(
            f"No series of {table.name} has {MIN_VALUES} or more values in {targets[0]}."
        )
    periods = (
        given_periods(layout.season)
        or calendar.periods
        or guess_periods(grid[: len(targets)], offsets, stamps)
    )
    signed = np.array(
        [
            columns.may_go_negative(name) if layout.signed is None else bool(layout.signed)
            for name in targets
        ]
    )

    known = grid[: len(targets)][np.isfinite(grid[: len(targets)])]
    yes_no = bool(known.max() == 1 and ((known == 0) | (known == 1)).all() and known.min() == 0)
    if rhythm not in (None, calendar.name):
        raise InputError(
            f"The model was trained on rows that are {rhythm}, and these are {calendar.name}."
        )

    seasons = " and ".join(str(p) for p in periods if p > 1) or "none"
    log.info("%s: %d series, %s; season: %s.", table.name, (~short).sum(), calendar.name, seasons)
    for message in repairs + [f"Cannot forecast {name}: {why}." for name, why in failed.items()]:
        log.warning("%s", message)
    return Panel(
        ids, names, len(targets), grid, offsets, ends, last, calendar, periods, yes_no, signed,
        repairs, failed, series[~short], target[~short],
    )  # fmt: skip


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
    before, after = (dates.groupby(own).nunique().sum() for own in (block, merged[block]))
    if after < before:
        return block, ids
    repairs.append(f"Joined {len(ids) - merged.max() - 1} id(s) to the same id typed another way.")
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
    for own, name in zip(values, names, strict=True):
        own[:], wrong = read_numbers(frame[name], comma)
        if wrong.any():
            where = (
                f"{frame[name].iloc[wrong.argmax()]!r:.40} at line {frame.index[wrong.argmax()]}"
            )
            if wrong.sum() >= np.isfinite(own).sum():
                raise InputError(
                    f"Column {name} of {table.name} is not numbers or yes/no: {where}."
                )
            repairs.append(f"Treated {wrong.sum()} cell(s) of {name} as missing, such as {where}.")
        for code in sentinels(own) if layout.missing is None else np.ravel(layout.missing).tolist():
            coded[code] = coded.get(code, 0) + int((own == code).sum())
            own[own == code] = np.nan
    repairs += [f"Treated {n:,} cell(s) of {code:g} as missing." for code, n in coded.items() if n]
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
        repairs.append("Sorted the rows by date.")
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
            f"The rows look {calendar.name}, but {len(block):,} rows would spread over "
            f"{offsets[-1]:,} steps. Check for a mistyped date, or add events up by hour or day. "
            f"A table may have {limits.current().cells:,} cells."
        )
    ends = offsets[:-1] + before + 1
    rows = ends[block] - 1 + steps
    final = np.diff(rows, append=-1) != 0
    grid = np.full((len(values), offsets[-1]), np.nan)
    grid[:, rows[final]] = values[:, final]

    past = final & (steps <= 0)
    moved = int((calendar.shifted(last[block], steps) != stamps).sum())
    found = {
        "Kept the last row of each repeated date, and left out {:,}.": int((~final).sum()),
        "Moved {:,} date(s) to the nearest step.": moved,
        "{:,} step(s) have no row, and are treated as missing.": int(
            (before + 1).sum() - past.sum()
        ),
        "{:,} value(s) are missing.": int((np.isnan(values[:targets]) & past).sum()),
    }
    repairs += [message.format(n) for message, n in found.items() if n]
    return calendar, grid, offsets, ends, last
