"""Forecasters, all from the same points in a table's past."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from eval.charts import Chart, Line
from eval.results import Detail, Result
from eval.scoring import binary
from eval.scoring.bootstrap import Bootstrap, compare
from timeseries import metrics
from timeseries.panel import Panel
from timeseries.settings import BANDS, MEDIAN

_MANY_SERIES, _PLOTS, _WORST = 30, 3, 10


@dataclass(frozen=True)
class Trials:
    """Forecasts of `series` from `rows` on, and the (forecasts, steps) that then happened."""

    panel: Panel
    series: np.ndarray
    rows: np.ndarray
    actual: np.ndarray

    @property
    def stamps(self) -> np.ndarray:
        return self.panel.stamps(self.series, self.rows[:, None] + np.arange(self.actual.shape[1]))

    @property
    def units(self) -> np.ndarray:
        """What counts as independent: whole series or, where those are few, stretches of time."""
        panel, block = self.panel, self.panel.block[self.series]
        if len(np.unique(block)) >= _MANY_SERIES:
            return block
        back = panel.ends[block] - 1 - self.rows
        return back // max(self.actual.shape[1], int(np.ptp(back)) // 60)


def score_forecasts(
    title: str,
    how: str,
    quantiles: Mapping[str, np.ndarray],
    trials: Trials,
    seed: int,
    rivals: Mapping[str, np.ndarray] | None = None,
) -> Result:
    """`quantiles` are each model's (forecasts, steps, 5); `rivals` are further point forecasts."""
    panel, series, rows, actual = trials.panel, trials.series, trials.rows, trials.actual
    simple = {**(rivals or {}), **metrics.baselines(panel, series, rows, actual.shape[1])}
    points = {name: own[..., MEDIAN] for name, own in quantiles.items()} | simple
    scale, bootstrap = metrics.naive_scale(panel, series, rows), Bootstrap(trials.units, seed)
    headline = "brier" if panel.is_yes_no else "mase" if (scale > 0).mean() > 0.9 else "mae"
    scored, errors = {}, {}
    for name, own in points.items():
        terms = metrics.terms(panel.is_yes_no, own, actual, scale, quantiles.get(name))
        scored[name], errors[name] = metrics.averaged(terms, bootstrap.mean), terms[headline]
    method = (
        f"{how} {len(series):,} forecasts of {len(np.unique(series)):,} series, "
        f"{actual.shape[1]} steps ahead."
    )
    result = compare(title, method.strip(), scored, [*quantiles], [*simple], headline, bootstrap)

    errors = {name: np.where(np.isfinite(own), own, np.nan) for name, own in errors.items()}
    if panel.is_yes_no:
        known = np.isfinite(actual)
        chances = {name: (points[name][known], actual[known]) for name in quantiles}
        result.charts = [binary.calibration_chart(chances)]
    else:
        result.charts = [_picture(trials, quantiles, s) for s in np.unique(series)[:_PLOTS]]
    if actual.shape[1] > 1:
        steps = np.arange(actual.shape[1]) + 1
        lines = [Line.of(name, steps, pd.DataFrame(own).mean()) for name, own in errors.items()]
        result.charts.append(Chart("Error by step ahead", "Steps ahead", "Error", lines, wide=True))
    result.details = [_worst(name, trials, points[name], errors[name]) for name in quantiles]
    result.predictions = lambda: _predictions(trials, quantiles, simple)
    return result


def _picture(trials: Trials, quantiles: Mapping[str, np.ndarray], series: int) -> Chart:
    """A series' latest forecast, with its 80% range."""
    panel, at = trials.panel, np.flatnonzero(trials.series == series)[-1:]
    horizon = trials.actual.shape[1]
    steps = np.arange(-max(3 * horizon, 24), horizon)
    values = panel.window(trials.series[at], trials.rows[at], steps)[0]
    values[-horizon:] = trials.actual[at]
    dates = panel.calendar.shown(panel.stamps(trials.series[at], trials.rows[at, None] + steps))[0]
    lines = [Line.of("Actual", dates, values, reference=True)]
    for name, own in quantiles.items():
        _, low, median, high, _ = own[at[0]].T
        lines.append(Line.of(name, dates[-horizon:], median, band=(low, high)))
    return Chart(
        f"Latest forecast of {panel.names[series]}, with its 80% range", "", "", lines, True
    )


def _worst(name: str, trials: Trials, points: np.ndarray, errors: np.ndarray) -> Detail:
    """The largest miss of each forecast, for the forecasts where that is largest."""
    errors, panel = np.nan_to_num(errors, nan=-1), trials.panel
    at = np.argsort(-errors.max(axis=1), kind="stable")[:_WORST]
    step = errors[at].argmax(axis=1)
    dates = panel.calendar.shown(panel.stamps(trials.series[at], (trials.rows[at] + step)[:, None]))
    rows = [
        [
            str(panel.names[trials.series[i]]),
            date,
            str(s + 1),
            f"{trials.actual[i, s]:,.6g}",
            f"{points[i, s]:,.6g}",
        ]
        for i, s, date in zip(at, step, pd.Series(dates[:, 0]).astype(str), strict=True)
    ]
    header = ["Series", "Date", "Steps ahead", "Actual", "Forecast"]
    return Detail(f"Worst mistakes of {name}", header, rows)


def _predictions(
    trials: Trials, quantiles: Mapping[str, np.ndarray], simple: Mapping[str, np.ndarray]
) -> Iterator[pd.DataFrame]:
    panel, horizon = trials.panel, trials.actual.shape[1]
    cutoffs = panel.calendar.shown(panel.stamps(trials.series, trials.rows[:, None] - 1))
    columns = {
        "unique_id": panel.names[trials.series].repeat(horizon),
        "cutoff": cutoffs.repeat(horizon),
        "ds": panel.calendar.shown(trials.stamps).ravel(),
        "y": trials.actual.ravel(),
    }
    for name, own in quantiles.items():
        bands = ["forecast"] if panel.is_yes_no else BANDS
        columns |= {f"{name} {band}": own[..., BANDS.index(band)].ravel() for band in bands}
    frame = pd.DataFrame(columns | {name: own.ravel() for name, own in simple.items()})
    for start in range(0, len(frame), 50_000):
        yield frame.iloc[start : start + 50_000].dropna(subset="y")
