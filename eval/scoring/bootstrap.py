"""Intervals and paired comparisons, from one set of resamples that every system shares."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from eval.metrics import LOWER_IS_BETTER, figure, label
from eval.results import Result, Verdict

Draws = dict[str, np.ndarray]  # by metric: the score itself, then that of each resample

RESAMPLES, _MOST_BLOCKS = 1000, 2000
_FEWEST_UNITS = 8  # below this, a bootstrap is too sure of itself


class Bootstrap:
    """Resamples whole units, such as pairs or series. `units` gives each row's.

    Past 2,000 units, they are dealt at random into 2,000 blocks. The spread is the same, and the
    cost is then one pass over the rows, not one for each resample.
    """

    def __init__(self, units: np.ndarray, seed: int) -> None:
        rng, units = np.random.default_rng(seed), np.unique(units, return_inverse=True)[1]
        self.units = int(units.max()) + 1
        blocks = min(self.units, _MOST_BLOCKS)
        self._block = (rng.permutation(self.units) % blocks)[units]
        drawn = rng.multinomial(blocks, np.full(blocks, 1 / blocks), RESAMPLES)
        self._times = np.vstack([np.ones(blocks), drawn])

    def total(self, values: np.ndarray) -> np.ndarray:
        return self._times @ np.bincount(self._block, values, self._times.shape[1])

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Of (rows, ...) `values`, leaving out those that are not finite."""
        values = values.reshape(len(values), -1)
        known = np.isfinite(values)
        return ratio(
            self.total(np.where(known, values, 0).sum(1)), self.total(known.sum(1)), np.nan
        )

    def histogram(self, bins: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The totals of `values` in each bin."""
        blocks, count = self._times.shape[1], int(bins.max()) + 1
        sums = np.bincount(self._block * count + bins, values, blocks * count)
        return self._times @ sums.reshape(blocks, count)


def ratio(above: np.ndarray, below: np.ndarray, undefined: float = 0.0) -> np.ndarray:
    return np.divide(above, below, out=np.full(np.shape(above), undefined), where=below != 0)


def _interval(draws: np.ndarray) -> tuple[float, float]:
    known = draws[1:][np.isfinite(draws[1:])]
    low, high = np.quantile(known if len(known) else draws[:1], [0.025, 0.975])
    return float(low), float(high)


def compare(
    title: str,
    method: str,
    scored: dict[str, Draws],
    models: Sequence[str],
    baselines: Sequence[str],
    headline: str,
    bootstrap: Bootstrap,
) -> Result:
    """Every score with its interval, and each model against the best baseline."""
    scored = {s: {m: d for m, d in own.items() if np.isfinite(d[0])} for s, own in scored.items()}
    rows = {s: {m: float(d[0]) for m, d in own.items()} for s, own in scored.items()}
    result = Result(title, method, rows, models=list(models))
    result.intervals = {s: {m: _interval(d) for m, d in own.items()} for s, own in scored.items()}

    def ranked(systems: Sequence[str], metric: str) -> list[str]:
        having = (system for system in systems if metric in rows[system])
        return sorted(having, key=lambda s: rows[s][metric], reverse=metric not in LOWER_IS_BETTER)

    for model in models if bootstrap.units >= _FEWEST_UNITS else ():
        result.gaps[model] = {
            metric: _interval(draws - scored[best][metric])
            for metric, draws in scored[model].items()
            for best in ranked(baselines, metric)[:1]
        }
    leaders = ranked(models, headline)
    duels = [(model, best) for model in leaders for best in ranked(baselines, headline)[:1]]
    for one, other in duels + list(pairwise(leaders[:2])):
        draws = scored[one][headline], scored[other][headline]
        result.verdicts.append(_verdict(one, other, headline, *draws, bootstrap.units))
    return result


def _verdict(
    one: str, other: str, metric: str, ours: np.ndarray, theirs: np.ndarray, units: int
) -> Verdict:
    gain = theirs - ours if metric in LOWER_IS_BETTER else ours - theirs
    a, b, low, high = (figure(x, metric, ours[0]) for x in (ours[0], theirs[0], *_interval(gain)))
    name, (least, most) = label(metric), _interval(gain)
    if units < _FEWEST_UNITS:
        text = f"There is too little data to compare {one} with {other}: {name} {a} against {b}."
        return Verdict(text, "unsure")
    scores = f"{name} {a} against {b} (95% interval of the gain: {low} to {high})"
    if least > 0:
        return Verdict(f"{one} beats {other}: {scores}.", "good")
    if most < 0:
        return Verdict(f"{one} is worse than {other}: {scores}.", "bad")
    return Verdict(f"{one} cannot be told apart from {other} on this data: {scores}.", "unsure")
