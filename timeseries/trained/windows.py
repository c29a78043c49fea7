"""What a trained network reads. Windows are gathered a batch at a time, never stored."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rnnkit.errors import InputError
from rnnkit.options import Options, option
from rnnkit.settings import Cell
from timeseries.calendar import DAY, STAMP
from timeseries.panel import Panel
from timeseries.settings import MAX_HORIZON, MAX_LOOKBACK

TIME_FEATURES = 8


@dataclass(frozen=True)
class ModelConfig(Options):
    """Everything about a trained forecaster but its weights."""

    cell: Cell
    horizon: int = option(low=1, high=MAX_HORIZON)
    segment: int = option(low=1, high=MAX_LOOKBACK)  # rows that the recurrent layer reads at once
    segments: int = option(low=1, high=24)
    calendar: str = option()
    periods: list[int] = option(low=1, high=2**31)
    targets: list[str] = option()
    past: list[str] = option()  # inputs whose future is not known
    known: list[str] = option()  # inputs known in advance
    yes_no: bool = option()
    means: list[float] = option()  # of the training rows of the targets, then of the inputs
    spreads: list[float] = option(above=0)
    floors: list[float] = option(above=0)  # the least that a window of each target is divided by
    trained_until: int = option(low=-(2**62), high=2**62)  # the stamp of the last row trained on
    validated_until: int = option(low=-(2**62), high=2**62)

    def __post_init__(self) -> None:
        super().__post_init__()
        columns = len(self.targets + self.inputs)
        lengths = [len(self.periods), len(self.floors), len(self.means), len(self.spreads)]
        if lengths != [2, len(self.targets), columns, columns]:
            raise InputError("The lists of a forecaster's configuration differ in length.")

    @property
    def lookback(self) -> int:
        return self.segment * self.segments

    @property
    def inputs(self) -> list[str]:
        return self.past + self.known


class Windows(NamedTuple):
    past: np.ndarray  # (batch, lookback, 3 + 2 * inputs)
    future: np.ndarray  # (batch, horizon, 2 + TIME_FEATURES + known)
    centre: np.ndarray  # (batch, 1): the last value
    scale: np.ndarray  # (batch, 1)


def gather(config: ModelConfig, panel: Panel, series: np.ndarray, rows: np.ndarray) -> Windows:
    """Windows that end just before `rows`. Past that, only known inputs and the dates are read.

    Reversible instance normalization: each window is centred on its last value and divided by its
    mean deviation, and the forecast is mapped back with the same two numbers.
    """
    back, ahead = np.arange(-config.lookback, 0), np.arange(config.horizon)
    means, spreads = np.array(config.means, np.float32), np.array(config.spreads, np.float32)
    target = panel.target[series, None]
    raw = panel.window(series, rows, back)
    y = _forward_fill(raw)
    y = np.where(np.isnan(y), means[target], y)
    centre = y[:, -1:]
    deviation = np.abs(y - y.mean(axis=1, keepdims=True)).mean(axis=1, keepdims=True)
    scale = deviation + np.array(config.floors)[target]
    relative = ((y - centre) / scale).clip(-12, 12)
    absolute = ((y - means[target]) / spreads[target]).clip(-5, 5)
    past = [relative[..., None], absolute[..., None], np.isnan(raw)[..., None]]

    # The same phase of the last season, and its mean over all the seasons in the window.
    period = config.periods[0] if config.periods[0] <= config.lookback else 1
    seasons = relative[:, config.lookback % period :].reshape(len(y), -1, period)
    lags = np.stack([seasons[:, -1], seasons.mean(axis=1) - seasons.mean(axis=(1, 2))[:, None]], -1)
    future = [lags[:, ahead % period], _time_features(panel, series, rows[:, None] + ahead)]
    if config.inputs:
        columns = np.array([panel.columns.index(name) for name in config.inputs])
        mean, spread = means[len(config.targets) :], spreads[len(config.targets) :]
        x = _forward_fill(panel.window(series, rows, back, columns))
        x = np.nan_to_num((x - mean) / spread).clip(-5, 5)
        past += [x, x - x[:, -1:]]
        known = slice(len(config.past), None)
        later = (panel.window(series, rows, ahead, columns[known]) - mean[known]) / spread[known]
        future.append(np.nan_to_num(later).clip(-10, 10))
    before, after = (np.concatenate(channels, -1, dtype=np.float32) for channels in (past, future))
    return Windows(before, after, centre, scale)


def _forward_fill(x: np.ndarray) -> np.ndarray:
    """Gaps along axis 1 take the value before them; those at the start take the first value."""
    seen = np.isfinite(x)
    if seen.all():
        return x
    time = np.arange(x.shape[1]).reshape(1, -1, *[1] * (x.ndim - 2))
    source = np.maximum.accumulate(np.where(seen, time, seen.argmax(axis=1)[:, None]), axis=1)
    return np.take_along_axis(x, source, 1)


def _time_features(panel: Panel, series: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Fourier terms: the time of day, week and year, or the place in the season."""
    stamps, calendar = panel.stamps(series, rows), panel.calendar
    cycles = np.zeros((*rows.shape, TIME_FEATURES // 2))
    if calendar.unit == "time":
        cycles[..., :3] = stamps[..., None] / DAY / [1, 7, 365.2425]
        cycles[..., 3] = 2 * cycles[..., 0 if calendar.step < DAY else 1]
    elif calendar.unit != "count":
        months = stamps.astype(STAMP).astype("datetime64[M]").astype(int)
        cycles[:] = months[..., None] / [12, 6, 4, 3]
    else:
        periods = [*panel.periods, *np.divide(panel.periods, 2)]
        cycles[:] = stamps[..., None] / calendar.step / periods
    angles = (2 * np.pi * (cycles % 1)).astype(np.float32)
    return np.concatenate([np.sin(angles), np.cos(angles)], -1)
