"""Forecast errors, and the baselines that every forecast is compared with."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from rnnkit.messages import Message
from timeseries.panel import Panel
from timeseries.settings import MEDIAN

_LAST, _SEASONAL = Message("Last value"), Message("Seasonal naive")
_BASE_RATE, _ZERO = Message("Base rate"), Message("Zero")
PHRASES: dict[str, str] = {  # that name the baselines in a sentence
    _LAST: Message("the last value"),
    _SEASONAL: Message("the seasonal naive forecast"),
    _BASE_RATE: Message("the base rate"),
    _ZERO: Message("a forecast of zero"),
}


def error_terms(
    yes_no: bool,
    forecast: np.ndarray,
    actual: np.ndarray,
    scale: np.ndarray,
    quantiles: np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    """Each score's (forecasts, steps) terms, NaN where a value is missing.

    sMAPE runs from 0 to 200, and coverage is the percentage of values inside a range. Adding
    `0 * actual` carries the NaNs over to the result of a comparison.
    """
    error, size = np.abs(forecast - actual), np.abs(forecast) + np.abs(actual)
    if yes_no:
        return {"brier": error**2, "accuracy": 100 * ((forecast >= 0.5) == actual) + 0 * actual}
    with np.errstate(divide="ignore", invalid="ignore"):
        smape = 200 * np.where(size == 0, 0, error / size)
        by_metric = {"mae": error, "rmse": error**2, "smape": smape, "mase": error / scale[:, None]}
    if quantiles is not None:
        lo_95, lo_80, _, hi_80, hi_95 = np.moveaxis(quantiles, -1, 0)
        for name, lo, hi in (("coverage_80", lo_80, hi_80), ("coverage_95", lo_95, hi_95)):
            by_metric[name] = 100 * ((lo <= actual) & (actual <= hi)) + 0 * actual
    return by_metric


def averaged(by_metric: dict[str, np.ndarray], mean: Callable[[Any], Any]) -> dict[str, Any]:
    """The scores, from their `error_terms`."""
    return {
        name: mean(values) ** (0.5 if name == "rmse" else 1) for name, values in by_metric.items()
    }


def naive_scale(panel: Panel, series: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """MASE's divisor: the mean change over one season, before `rows`."""
    y, lag = panel.target_values, panel.periods[0]
    seasonal, one_step = (
        _mean_so_far(panel, np.abs(y - np.roll(y, k, axis=1)), series, rows, k) for k in (lag, 1)
    )
    return np.where(np.isnan(seasonal), one_step, seasonal)


def base_rate(panel: Panel, series: np.ndarray, rows: np.ndarray, horizon: int) -> np.ndarray:
    """For yes/no: the share of yes so far, which is never quite 0 or 1."""
    seen = rows - panel.series_starts[series]
    share = np.nan_to_num(_mean_so_far(panel, panel.target_values, series, rows), nan=0.5)
    return np.tile(((share * seen + 0.5) / (seen + 1))[:, None, None], (1, horizon, 5))


def last_value(panel: Panel, series: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The naive forecast: the newest value before `rows`, or NaN."""
    y = panel.target_values.ravel()
    newest = np.maximum.accumulate(np.where(np.isfinite(y), np.arange(len(y)), 0))
    newest = newest[panel.flat(series, rows - 1)]
    return np.where(newest >= panel.flat(series, panel.series_starts[series]), y[newest], np.nan)


def baselines(
    panel: Panel, series: np.ndarray, rows: np.ndarray, horizon: int
) -> dict[str, np.ndarray]:
    """Those that suit the table, each as (series, horizon)."""
    y = panel.target_values
    last = np.tile(last_value(panel, series, rows)[:, None], horizon)
    if panel.is_yes_no:
        return {_LAST: last, _BASE_RATE: base_rate(panel, series, rows, horizon)[..., MEDIAN]}
    forecasts: dict[str, np.ndarray] = {_LAST: last}
    if (period := panel.periods[0]) > 1:
        seasonal = panel.window(series, rows, np.arange(horizon) % period - period)
        forecasts[_SEASONAL] = np.where(np.isnan(seasonal), last, seasonal)
    if (y == 0).sum() > 0.3 * np.isfinite(y).sum():
        forecasts[_ZERO] = np.zeros_like(last)  # hard to beat where most steps are zero
    return forecasts


def _mean_so_far(
    panel: Panel, values: np.ndarray, series: np.ndarray, rows: np.ndarray, skip: int = 0
) -> np.ndarray:
    """The mean of (targets, rows) `values` from `skip` after each series' start up to `rows`."""
    first = panel.flat(series, np.minimum(panel.series_starts[series] + skip, rows))
    # Each stretch is summed by itself: a running sum would lose a small series after a large one.
    bounds = np.stack([first, panel.flat(series, rows)], 1).ravel()
    total, count = (
        np.add.reduceat(np.append(x, 0), bounds)[::2]
        for x in (np.nan_to_num(values), 1.0 * np.isfinite(values))
    )
    return np.where((bounds[1::2] > first) & (count > 0), total / np.maximum(count, 1), np.nan)
