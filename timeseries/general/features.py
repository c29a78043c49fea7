"""Describe a series of any period and length in the fixed terms that the network reads.

Classical decomposition, done several ways at once: levels by exponential smoothing, slopes by least
squares, and seasonal profiles. The network reads the seasonally adjusted series and decides how far
to trust each. That is why one network serves every period.

In the kernels, `z` is a series (or its logarithm) with gaps filled, `seen` marks the values that
are real, and `p` is a period.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numba
import numpy as np

kernel = numba.njit(cache=True, nogil=True, error_model="numpy")  # exact arithmetic: gaps are NaN

BINS, CHANNELS = 128, 4  # the newest 64 bins are single points; older ones may be wider
LEVELS, SLOPES, PROFILES, NAIVE = 6, 5, 6, 4
_SEASON_STATS = 10  # `stats` has 8 of the series, these for each season, and 4 of the naives
STATS = 8 + 2 * _SEASON_STATS + 4
_DECAYS = (0.02, 0.5, 0.8, 1.0)  # the weight of a season against the one after it


class Features(NamedTuple):
    """Levels, slopes and profiles are in units of `noise`, and levels are counted from `centre`."""

    bins: Any  # (series, BINS, CHANNELS)
    stats: Any  # (series, STATS)
    levels: Any  # (series, LEVELS)
    slopes: Any  # (series, SLOPES)
    profiles: Any  # (series, steps, 2, PROFILES): each profile at each step ahead
    naives: Any  # (series, steps, NAIVE): naive forecasts, for when decomposition fails
    scaling: Any  # (series, 5): logged, centre, noise, the seasonal naive error, the minimum

    @property
    def season(self) -> Any:
        """The mean size of each series' first season."""
        return np.sinh(self.stats[:, 7 + _SEASON_STATS])


def describe(
    values: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    periods: np.ndarray,
    ahead: np.ndarray,
    may_log: np.ndarray,
) -> Features:
    """Series `i` is `values[starts[i]:ends[i]]`, with two periods (1 for none).

    `ahead` holds the (series, steps) to forecast, counted from 1.
    """
    n, steps = ahead.shape
    shapes = (BINS, CHANNELS), (STATS,), (LEVELS,), (SLOPES,), (steps, 2, PROFILES), (steps, NAIVE)
    arrays = [np.zeros((n, *shape), np.float32) for shape in shapes]
    features = Features._make([*arrays, np.full((n, 5), np.nan)])
    _describe(values, starts, ends, periods, ahead, may_log, *features)
    return features


@kernel
def _fit_line(sums: Any, start: int, stop: int, x: float) -> tuple[float, float]:
    """The least-squares line over a stretch, from running sums: its value at `x`, and its slope."""
    n = sums[stop, 0] - sums[start, 0]
    t = sums[stop, 1] - sums[start, 1]
    z = sums[stop, 2] - sums[start, 2]
    if n < 1:
        return 0.0, 0.0
    spread = sums[stop, 3] - sums[start, 3] - t * t / n
    slope = (sums[stop, 4] - sums[start, 4] - t * z / n) / spread if spread > 0.25 else 0.0
    return z / n + slope * (x - t / n), slope


@kernel
def _running_sums(z: Any, seen: Any) -> Any:
    """Of 1, t, z, t * t and t * z, over the values that were seen."""
    sums = np.zeros((len(z) + 1, 5))
    for t in range(len(z)):
        w = 1.0 * seen[t]
        for k, term in enumerate((w, w * t, w * z[t], w * t * t, w * t * z[t])):
            sums[t + 1, k] = sums[t, k] + term
    return sums


@kernel
def _mean_deviation(z: Any, centre: float) -> float:
    total = 0.0
    for x in z:
        total += abs(x - centre)
    return total / len(z)


@kernel
def _detrend(z: Any, seen: Any, p: int) -> Any:
    """The series less its moving average over one period."""
    n, half = len(z), p // 2
    residual, total, count = np.zeros(n), np.zeros(p), np.zeros(p)
    for second_pass in (False, True):
        for t in range(n):
            residual[t] = z[t] - total[t % p] / (count[t % p] + 1e-9)
        sums = _running_sums(residual, seen)
        for t in range(n):
            a, b = min(max(t - half, 0), n - p), min(max(t + half + 1 - p, 0), n - p)
            inside = half <= t < n - half
            # At the edges a slope is safe only once the season has been taken out.
            x = t if second_pass or inside else a + (p - 1) / 2
            trend = (_fit_line(sums, a, a + p, x)[0] + _fit_line(sums, b, b + p, x)[0]) / 2
            residual[t] = z[t] - trend
            weight = seen[t] * (1.0 if inside else 0.01)
            total[t % p] += weight * residual[t]
            count[t % p] += weight
    return residual


