"""Scores, their bootstrap intervals, and the one verdict on whether a model beats a baseline."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import Literal

import numpy as np

from rnnkit.io.write import markdown_table
from rnnkit.messages import Message

Mood = Literal["good", "unsure", "bad"]
Intervals = dict[str, dict[str, tuple[float, float]]]  # by system, then by metric
Draws = dict[str, np.ndarray]  # by metric: the score itself, then that of each resample

OUT_OF_100 = frozenset(
    "accuracy precision recall f1 auc spearman calibration_error top_1 top_5 right_and_answered "
    "out_of_scope_refused coverage_80 coverage_95".split()
)
LOWER_IS_BETTER = frozenset(
    "calibration_error brier mae mase mse rmse smape bits_per_character nats_per_character".split()
)
_LABELS: dict[str, str] = {
    "accuracy": Message("Accuracy"),
    "precision": Message("Precision"),
    "recall": Message("Recall"),
    "spearman": Message("Spearman"),
    "calibration_error": Message("Calibration error"),
    "top_1": Message("Top 1"),
    "top_5": Message("Top 5"),
    "right_and_answered": Message("Right and answered"),
    "out_of_scope_refused": Message("Out of scope refused"),
    "bits_per_character": Message("Bits per character"),
    "nats_per_character": Message("Nats per character"),
    "percent_below_ngram": Message("Percent below n-gram"),
    "percent_copied": Message("Percent copied"),
    "brier": Message("Brier"),
    "coverage_80": Message("Coverage 80"),
    "coverage_95": Message("Coverage 95"),
    "smape": "sMAPE",
} | {name: name.upper() for name in ("auc", "f1", "mae", "mase", "mse", "rmse")}
_UNITS = {"gb": "GB", "mb": "MB", "Api": "API"}

_RESAMPLES, _MAX_BLOCKS = 1000, 1000
_MIN_ROWS = 8  # for a verdict
_LARGE_LEAD = 0.15  # of the other's score; "no better" would misdescribe it


def metric_label(metric: str) -> str:
    words = metric.capitalize().split("_")
    return _LABELS.get(metric) or " ".join(_UNITS.get(word, word) for word in words)


def format_score(value: float, metric: str) -> str:
    """With as many decimals as suit its size. A table and a verdict both quote scores this way."""
    if isinstance(value, int):
        return f"{value:,}"
    size = abs(value)
    if 0 < size < 0.01 and metric not in OUT_OF_100:
        return f"{value:.3g}"
    places = 0 if size > 1000 else 1 if size > 20 or metric in OUT_OF_100 else 2 if size > 10 else 3
    return f"{value:,.{places}f}"


def score_cells(scores: Mapping[str, Mapping[str, float]]) -> list[list[str]]:
    """A header, and a row for each system. `scores` are by system, then by metric."""
    metrics = list(dict.fromkeys(metric for row in scores.values() for metric in row))

    def cell(value: float | None, metric: str) -> str:
        return "" if value is None or math.isnan(value) else format_score(value, metric)

    rows = [[system, *(cell(row.get(m), m) for m in metrics)] for system, row in scores.items()]
    return [["", *map(metric_label, metrics)], *rows]


def format_scores(scores: Mapping[str, Mapping[str, float]]) -> str:
    header, *rows = score_cells(scores)
    return markdown_table(header, rows)


def ratio(numerator: np.ndarray, denominator: np.ndarray, undefined: float = 0.0) -> np.ndarray:
    result = np.full(np.shape(numerator), undefined)
    return np.divide(numerator, denominator, out=result, where=denominator != 0)


class Bootstrap:
    """A cluster bootstrap: it resamples whole units, such as pairs or series.

    `units` gives each row's. Every statistic is an array of its value on the data and then on each
    resample, and all systems share the resamples, so their differences are paired. Where units
    overlap, `independent` is their effective sample size.

    Past 1,000 units, they are dealt at random into 1,000 blocks. The spread is the same, and the
    cost is then one pass over the rows, not one for each resample.
    """

    def __init__(
        self,
        units: np.ndarray,
        seed: int = 0,
        independent: float = math.inf,
        resamples: int = _RESAMPLES,
    ) -> None:
        rng, units = np.random.default_rng(seed), np.unique(units, return_inverse=True)[1]
        self.units = int(units.max()) + 1
        self.independent = min(independent, self.units)
        self.enough_data = len(units) >= _MIN_ROWS and self.independent >= 2
        blocks = min(self.units, _MAX_BLOCKS)
        self._block = (rng.permutation(self.units) % blocks)[units]
        # Counting the draws is six times as fast as `rng.multinomial`.
        drawn = rng.integers(blocks, size=(resamples, blocks)) + blocks * np.c_[:resamples]
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        self._counts = np.vstack([np.ones(blocks), counts])

    @classmethod
    def without_resamples(cls, rows: int) -> Bootstrap:
        """For statistics of the data alone."""
        return cls(np.zeros(rows, int), resamples=0)

    def total(self, values: np.ndarray) -> np.ndarray:
        sums = np.bincount(self._block, values, self._counts.shape[1])
        # Not `@`: BLAS's threads would go on spinning, and slow PyTorch's next call by a fifth.
        return np.einsum("rb,b->r", self._counts, sums)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Of (rows, ...) `values`, leaving out those that are not finite."""
        values = values.reshape(len(values), -1)
        finite = np.isfinite(values)
        sums = np.where(finite, values, 0).sum(1)
        return ratio(self.total(sums), self.total(finite.sum(1)), np.nan)

    def histogram(self, bins: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The totals of `values` in each bin."""
        blocks, count = self._counts.shape[1], int(bins.max()) + 1
        sums = np.bincount(self._block * count + bins, values, blocks * count)
        return self._counts @ sums.reshape(blocks, count)

    def interval(self, draws: np.ndarray) -> tuple[float, float]:
        """The 95% percentile interval, widened to Student's t at the effective sample size."""
        from scipy.special import ndtri, stdtrit

        finite, n = draws[1:][np.isfinite(draws[1:])], max(self.independent, 2)
        ends = np.quantile(finite if len(finite) else draws[:1], [0.025, 0.975])
        # Overlapping units tell half as much again about the spread as about the mean.
        degrees_of_freedom = min(1.5 * (n - 1), max(self.units - 1, 1))
        widening = (
            stdtrit(degrees_of_freedom, 0.975) / ndtri(0.975) * math.sqrt(self.units / (n - 1))
        )
        low, high = draws[0] + widening * (ends - draws[0])
        return float(low), float(high)


@dataclass(frozen=True)
class Verdict:
    text: str
    mood: Mood


@dataclass(frozen=True)
class Comparison:
    """Models and baselines, all scored on the same resamples."""

    scored: Mapping[str, Draws]  # by system; one may be neither a model nor a baseline
    models: list[str]
    baselines: list[str]
    metric: str  # that the verdicts go by
    bootstrap: Bootstrap
    phrases: Mapping[str, str] = field(default_factory=dict)  # that name systems in a sentence

    def scores(self) -> dict[str, dict[str, float]]:
        return {
            system: {metric: float(d[0]) for metric, d in draws.items() if np.isfinite(d[0])}
            for system, draws in self.scored.items()
        }

    def intervals(self) -> Intervals:
        def interval(system: str, metric: str) -> tuple[float, float]:
            low, high = self.bootstrap.interval(draws := self.scored[system][metric])
            floor = 0.0 if np.nanmin(draws) >= 0 and metric != "spearman" else -math.inf
            return max(low, floor), min(high, 100.0 if metric in OUT_OF_100 else math.inf)

        return {s: {m: interval(s, m) for m in row} for s, row in self.scores().items()}

    def gains(self) -> Intervals:
        """Of each model over the best baseline, for each metric that a baseline has."""
        scores = self.scores()
        return {
            model: {
                metric: self._gain(model, best, metric)
                for metric in scores[model]
                for best in self._ranked(self.baselines, metric)[:1]
            }
            for model in self.models
            if self.bootstrap.enough_data
        }

    def verdicts(self) -> list[Verdict]:
        """Each model against the best baseline, and then the best two models against each other."""
        models = self._ranked(self.models, self.metric)
        best = self._ranked(self.baselines, self.metric)[:1]
        pairs = [*product(models, best), *pairwise(models[:2])]
        return [self._verdict(model, other) for model, other in pairs]

    def _ranked(self, systems: Iterable[str], metric: str) -> list[str]:
        """Those that have a score for `metric`, best first."""
        scores = {s: self.scored[s][metric][0] for s in systems if metric in self.scored[s]}
        having = [system for system, score in scores.items() if np.isfinite(score)]
        return sorted(having, key=scores.__getitem__, reverse=metric not in LOWER_IS_BETTER)

    def _gain(self, model: str, other: str, metric: str) -> tuple[float, float]:
        difference = self.scored[model][metric] - self.scored[other][metric]
        return self.bootstrap.interval(0 - difference if metric in LOWER_IS_BETTER else difference)

    def _verdict(self, model: str, other: str) -> Verdict:
        """A model wins, or is worse, only if the interval of its gain leaves out zero."""
        metric, (low, high) = self.metric, self._gain(model, other, self.metric)
        first, second = self.scored[model][metric][0], self.scored[other][metric][0]
        scores = Message(
            "{metric} {first} against {second}",
            metric=metric_label(metric),
            first=format_score(first, metric),
            second=format_score(second, metric),
        )
        names = {"model": self.phrases.get(model, model), "other": self.phrases.get(other, other)}
        facts = names | {"scores": scores}
        if not self.bootstrap.enough_data:
            text = Message(
                "{model} has too little data to compare with {other}: {scores}.", **facts
            )
            return Verdict(text, "unsure")
        facts["scores"] = Message(
            "{scores} (95% interval of the gain: {low} to {high})",
            scores=scores,
            low=format_score(low, metric),
            high=format_score(high, metric),
        )
        if low > 0:
            return Verdict(Message("{model} beats {other}: {scores}.", **facts), "good")
        if high < 0:
            return Verdict(Message("{model} is worse than {other}: {scores}.", **facts), "bad")
        lead = second - first if metric in LOWER_IS_BETTER else first - second
        if lead > _LARGE_LEAD * abs(second):
            text = Message("{model} leads {other}, but that may be chance: {scores}.", **facts)
        elif -lead > _LARGE_LEAD * abs(second):
            text = Message(
                "{model} did worse than {other}, but that may be chance: {scores}.", **facts
            )
        else:
            text = Message("{model} is no better than {other} on this data: {scores}.", **facts)
        return Verdict(text, "unsure")
