"""Forecasters, all from the same cutoffs in a table's past."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from eval.results import Detail, Result
from eval.scoring import binary
from rnnkit import Chart, Line, Message, sentences
from timeseries import BANDS, MEDIAN, Cutoffs, forecast_chart

_PLOTS, _WORST = 3, 10
_STEPS_AHEAD = Message("Steps ahead")


def score_forecasts(
    title: str,
    method: str,
    quantiles: Mapping[str, np.ndarray],
    cutoffs: Cutoffs,
    seed: int,
    peers: Mapping[str, np.ndarray] | None = None,
) -> Result:
    """`quantiles` are each model's (forecasts, steps, 5); `peers` are further point forecasts."""
    comparison, actual = cutoffs.compare(quantiles, seed, peers), cutoffs.actual
    sizes = Message(
        "{count:,} forecasts of {series:,} series, {horizon} steps ahead.",
        count=len(actual),
        series=len(np.unique(cutoffs.series)),
        horizon=cutoffs.horizon,
    )
    result = Result.of(title, sentences(method, sizes), comparison)

    baselines = {**(peers or {}), **cutoffs.baselines}
    points = {name: forecast[..., MEDIAN] for name, forecast in quantiles.items()} | baselines
    errors = {name: cutoffs.errors(point)[comparison.metric] for name, point in points.items()}
    errors = {name: np.where(np.isfinite(error), error, np.nan) for name, error in errors.items()}
    if cutoffs.panel.is_yes_no:
        known = np.isfinite(actual)
        outcomes = {name: (points[name][known], actual[known]) for name in quantiles}
        result.charts = [binary.calibration_chart(outcomes)]
    else:
        result.charts = [_latest(cutoffs, quantiles, s) for s in np.unique(cutoffs.series)[:_PLOTS]]
    if cutoffs.horizon > 1:
        steps = np.arange(cutoffs.horizon) + 1
        lines = [Line.of(name, steps, pd.DataFrame(error).mean()) for name, error in errors.items()]
        by_step = Chart(Message("Error by step ahead"), _STEPS_AHEAD, Message("Error"), lines, True)
        result.charts.append(by_step)
    result.details = [_worst(name, cutoffs, points[name], errors[name]) for name in quantiles]
    result.predictions = lambda: _predictions(cutoffs, quantiles, baselines)
    return result


def _latest(cutoffs: Cutoffs, quantiles: Mapping[str, np.ndarray], series: int) -> Chart:
    last = np.flatnonzero(cutoffs.series == series)[-1:]
    one = cutoffs.take(last)
    frames = {name: one.frame(forecast[last]) for name, forecast in quantiles.items()}
    return forecast_chart(cutoffs.panel, series, one.rows[0], frames)


def _worst(name: str, cutoffs: Cutoffs, points: np.ndarray, errors: np.ndarray) -> Detail:
    """The largest miss of each forecast, for the forecasts where that is largest."""
    errors, panel = np.nan_to_num(errors, nan=-1), cutoffs.panel
    worst = np.argsort(-errors.max(axis=1), kind="stable")[:_WORST]
    series, step = cutoffs.series[worst], errors[worst].argmax(axis=1)
    dates = panel.calendar.dates(panel.stamps(series, (cutoffs.rows[worst] + step)[:, None]))
    columns = [
        map(str, panel.names[series]),
        pd.Series(dates[:, 0]).astype(str),
        map(str, step + 1),
        *([f"{x:,.6g}" for x in values[worst, step]] for values in (cutoffs.actual, points)),
    ]
    header = [
        Message("Series"),
        Message("Date"),
        _STEPS_AHEAD,
        Message("Actual"),
        Message("Forecast"),
    ]
    title = Message("Worst mistakes of {model}", model=name)
    return Detail(title, header, list(map(list, zip(*columns, strict=True))))


def _predictions(
    cutoffs: Cutoffs, quantiles: Mapping[str, np.ndarray], baselines: Mapping[str, np.ndarray]
) -> Iterator[pd.DataFrame]:
    frames = {name: cutoffs.frame(forecast) for name, forecast in quantiles.items()}
    table = next(iter(frames.values()))[["unique_id", "cutoff", "ds", "y"]].assign(
        **{f"{name} {band}": f[band] for name, f in frames.items() for band in BANDS if band in f},
        **{name: forecast.ravel() for name, forecast in baselines.items()},
    )
    for start in range(0, len(table), 50_000):
        yield table.iloc[start : start + 50_000].dropna(subset="y")
