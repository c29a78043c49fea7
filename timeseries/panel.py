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
"""From series, their rows and a horizon to the (series, horizon, quantiles) from those rows on."""

_COLUMNS = ("forecast", "lo_80", "hi_80", "lo_95", "hi_95")


@dataclass(frozen=True)
class Panel:
    """A table as blocks of rows, one block for each id. A series is one target of one block."""

    ids: np.ndarray  # of the blocks; empty text where the table has no id column
    columns: list[str]  # the targets, then the other columns that were read
    targets: int
    values: np.ndarray  # (columns, rows); NaN is a gap
    offsets: np.ndarray  # block i is rows offsets[i] to offsets[i + 1]
    ends: np.ndarray  # where each block's past stops; later rows hold known future inputs
    last: np.ndarray  # the stamp of each block's last past row
    calendar: Calendar
    periods: tuple[int, int]
    is_yes_no: bool
    signed: np.ndarray  # for each target
    repairs: list[str]
    failed: dict[str, str]  # series that cannot be forecast, and why
    block: np.ndarray  # of each series
    target: np.ndarray  # of each series

    @cached_property
    def names(self) -> np.ndarray:
        return series_names(self.ids, self.columns[: self.targets], self.block, self.target)

    def known_inputs(self, named: Names, horizon: int) -> list[str]:
        """Those named; else the inputs that are filled in for `horizon` rows after the targets."""
        inputs = {name_key(name): name for name in self.columns[self.targets :]}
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
        series = np.arange(len(self.block))
        for name in names:
            column = np.array([self.columns.index(name)])
            ahead = self.window(series, self.ends[self.block], np.arange(steps.max()), column)
            if np.isnan(np.take_along_axis(ahead[..., 0], steps - 1, 1)).any():
                raise InputError(
                    "The model needs {name} for each of the next {horizon} steps. Add those rows "
                    "to the table, with the target left empty.",
                    name=name,
                    horizon=steps.shape[1],
                )

    def flat(self, series: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Positions in `values.ravel()` of these series' rows."""
        return self.target[series] * self.values.shape[1] + rows

    def window(
        self,
        series: np.ndarray,
        rows: np.ndarray,
        steps: np.ndarray,
        column: np.ndarray | None = None,
    ) -> np.ndarray:
        """(series, steps) of the target at `rows + steps`; given columns, one axis more."""
        at, block = rows[:, None] + steps, self.block[series, None]
        inside = (at >= self.offsets[block]) & (at < self.offsets[block + 1])
        at = at.clip(0, self.values.shape[1] - 1)
        if column is None:
            return np.where(inside, self.values[self.target[series, None], at], np.nan)
        return np.where(inside[..., None], self.values[column, at[..., None]], np.nan)

    def history(self, series: int, steps: int, row: int) -> tuple[np.ndarray, np.ndarray]:
        """The dates and values of one series' `steps` before `row`, or of as many as it has."""
        one, rows = np.array([series]), np.array([row])
        back = np.arange(-min(steps, row - self.offsets[self.block[series]]), 0)
        dates = self.calendar.dates(self.stamps(one, rows[:, None] + back))
        return dates[0], self.window(one, rows, back)[0]

    def forecast_frame(
        self, series: np.ndarray, stamps: np.ndarray, quantiles: np.ndarray
    ) -> pd.DataFrame:
        """For yes/no, `forecast` is the probability of yes, and there are no ranges."""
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

    def stamps(self, series: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """`rows` is (series, any number)."""
        block = self.block[series, None]
        return self.calendar.shifted(self.last[block], rows - self.ends[block] + 1)


def series_names(
    ids: np.ndarray, targets: list[str], block: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """The id; with several targets, `id/target`; with no id, the target."""
    if len(ids) == 1 and ids[0] == "":
        return np.array(targets, object)[target]
    if len(targets) == 1:
        return ids[block]
    return np.array([f"{ids[b]}/{targets[t]}" for b, t in zip(block, target, strict=True)], object)


def for_writing(frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """In pieces, with dates as short as they can be, and numbers to seven figures."""
    dates = {name: frame[name].astype(str) for name in frame.select_dtypes("datetime")}
    frame = frame.assign(**dates)
    for start in range(0, len(frame), 50_000):
        piece = frame.iloc[start : start + 50_000]
        rounded = [name for name in piece.select_dtypes(float) if name not in ("y", "unique_id")]
        yield piece.assign(**{n: [float(f"{x:.7g}") for x in piece[n].tolist()] for n in rounded})
