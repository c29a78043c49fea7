"""Forecast from several points in a table's own past, and say whether that beat the baselines."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from rnnkit import limits
from rnnkit.errors import InputError
from rnnkit.io.write import markdown_table
from timeseries import metrics
from timeseries.panel import Panel, as_frame
from timeseries.settings import MEDIAN

_MOST_CUTS, _FORECASTS = 30, 3000
_LEAST_HISTORY = 3
_LEAST_GAIN = 0.05


@dataclass(frozen=True)
class Backtest:
    scores: pd.DataFrame  # a row for the model, and one for each baseline
    beats_baselines: bool
    verdict: str
    forecasts: pd.DataFrame  # as `forecast` gives them, with `cutoff` and the actual `y`
    repairs: list[str]
    failed: dict[str, str]

    def __str__(self) -> str:
        rows = [
            [
                str(name),
                *(
                    ""
                    if np.isnan(x)
                    else f"{x:,.{0 if abs(x) > 999 else 1 if abs(x) > 20 else 3}f}"
                    for x in row
                ),
            ]
            for name, row in self.scores.iterrows()
        ]
        return f"{markdown_table(['', *self.scores.columns], rows)}\n{self.verdict}"


def _origins(
    panel: Panel, horizon: int, cuts: int | None, after: int | None
) -> tuple[np.ndarray, np.ndarray, float]:
    """Series, rows, and the share of a forecast that does not overlap the next.

    Cuts step back from the end, through the later half of a series and no further than `after`.
    """
    if cuts is not None and not 1 <= cuts <= limits.current().cells // (
        5 * horizon * len(panel.block)
    ):
        raise InputError(f"{cuts} cuts are too few, or too many to hold in memory.")
    cuts = cuts or int(np.clip(_FORECASTS // len(panel.block), 1, _MOST_CUTS))
    starts, ends = panel.offsets[panel.block], panel.ends[panel.block]
    earliest = starts + np.maximum((ends - starts) // 2, _LEAST_HISTORY)
    if after is not None:
        earliest = np.maximum(
            earliest, ends - panel.calendar.steps(np.array([after]), panel.last[panel.block])
        )
    latest = np.maximum(ends - horizon, earliest)
    stride = np.maximum(-((earliest - latest) // max(cuts - 1, 1)), 1)
    stride = np.minimum(stride, horizon) if cuts < 10 else stride
    if (period := panel.periods[0]) > 1:  # so that the cuts fall on every phase of the season
        stride = stride - ((stride % period == 0) & (stride > horizon))
    rows = latest[:, None] - stride[:, None] * np.arange(cuts)[::-1]
    usable = (rows >= earliest[:, None]) & (rows < ends[:, None])
    return np.nonzero(usable)[0], rows[usable], float(np.minimum(stride / horizon, 1).mean())


def past_trials(
    panel: Panel, horizon: int, cuts: int | None, after: int | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Series and rows to forecast from, what then happened, and the share that does not overlap.

    `after` is the stamp of the last row that the model has learned from, if it has.
    """
    series, rows, fresh = _origins(panel, horizon, cuts, after)
    actual = panel.window(series, rows, np.arange(horizon))
    last = metrics.baselines(panel, series, rows, 1)["Last value"] if len(rows) else actual
    if not (usable := np.isfinite(actual + last).any(axis=1)).any():
        if after is None:
            raise InputError("There is nothing to backtest on: the series are too short.")
        raise InputError("There is nothing to backtest on: the model was trained on all its dates.")
    return series[usable], rows[usable], actual[usable], fresh


def backtest(
    predict: Callable[[np.ndarray, np.ndarray, int], np.ndarray],
    panel: Panel,
    horizon: int,
    cuts: int | None,
    after: int | None,
    caveat: str = "",
) -> Backtest:
    series, rows, actual, fresh = past_trials(panel, horizon, cuts, after)
    quantiles, scale = predict(series, rows, horizon), metrics.naive_scale(panel, series, rows)
    points = {"Model": quantiles[..., MEDIAN]} | metrics.baselines(panel, series, rows, horizon)
    table = {
        name: metrics.averaged(
            metrics.terms(
                panel.is_yes_no, own, actual, scale, quantiles if name == "Model" else None
            )
        )
        for name, own in points.items()
    }

    # Each series counts alike, whatever its size.
    errors = {
        name: np.nanmean(np.abs(own - actual) ** (1 + panel.is_yes_no), axis=1)
        for name, own in points.items()
    }
    size = np.bincount(series, sum(errors.values()))[series] / np.bincount(series)[series]
    errors = {name: own / np.maximum(size, 1e-300) for name, own in errors.items()}
    firsts = len(np.unique(series))
    independent = firsts + fresh * (len(series) - firsts)
    beats, verdict = _judge(errors.pop("Model"), errors, independent)
    if "coverage_80" in (own := table["Model"]):
        verdict += (
            f" Its 80% range held {own['coverage_80']:.0f}% of the values, and its 95% range "
            f"{own['coverage_95']:.0f}%."
        )

    frame = as_frame(
        panel, series, panel.stamps(series, rows[:, None] + np.arange(horizon)), quantiles
    )
    frame.insert(
        1, "cutoff", panel.calendar.shown(panel.stamps(series, rows[:, None] - 1)).repeat(horizon)
    )
    frame = frame.assign(y=actual.ravel()).dropna(subset="y").reset_index(drop=True)
    return Backtest(
        pd.DataFrame(table).T,
        beats,
        f"{verdict} {caveat}".strip(),
        frame,
        panel.repairs,
        panel.failed,
    )


def _judge(
    model: np.ndarray, baselines: dict[str, np.ndarray], independent: float
) -> tuple[bool, str]:
    """A win must be of some size, and pass a paired t-test against the better baseline."""
    best = min(baselines, key=lambda name: baselines[name].mean())
    gains, rival = (
        baselines[best] - model,
        f"the {best.lower()}" + " forecast" * (best in ("Seasonal naive", "Zero")),
    )
    gain = gains.mean() / max(baselines[best].mean(), 1e-300)
    confidence = 0.95 if gain > 0.25 else 0.995  # a small win is more often luck
    over = f"Over {len(model):,} past forecast(s), the model"
    sure = (
        independent >= 2
        and gains.mean()
        > stdtrit(independent - 1, confidence) * gains.std(ddof=1) / independent**0.5
    )
    if sure and gain > _LEAST_GAIN:
        return True, f"{over} beat {rival}: its error was {gain:.0%} lower."
    if gain > 0.15:
        return (
            False,
            f"{over}'s error was {gain:.0%} below that of {rival}, but that may be chance.",
        )
    if gain < -0.15 and baselines[best].any():
        return False, f"{over} was no better than {rival}: its error was {-gain:.0%} higher."
    return False, f"{over} was no better than {rival}."
