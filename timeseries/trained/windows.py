"""What a trained network reads. Windows are gathered a batch at a time, never stored."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rnnkit.settings import Cell
from timeseries.calendar import STAMP
from timeseries.panel import Panel
from timeseries.settings import MAX_HORIZON

CLOCK = 8


@dataclass(frozen=True)
class ModelConfig:
    """Everything about a trained forecaster but its weights."""

    cell: Cell
    horizon: int
    segment: int  # rows that the recurrent layer reads in one step
    segments: int
    calendar: str
    periods: list[int]
    targets: list[str]
    past: list[str]
    known: list[str]
    yes_no: bool
    means: list[float]  # of the training rows of the targets, past inputs and known inputs
    spreads: list[float]
    floors: list[float]  # the least that a window of each target is divided by
    trained_until: int  # the stamp of the last row that was trained on
    validated_until: int

    def __post_init__(self) -> None:
        names, numbers = self.targets + self.inputs, (self.means, self.spreads)
        counts = [self.horizon, self.segment, self.segments, *self.periods]
        if not (
            type(names) is list
            and all(type(name) is str for name in (*names, self.calendar))
            and all(type(n) is int for n in (*counts, self.trained_until, self.validated_until))
            and min(counts) > 0
            and max(self.horizon, self.lookback) <= 2 * MAX_HORIZON
            and (len(self.periods), len(self.floors)) == (2, len(self.targets))
            and np.isfinite(numbers).all()
            and np.shape(numbers) == (2, len(names))
            and all(value > 0 for value in (*self.spreads, *self.floors))
        ):
            raise ValueError("its design is not valid")

    @property
    def lookback(self) -> int:
        return self.segment * self.segments

    @property
    def inputs(self) -> list[str]:
        return self.past + self.known


class Windows(NamedTuple):
    past: np.ndarray  # (batch, lookback, 3 + 2 * inputs)
    future: np.ndarray  # (batch, horizon, 2 + CLOCK + known)
    centre: np.ndarray  # (batch, 1): the last value
    scale: np.ndarray


def _held(x: np.ndarray) -> np.ndarray:
    """Gaps along axis 1 take the value before them; those at the start take the first value."""
    seen = np.isfinite(x)
    if seen.all():
        return x
    at = np.arange(x.shape[1]).reshape(1, -1, *[1] * (x.ndim - 2))
    source = np.maximum.accumulate(np.where(seen, at, seen.argmax(axis=1)[:, None]), axis=1)
    return np.take_along_axis(x, source, 1)


def _clock(panel: Panel, series: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The time of day, week and year, and the place in the season, each as a sine and a cosine."""
    stamps, calendar = panel.stamps(series, rows), panel.calendar
    turns = np.zeros((*rows.shape, 4))
    if calendar.unit == "time":
        turns[..., :3] = stamps[..., None] / 86_400_000 / [1, 7, 365.2425]
        turns[..., 3] = 2 * turns[..., 0 if calendar.step < 86_400_000 else 1]
    elif calendar.unit != "count":
        turns[:] = stamps.astype(STAMP).astype("datetime64[M]").astype(int)[..., None] / [
            12,
            6,
            4,
            3,
        ]
    else:
        turns[:] = (
            stamps[..., None] / calendar.step / [*panel.periods, *np.divide(panel.periods, 2)]
        )
    angles = (2 * np.pi * (turns % 1)).astype(np.float32)
    return np.concatenate([np.sin(angles), np.cos(angles)], -1)


def gather(design: ModelConfig, panel: Panel, series: np.ndarray, rows: np.ndarray) -> Windows:
    """Windows that end just before `rows`. Past that, only known inputs and the clock are read."""
    back, ahead = np.arange(-design.lookback, 0), np.arange(design.horizon)
    means, spreads = np.array(design.means, np.float32), np.array(design.spreads, np.float32)
    own = panel.target[series, None]
    raw = panel.window(series, rows, back)
    y = _held(raw)
    y = np.where(np.isnan(y), means[own], y)
    centre = y[:, -1:]
    scale = (
        np.abs(y - y.mean(axis=1, keepdims=True)).mean(axis=1, keepdims=True)
        + np.array(design.floors)[own]
    )
    relative = ((y - centre) / scale).clip(-12, 12)
    past = [
        relative[..., None],
        ((y - means[own]) / spreads[own])[..., None].clip(-5, 5),
        np.isnan(raw)[..., None],
    ]

    # The same phase of the last season, and its mean over all the seasons in the window.
    period = design.periods[0] if design.periods[0] <= design.lookback else 1
    seasons = relative[:, design.lookback % period :].reshape(len(y), -1, period)
    lags = np.stack([seasons[:, -1], seasons.mean(axis=1) - seasons.mean(axis=(1, 2))[:, None]], -1)
    future = [lags[:, ahead % period], _clock(panel, series, rows[:, None] + ahead)]
    if design.inputs:
        at = np.array([panel.columns.index(name) for name in design.inputs])
        mean, spread, known = (
            means[len(design.targets) :],
            spreads[len(design.targets) :],
            len(design.past),
        )
        x = np.nan_to_num((_held(panel.window(series, rows, back, at)) - mean) / spread).clip(-5, 5)
        past += [x, x - x[:, -1:]]
        later = (panel.window(series, rows, ahead, at[known:]) - mean[known:]) / spread[known:]
        future.append(np.nan_to_num(later).clip(-10, 10))
    before, after = (np.concatenate(parts, -1, dtype=np.float32) for parts in (past, future))
    return Windows(before, after, centre, scale)