@kernel
def _smooth(source: Any, out: Any, radius: int) -> None:
    """A moving average round the phases, with extra weight at its middle."""
    p, window = len(source), 0.0
    for j in range(-radius - 1, radius):
        window += source[j % p]
    for j in range(p):
        window += source[(j + radius) % p] - source[(j - radius - 1) % p]
        out[j] = (window + source[j]) / (2 * radius + 2)


@kernel
def _seasons(z: Any, seen: Any, p: int, stats: Any) -> Any:
    """Seasonal profiles, (PROFILES, p) by `t % p`: one for each decay, and two smoothed ones.

    `stats` gets how well each decay foresaw the following season.
    """
    residual, profiles = _detrend(z, seen, p), np.zeros((PROFILES, p))
    for k, decay in enumerate(_DECAYS):
        weights, error, energy = np.zeros(p), 0.0, 1e-18
        for t in range(len(z)):
            if seen[t]:
                phase = t % p
                if weights[phase] > 0:
                    error += (t + 1) * abs(residual[t] - profiles[k, phase])
                    energy += (t + 1) * abs(residual[t])
                weights[phase] = decay * weights[phase] + 1
                profiles[k, phase] += (residual[t] - profiles[k, phase]) / weights[phase]
        stats[k] = np.log(error / energy + 0.01) if error > 0 else 0
        mean = profiles[k].sum() / p
        for phase in range(p):
            profiles[k, phase] -= mean
    _smooth(profiles[3], profiles[4], 1 + p // 14)
    _smooth(profiles[4], profiles[5], 1 + p // 14)
    _smooth(profiles[2], profiles[4], 1 + p // 60)
    amplitude = _mean_deviation(profiles[3], 0.0) + 1e-18
    for slot, k in ((4, 1), (5, 4), (6, 5)):
        stats[slot] = min(_mean_deviation(profiles[k], 0.0) / amplitude, 3.0)
    stats[7], stats[8] = np.log(len(z) / p), 1
    return profiles


@kernel
def _mean_change(z: Any, seen: Any, lag: int) -> float:
    """The mean absolute change over `lag`; across gaps, between one value and the next."""
    total, count, last = 0.0, 0, -1
    for t in range(len(z)):
        before = last if lag == 1 else t - lag
        if seen[t] and before >= 0 and seen[before]:
            total, count = total + abs(z[t] - z[before]), count + 1
        last = t if seen[t] else last
    return total / max(count, 1)


@kernel
def _level(z: Any, seen: Any, rate: float) -> float:
    """Exponential smoothing."""
    level = weight = 0.0
    for t in range(len(z)):
        if seen[t]:
            weight = (1 - rate) * weight + 1
            level += (z[t] - level) / weight
    return level


@kernel
def _bin(
    z: Any, sums: Any, centre: float, scale: float, unit: float, season: float, bins: Any
) -> int:
    """Each bin's adjusted mean, its change, its last raw value and whether it has any."""
    stop = len(z)
    width, newer = ((stop - 1) // 64 if stop > 180 else 1), 0.0
    for b in range(BINS - 1, -1, -1):
        begin = max(0, stop - (1 if b >= 64 else width))
        count = sums[stop, 0] - sums[begin, 0]
        if count > 0:
            mean = (sums[stop, 2] - sums[begin, 2]) / count - centre
            bins[b, 0], bins[b, 3] = np.arcsinh(mean / scale), 1
            bins[b, 2] = np.arcsinh((z[stop - 1] - centre) / (scale + season))
            if b < BINS - 1 and bins[b + 1, 3]:
                bins[b + 1, 1] = np.arcsinh((newer - mean) / unit)
            newer = mean
        stop = begin
    return width


@kernel
def _naive_forecasts(
    z: Any, periods: Any, ahead: Any, centre: float, unit: float, out: Any, stats: Any
) -> None:
    """The last value; the last season; that with its drift; the last long season with its drift.

    `stats` gets how far each season has lately been from the one before, with and without drift.
    """
    n = len(z)
    for j in range(2):
        p = periods[j] if periods[j] < n else 1
        recent = min(n - p, max(periods[0], 4))
        changes = np.zeros(max(recent, 1))
        for t in range(recent):
            changes[t] = z[n - 1 - t] - z[n - 1 - t - p]
        drift = changes.sum() / len(changes)
        stats[2 * j] = np.log(_mean_deviation(changes, 0.0) / unit + 0.05)
        stats[2 * j + 1] = np.log(_mean_deviation(changes, drift) / unit + 0.05)
        for step in range(len(ahead)):
            seasons = (ahead[step] - 1) // p + 1
            naive = (z[n - 1 + ahead[step] - seasons * p] - centre) / unit
            out[step, 2 + j] = naive + min(seasons, 4 - 3 * j) * drift / unit
            out[step, 1 - j] = (z[-1] - centre) / unit if j else naive


@kernel
def _recent_values(values: Any, start: int, end: int, longest: int) -> Any:
    """The newest stretch between two values, forward-filled; its `seen` mask; and its start."""
    while end > start and not np.isfinite(values[end - 1]):
        end -= 1
    first = max(start, end - longest)
    while first < end and not np.isfinite(values[first]):
        first += 1
    z, seen = np.zeros(end - first), np.zeros(end - first, np.bool_)
    for t in range(len(z)):
        seen[t] = np.isfinite(values[first + t])
        z[t] = values[first + t] if seen[t] else z[t - 1]
    return z, seen, first


@kernel
def _describe(
    values: Any, starts: Any, ends: Any, periods: Any, ahead: Any, may_log: Any,
    bins: Any, stats: Any, levels: Any, slopes: Any, profiles: Any, naives: Any, scaling: Any,
) -> None:  # fmt: skip
    for i in range(len(starts)):
        longest = max(periods[i, 0], periods[i, 1])
        z, seen, start = _recent_values(values, starts[i], ends[i], max(180, 6 * longest))
        n = len(z)
        if n == 0:
            continue
        minimum, ties = np.inf, 0
        for x in z:
            minimum, ties = min(minimum, x), 1 if x < minimum else ties + (x == minimum)
        logged = may_log[i] and minimum > 0 and minimum > 0.005 * z.sum() / n
        origin, adjusted = np.log(z[-1]) if logged else z[-1], np.zeros(n)
        for t in range(n):
            z[t] = adjusted[t] = (np.log(z[t]) if logged else z[t]) - origin

        seasonal, amplitudes = [np.zeros((PROFILES, 1)), np.zeros((PROFILES, 1))], np.zeros(2)
        for j in range(2):
            p = periods[i, j]
            if p > 1 and n >= (p + p // 2 if j else p + 2):
                seasonal[j] = _seasons(adjusted, seen, p, stats[i, 8 + j * _SEASON_STATS :])
                amplitudes[j] = _mean_deviation(seasonal[j][2], 0.0)
                for t in range(n):
                    adjusted[t] -= seasonal[j][4 if p > 200 else 2, t % p]
        noise = max(_mean_change(adjusted, seen, 1), 0.05 * _mean_change(z, seen, 1))
        unit, centre = max(noise, 1e-30), _level(adjusted, seen, 0.5)
        for j in range(2):
            stats[i, 17 + j * _SEASON_STATS] = np.arcsinh(amplitudes[j] / unit)
            profile = seasonal[j]
            for step in range(ahead.shape[1]):
                phase = (ends[i] - start - 1 + ahead[i, step]) % profile.shape[1]
                for k in range(PROFILES):
                    profiles[i, step, j, k] = profile[k, phase] / unit

        for k, rate in enumerate((0.5, 1.0, 0.2, 0.05, 1.0, 0.3)):
            levels[i, k] = (_level(adjusted if k < 4 else z, seen, rate) - centre) / unit
        sums, twelfth = _running_sums(adjusted, seen), max(1, longest // 12)
        for k, span in enumerate((4 * twelfth, 12 * twelfth, 36 * twelfth, n)):
            slopes[i, k] = _fit_line(sums, max(0, n - span), n, 0.0)[1] / unit
        slopes[i, 4] = (adjusted[-1] - adjusted[0]) / max(n - 1, 1) / unit
        from_last = ahead[i] + (ends[i] - start - n)  # the series may end in a gap
        _naive_forecasts(z, periods[i], from_last, centre, unit, naives[i], stats[i, -4:])
        scale = _mean_deviation(adjusted, centre) + unit
        width = _bin(z, sums, centre, scale, unit, amplitudes[0] + amplitudes[1], bins[i])

        stats[i, 0], stats[i, 1] = logged, np.log(noise + 1e-4) / 3 + 1 if logged else 0
        stats[i, 2], stats[i, 3] = np.log(n) / 2 - 2, np.log(scale / unit) / 2
        stats[i, 4], stats[i, 5] = np.log(periods[i, 0]) / 2, np.log(periods[i, 1]) / 4
        stats[i, 6], stats[i, 7] = ties / n, np.log(width)
        naive_error = max(_mean_change(z, seen, periods[i, 0]), noise)
        for k, x in enumerate((1.0 * logged, origin + centre, noise, naive_error, minimum)):
            scaling[i, k] = x
