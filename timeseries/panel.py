"""Checked series on a regular grid, laid end to end, and their forecasts as a table."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rnnkit.errors import InputError
from rnnkit.io.table import name_key
from timeseries.calendar import Calendar
from timeseries.settings import BANDS, Names, as_list

Predict = Callable[[np.ndarray, np.ndarray, int], np.ndarray]
"""(series, rows, horizon) -> the (series, horizon, quantiles) that start at those rows."""

_COLUMNS = ("forecast", "lo_80", "hi_80", "lo_95", "hi_95")


@dataclass(frozen=True)
class Panel:
    """Many series in one array, so that any batch of windows is one indexing operation.

    Each id of the table gets a *block* of rows, one row for every step of the calendar, and the
    blocks lie end to end. With the target `sales` and the input `price`:

        id  date   sales  price                   block 0 (A)     block 1 (B)
        A   Jan 1      5      2      row        0    1    2    3      4    5
        A   Jan 3      7      2      sales      5  NaN    7  NaN      1    2
        A   Jan 4             3      price      2  NaN    2    3      9    9
        B   Jan 1      1      9
        B   Jan 2      2      9      offsets = [0, 4, 6]    last = [Jan 3, Jan 2]
                                     ends    = [3, 6]

    Row 1 is the missing Jan 2. A's past ends before row 3, which is where its forecast starts:
    that row holds only a price known in advance.

    A *series* is one target of one block: series `i` is the column `target[i]` in the block
    `block[i]`. Here `block` is [0, 1] and `target` [0, 0]. Were `price` a target too, they would
    be [0, 0, 1, 1] and [0, 1, 0, 1]. An argument called `series` holds such numbers `i`, and the
    `rows` beside it a row for each, counted from the start of `values` and not of the block.

    A *stamp* is a date as an integer (see `Calendar`). Only one is stored for each block, `last`;
    `stamps` counts the others from it.
    """

    ids: np.ndarray  # (blocks,); one empty text where the table has no id column
    columns: list[str]  # the targets, then the inputs
    n_targets: int  # how many of the columns are targets
    values: np.ndarray  # (columns, rows); NaN is a gap
    offsets: np.ndarray  # (blocks + 1,): block i is the rows offsets[i]:offsets[i + 1]
    ends: np.ndarray  # (blocks,): the row after the last that has a target's value
    last: np.ndarray  # (blocks,): the stamp of row ends[i] - 1
    calendar: Calendar
    periods: tuple[int, int]  # the steps in the short and the long season; 1 for none
    is_yes_no: bool
    signed: np.ndarray  # (targets,): whether a forecast may go below zero though the past has not
    repairs: list[str]  # what reading had to mend
    failed: dict[str, str]  # why, by name, some series cannot be forecast; they get no number
    block: np.ndarray  # (series,): an index into `ids`, `offsets`, `ends` and `last`
    target: np.ndarray  # (series,): an index into `columns` and `values`

    @cached_property
    def series_starts(self) -> np.ndarray:
        """Each series' first row."""
        return self.offsets[self.block]

    @cached_property
    def series_ends(self) -> np.ndarray:
        """The row at which each series' forecast starts."""
        return self.ends[self.block]

    @property
    def target_values(self) -> np.ndarray:
        return self.values[: self.n_targets]

    @cached_property
    def names(self) -> np.ndarray:
        return series_names(self.ids, self.columns[: self.n_targets], self.block, self.target)

    def stamps(self, series: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The stamps of (series, any number) `rows`, which may lie beyond their block."""
        block = self.block[series, None]
        return self.calendar.shifted(self.last[block], rows - self.ends[block] + 1)

    def flat(self, series: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Positions in `values.ravel()` of these series' rows."""
        return self.target[series] * self.values.shape[1] + rows

    def window(
        self,
        series: np.ndarray,
        rows: np.ndarray,
        steps: np.ndarray,
        columns: np.ndarray | None = None,
    ) -> np.ndarray:
        """The (series, steps) values at `rows + steps`, with NaN outside a series' block.

        Given `columns`, it reads those in place of the target, as (series, steps, columns).
        """
        rows, block = rows[:, None] + steps, self.block[series, None]
        inside = (rows >= self.offsets[block]) & (rows < self.offsets[block + 1])
        rows = rows.clip(0, self.values.shape[1] - 1)
        if columns is None:
            return np.where(inside, self.values[self.target[series, None], rows], np.nan)
        return np.where(inside[..., None], self.values[columns, rows[..., None]], np.nan)

    def history(self, series: int, steps: int, row: int) -> tuple[np.ndarray, np.ndarray]:
        """The dates and values of one series' `steps` before `row`, or of as many as it has."""
        batch, rows = np.array([series]), np.array([row])
        back = np.arange(-min(steps, row - self.series_starts[series]), 0)
        dates = self.calendar.dates(self.stamps(batch, rows[:, None] + back))
        return dates[0], self.window(batch, rows, back)[0]

    def known_inputs(self, named: Names, horizon: int) -> list[str]:
        """The inputs known in advance: those named, else those filled in `horizon` steps ahead."""
        inputs = {name_key(name): name for name in self.columns[self.n_targets :]}
        if unknown := [name for name in as_list(named) if name_key(name) not in inputs]:
            raise InputError(
                "There is no input column of numbers called {unknown!r}.", unknown=unknown[0]
            )
        if named is not None:
            return [inputs[name_key(name)] for name in as_list(named)]
        if (self.ends + horizon > self.offsets[1:]).any():
            return []
        filled = np.isfinite(self.values[:, self.ends + horizon - 1]).all(axis=1)
        return [name for name in inputs.values() if filled[self.columns.index(name)]]

    def check_known(self, names: list[str], steps: np.ndarray) -> None:
        """Require these inputs at each of the (series, horizon) `steps` ahead, counted from 1."""
        series = np.arange(len(self.block))
        for name in names:
            column = np.array([self.columns.index(name)])
            ahead = self.window(series, self.series_ends, np.arange(steps.max()), column)
            if np.isnan(np.take_along_axis(ahead[..., 0], steps - 1, 1)).any():
                raise InputError(
                    "The model needs {name} for each of the next {horizon} steps. Add those rows "
                    "to the table, with the target left empty.",
                    name=name,
                    horizon=steps.shape[1],
                )

    def forecast_frame(
        self, series: np.ndarray, stamps: np.ndarray, quantiles: np.ndarray
    ) -> pd.DataFrame:
        """A row for each series and step. Yes/no has the probability of yes, and no ranges."""
        names = pd.Series(self.names).infer_objects().array
        columns = {
            "unique_id": names.take(series.repeat(stamps.shape[1])),
            "ds": self.calendar.dates(stamps).ravel(),
        }
        for name in _COLUMNS[: 1 if self.is_yes_no else None]:
            columns[name] = quantiles[..., BANDS.index(name)].ravel()
        frame = pd.DataFrame(columns)
        frame.attrs = {"repairs": self.repairs, "failed": self.failed}
        return frame


def series_names(
    ids: np.ndarray, targets: list[str], block: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """The id; with several targets, `id/target`; with no id, the target."""
    if len(ids) == 1 and ids[0] == "":
        return np.array(targets, object)[target]
    if len(targets) == 1:
        return ids[block]
    return np.array([f"{ids[b]}/{targets[t]}" for b, t in zip(block, target, strict=True)], object)


def rounded_chunks(frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """In pieces, with dates as short as they can be, and numbers to seven figures."""
    dates = {name: frame[name].astype(str) for name in frame.select_dtypes("datetime")}
    frame = frame.assign(**dates)
    for start in range(0, len(frame), 50_000):
        piece = frame.iloc[start : start + 50_000]
        rounded = [name for name in piece.select_dtypes(float) if name not in ("y", "unique_id")]
        yield piece.assign(**{n: [float(f"{x:.7g}") for x in piece[n].tolist()] for n in rounded})
