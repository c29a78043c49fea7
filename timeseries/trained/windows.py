"""What a trained network reads. Windows are gathered a batch at a time, never stored."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rnnkit.errors import InputError
from rnnkit.options import Options, option
from rnnkit.settings import Cell
from timeseries.calendar import STAMP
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
    known: list[str] = option()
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
    scale: np.ndarray


def _forward_fill(x: np.ndarray) -> np.ndarray:
    """Gaps along axis 1 take the value before them; those at the start take the first value."""
    seen = np.isfinite(x)
    if seen.all():
        return x
    at = np.arange(x.shape[1]).reshape(1, -1, *[1] * (x.ndim - 2))
    source = np.maximum.accumulate(np.where(seen, at, seen.argmax(axis=1)[:, None]), axis=1)
    return np.take_along_axis(x, source, 1)


def _time_features(panel: Panel, series: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The time of day, week and year, and the place in the season, each as a sine and a cosine."""
    stamps, calendar = panel.stamps(series, rows), panel.calendar
    turns = np.zeros((*rows.shape, 4))
    if calendar.unit == "time":
        turns[..., :3] = stamps[..., None] / 86_400_000 / [1, 7, 365.2425]
        turns[..., 3] = 2 * turns[..., 0 if calendar.step < 86_400_000 else 1]
    elif calendar.unit != "count":
        months = stamps.astype(STAMP).astype("datetime64[M]").astype(int)
        turns[:] = months[..., None] / [12, 6, 4, 3]
    else:
        turns[:] = (
            stamps[..., None] / calendar.step / [*panel.periods, *np.divide(panel.periods, 2)]
        )
    angles = (2 * np.pi * (turns % 1)).astype(np.float32)
    return np.concatenate([np.sin(angles), np.cos(angles)], -1)


def gather(config: ModelConfig, panel: Panel, series: np.ndarray, rows: np.ndarray) -> Windows:
    """Windows that end just before `rows`. Past that, only known inputs and the dates are read."""
    back, ahead = np.arange(-config.lookback, 0), np.arange(config.horizon)
    means, spreads = np.array(config.means, np.float32), np.array(config.spreads, np.float32)
    target = panel.target[series, None]
    raw = panel.window(series, rows, back)
    y = _forward_fill(raw)
    y = np.where(np.isnan(y), means[target], y)
    centre = y[:, -1:]
    scale = (
        np.abs(y - y.mean(axis=1, keepdims=True)).mean(axis=1, keepdims=True)
        + np.array(config.floors)[target]
    )
    relative = ((y - centre) / scale).clip(-12, 12)
    past = [
        relative[..., None],
        ((y - means[target]) / spreads[target])[..., None].clip(-5, 5),
        np.isnan(raw)[..., None],
    ]

    # The same phase of the last season, and its mean over all the seasons in the window.
    period = config.periods[0] if config.periods[0] <= config.lookback else 1
    seasons = relative[:, config.lookback % period :].reshape(len(y), -1, period)
    lags = np.stack([seasons[:, -1], seasons.mean(axis=1) - seasons.mean(axis=(1, 2))[:, None]], -1)
    future = [lags[:, ahead % period], _time_features(panel, series, rows[:, None] + ahead)]
    if config.inputs:
        at = np.array([panel.columns.index(name) for name in config.inputs])
        mean, spread, known = (
            means[len(config.targets) :],
            spreads[len(config.targets) :],
            len(config.past),
        )
        x = np.nan_to_num(
            (_forward_fill(panel.window(series, rows, back, at)) - mean) / spread
        ).clip(-5, 5)
        past += [x, x - x[:, -1:]]
        later = (panel.window(series, rows, ahead, at[known:]) - mean[known:]) / spread[known:]
        future.append(np.nan_to_num(later).clip(-10, 10))
    before, after = (np.concatenate(parts, -1, dtype=np.float32) for parts in (past, future))
    return Windows(before, after, centre, scale)
