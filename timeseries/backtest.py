"""Rolling-origin evaluation: forecast from points in a table's past, beside the baselines."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rnnkit import limits
from rnnkit.errors import InputError
from rnnkit.messages import Message, sentences
from rnnkit.stats import Bootstrap, Comparison, Mood, format_scores
from timeseries import metrics
from timeseries.panel import Panel
from timeseries.settings import MEDIAN

_MAX_CUTS, _FORECASTS = 30, 3000  # without `cuts`: up to 30, for about 3,000 forecasts in all
_MIN_HISTORY = 3
_MAX_PERIODS = 60  # of time, that the bootstrap resamples
_MODEL = Message("Model")


@dataclass(frozen=True)
class Cutoffs:
    """Forecast `i` is of `series[i]` from `rows[i]` on; `actual[i]` is what then happened."""

    panel: Panel
    series: np.ndarray
    rows: np.ndarray
    actual: np.ndarray

    @classmethod
    def in_past(cls, panel: Panel, horizon: int, cuts: int | None, after: int | None) -> Cutoffs:
        """Cutoffs that step back from the end, through the later half of each series.

        `after` is the stamp of the last row that the model has learned from, if it has.
        """
        if cuts and 5 * cuts * horizon * len(panel.block) > limits.current().cells:
            raise InputError("{cuts:,} cuts are too many to hold in memory.", cuts=cuts)
        cuts = cuts or int(np.clip(_FORECASTS // len(panel.block), 1, _MAX_CUTS))
        starts, ends = panel.series_starts, panel.series_ends
        earliest = starts + np.maximum((ends - starts) // 2, _MIN_HISTORY)
        if after is not None:
            unseen = panel.calendar.steps(np.array([after]), panel.last[panel.block])
            earliest = np.maximum(earliest, ends - unseen)
        latest = np.maximum(ends - horizon, earliest)
        spacing = np.maximum(-((earliest - latest) // max(cuts - 1, 1)), 1)
        spacing = np.minimum(spacing, horizon) if cuts < 10 else spacing
        if (period := panel.periods[0]) > 1:  # so that the cuts fall on every phase of the season
            spacing = spacing - ((spacing % period == 0) & (spacing > horizon))
        rows = latest[:, None] - spacing[:, None] * np.arange(cuts)[::-1]
        inside = (rows >= earliest[:, None]) & (rows < ends[:, None])
        series, rows = np.nonzero(inside)[0], rows[inside]

        actual = panel.window(series, rows, np.arange(horizon))
        last = metrics.last_value(panel, series, rows)[:, None]
        if not (usable := np.isfinite(actual + last).any(axis=1)).any():
            if after is None:
                raise InputError("There is nothing to backtest on: the series are too short.")
            raise InputError("There is nothing to backtest on: the model has seen all its dates.")
        return cls(panel, series[usable], rows[usable], actual[usable])

    @property
    def horizon(self) -> int:
        return self.actual.shape[1]

    def take(self, forecasts: np.ndarray) -> Cutoffs:
        return Cutoffs(self.panel, *(x[forecasts] for x in (self.series, self.rows, self.actual)))

    @cached_property
    def baselines(self) -> dict[str, np.ndarray]:
        return metrics.baselines(self.panel, self.series, self.rows, self.horizon)

    @cached_property
    def scale(self) -> np.ndarray:
        return metrics.naive_scale(self.panel, self.series, self.rows)

    def frame(self, quantiles: np.ndarray) -> pd.DataFrame:
        """As `forecast` gives them, with the `cutoff` and the actual `y`."""
        panel = self.panel
        stamps = panel.stamps(self.series, self.rows[:, None] + np.arange(-1, self.horizon))
        frame = panel.forecast_frame(self.series, stamps[:, 1:], quantiles)
        frame.insert(1, "cutoff", panel.calendar.dates(stamps[:, 0]).repeat(self.horizon))
        return frame.assign(y=self.actual.ravel())

    def errors(
        self, points: np.ndarray, quantiles: np.ndarray | None = None
    ) -> dict[str, np.ndarray]:
        """Each metric's (forecasts, steps) terms."""
        return metrics.error_terms(self.panel.is_yes_no, points, self.actual, self.scale, quantiles)

    def compare(
        self,
        quantiles: Mapping[str, np.ndarray],
        seed: int = 0,
        peers: Mapping[str, np.ndarray] | None = None,
    ) -> Comparison:
        """Score each model's (forecasts, steps, 5) beside the baselines and `peers`' medians."""
        baselines, bootstrap = {**(peers or {}), **self.baselines}, self._bootstrap(seed)
        points = {name: q[..., MEDIAN] for name, q in quantiles.items()} | baselines
        scored = {
            name: metrics.averaged(self.errors(point, quantiles.get(name)), bootstrap.mean)
            for name, point in points.items()
        }
        scalable = (self.scale > 0).mean() > 0.9
        metric = "brier" if self.panel.is_yes_no else "mase" if scalable else "mae"
        phrases: dict[str, str] = {_MODEL: Message("The model"), **metrics.PHRASES}
        return Comparison(scored, [*quantiles], [*baselines], metric, bootstrap, phrases)

    def _bootstrap(self, seed: int) -> Bootstrap:
        """Resample whole series or periods of time, whichever has more that are independent.

        Forecasts that overlap share their errors, so time has one independent period a horizon.
        """
        age = self.panel.series_ends[self.series] - self.rows
        span = int(np.ptp(age))
        independent = min(1 + span / self.horizon, len(np.unique(age)), _MAX_PERIODS)
        if len(np.unique(self.series)) > independent:
            return Bootstrap(self.series, seed)
        return Bootstrap((age - age.min()) * _MAX_PERIODS // (span + 1), seed, independent)


@dataclass(frozen=True)
class Backtest:
    scores: pd.DataFrame  # a row for the model, and one for each baseline
    beats_baselines: bool
    verdict: str
    mood: Mood
    forecasts: pd.DataFrame  # as `forecast` gives them, with `cutoff` and the actual `y`
    repairs: list[str]
    failed: dict[str, str]

    @classmethod
    def of(cls, cutoffs: Cutoffs, quantiles: np.ndarray, caveat: str) -> Backtest:
        comparison, panel = cutoffs.compare({_MODEL: quantiles}), cutoffs.panel
        (verdict,), scores = comparison.verdicts(), comparison.scores()
        extent = Message("That is over {count:,} past forecast(s).", count=len(quantiles))
        coverage = not panel.is_yes_no and Message(
            "Its 80% range held {inner:.1f}% of the values, and its 95% range {outer:.1f}%.",
            inner=scores[_MODEL].get("coverage_80", np.nan),
            outer=scores[_MODEL].get("coverage_95", np.nan),
        )
        return cls(
            pd.DataFrame(scores).T,
            verdict.mood == "good",
            sentences(verdict.text, extent, coverage or "", caveat),
            verdict.mood,
            cutoffs.frame(quantiles).dropna(subset="y").reset_index(drop=True),
            panel.repairs,
            panel.failed,
        )

    def __str__(self) -> str:
        return f"{format_scores(self.scores.to_dict('index'))}\n{self.verdict}"
