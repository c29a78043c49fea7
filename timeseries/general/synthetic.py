"""Made-up series, the only data that the `general` forecaster learns from.

A series is a level, a trend, a cycle, one or two seasons and noise, each present by chance and with
a random strength. It is then shown as a positive, signed or counted quantity, perhaps with gaps.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from timeseries.general.features import kernel
from timeseries.general.network import FURTHEST

STEPS = 16  # steps ahead that each series is asked about

# Share, two periods, the shortest and longest history, the typical horizon, months a step.
# Period 0 is any period, and 0 months a step is any pace.
_KINDS = np.array([
    (0.13, 1, 1, 8, 50, 6, 12),
    (0.04, 1, 1, 3, 300, 20, 0),
    (0.14, 4, 1, 10, 100, 8, 3),
    (0.42, 12, 1, 28, 200, 24, 1),
    (0.02, 12, 1, 3, 30, 12, 1),
    (0.04, 52, 1, 15, 320, 26, 0),
    (0.04, 7, 365, 10, 1200, 30, 0),
    (0.015, 5, 261, 10, 900, 20, 0),
    (0.095, 24, 168, 150, 1200, 48, 0),
    (0.008, 96, 672, 150, 2500, 96, 0),
    (0.001, 1440, 10080, 100, 4000, 120, 0),
    (0.055, 0, 1, 12, 400, 24, 0),
])  # fmt: skip


class Batch(NamedTuple):
    values: Any  # the histories, end to end
    offsets: Any
    periods: Any  # (series, 2)
    ahead: Any  # (series, STEPS)
    actual: Any  # (series, STEPS)
    horizon: Any  # the typical one for each series' kind


def synthetic(size: int, rng: np.random.Generator) -> Batch:
    kinds = _KINDS[rng.choice(len(_KINDS), size, p=_KINDS[:, 0] / _KINDS[:, 0].sum())]
    periods, typical = kinds[:, 1:3].astype(np.int64), kinds[:, 5]
    any_period = periods[:, 0] == 0
    periods[any_period, 0] = np.exp(rng.uniform(np.log(2), np.log(70), any_period.sum()))
    two_seasons = any_period & (rng.random(size) < 0.15)
    periods[two_seasons, 1] = periods[two_seasons, 0] * rng.integers(2, 8, two_seasons.sum())
    lengths = (rng.uniform(np.sqrt(kinds[:, 3]), np.sqrt(kinds[:, 4])) ** 2).astype(np.int64)
    stretch = np.where(rng.random(size) < 0.08, np.exp(rng.exponential(1.3, size)), 1)
    stretch[(typical > 40) & (rng.random(size) < 0.25)] = 0.2
    horizons = np.minimum(typical * stretch, np.minimum(FURTHEST, typical + 4 * lengths))
    fractions = (np.arange(STEPS) + 1 - rng.random((size, STEPS))) / STEPS  # stratified
    ahead = np.ceil(fractions * horizons[:, None]).astype(np.int64)
    offsets = np.append(0, lengths.cumsum())
    values, actual = np.empty(offsets[-1]), np.empty(ahead.shape)
    _fill(rng, values, offsets, periods, kinds[:, 6].copy(), ahead, actual)
    return Batch(values, offsets, periods, ahead, actual, typical)


@kernel
def _log_uniform(rng: Any, low: float, high: float) -> float:
    """Evenly spread in the logarithm."""
    return low * (high / low) ** rng.random()


@kernel
def _shocks(rng: Any, n: int) -> Any:
    """Of about unit size, with fat tails and a volatility that drifts."""
    out, volatility = rng.standard_normal(n), 0.0
    drift, outlier_rate = 0.12 * rng.random() ** 2, 0.06 * rng.random()
    for t in range(n):
        volatility = 0.98 * volatility + drift * 3.5 * (rng.random() - 0.5)
        out[t] *= np.exp(volatility) * (3.0 if rng.random() < outlier_rate else 1.0)
    return out


@kernel
def _level(rng: Any, n: int, months: float) -> Any:
    """A structural model: a random walk, a trend of AR(1) slope, a damped cycle and rare shifts."""
    walk_size = _log_uniform(rng, 0.003, 0.05) * months**0.45 * (rng.random() < 0.8)
    slope_size = _log_uniform(rng, 0.0012, 0.011) * months * (rng.random() < 0.8 + months / 70)
    drift = slope_size * (0.55 + 0.6 * rng.standard_normal()) * (rng.random() < 0.8)
    slope_ar = np.exp(-months / _log_uniform(rng, 6, 120))
    slope_spread = slope_size * rng.random() * 1.2
    slope = slope_spread * rng.standard_normal()
    saturation = 2.5 * rng.random() * (rng.random() < 0.7)
    cycle_size = _log_uniform(rng, 0.01, 0.1) * (rng.random() < 0.25)
    frequency = 2 * np.pi * min(months / _log_uniform(rng, 24, 110), 0.3)
    damping = np.exp(-months / 40)
    shift_rate = _log_uniform(rng, 0.002, 0.02) * min(months, 2) * (rng.random() < 0.3)
    walk_ar = np.exp(-months / _log_uniform(rng, 5, 100)) if rng.random() < 0.25 else 1.0
    steps, shocks, out = _shocks(rng, n), _shocks(rng, n), np.empty(n)
    trend = walk = 0.0
    cycle = cycle_size * complex(rng.standard_normal(), rng.standard_normal())
    rotation, cycle_noise = damping * np.exp(1j * frequency), cycle_size * np.sqrt(1 - damping**2)
    for t in range(n):
        slope = slope_ar * slope + slope_spread * np.sqrt(1 - slope_ar**2) * shocks[t]
        trend += drift / (1 + saturation * abs(trend)) + slope  # growth slows as it adds up
        walk = walk_ar * walk + walk_size * steps[t]
        if rng.random() < shift_rate:
            walk += 0.2 * rng.standard_normal()
        cycle = cycle * rotation + cycle_noise * shocks[n - 1 - t]
        out[t] = trend + walk + cycle.real
    return out


@kernel
def _shape(rng: Any, p: int, smoothness: float) -> Any:
    """One period of a random Fourier series, of about unit size."""
    shape, angle = np.zeros(p), 2 * np.pi * np.arange(p) / p
    for k in range(1, min(p // 2, 10) + 1):
        shape += rng.standard_normal() * k**-smoothness * np.cos(k * angle + 7 * rng.random())
    return shape / (shape.std() + 1e-9)


@kernel
def _season(rng: Any, n: int, p: int, day: int, noise: float) -> Any:
    """A pattern that drifts in shape and size. If `p` is 7 * `day`, it may be a weekend's."""
    smoothness = 2.5 * rng.random() ** 1.5 + 0.8 * (p > 20)
    shape = _shape(rng, p, smoothness)
    if rng.random() < 0.25:
        shape[rng.integers(0, p)] += 3 * rng.standard_normal()
    if day > 1 and p == 7 * day and rng.random() < 0.8:
        weekend = np.roll(np.arange(p) < 2 * day, rng.integers(0, p))
        offset = rng.standard_normal()
        shape = 2 * weekend * (offset + _shape(rng, day, 1.5)[np.arange(p) % day])
    drift = _log_uniform(rng, 0.03, 0.35) * (rng.random() < 0.75)
    size_noise, size, out = _log_uniform(rng, 0.01, 0.12), 1.0, np.empty(n)
    change, size_ar = np.zeros(p), 1.0 if p < 20 else 0.7 + 0.3 * rng.random()
    for t in range(n):
        if t % p == 0:
            shape = (shape + change) / np.sqrt(1 + drift**2)
            change = drift * _shape(rng, p, smoothness) if drift else change
            size = size**size_ar * np.exp(size_noise * rng.standard_normal())
        out[t] = size * (shape[t % p] + change[t % p] * (t % p) / p)
    if rng.random() < 0.5:
        return _log_uniform(rng, 0.015, 0.5) * out
    return min(noise * _log_uniform(rng, 0.4, 6), 0.7) * out


@kernel
def _series(rng: Any, n: int, periods: Any, months: float) -> Any:
    """The logarithm of a series whose steps are `months` long; 0 is any pace under a month."""
    fast = months == 0
    months = _log_uniform(rng, 0.003 if periods[1] > 1 else 0.05, 0.5) if fast else months
    noise = _log_uniform(rng, 0.004, 0.28) / max(months, 1) ** 0.3
    noise *= rng.random() > 0.03 + months / 50
    ar = 1 - _log_uniform(rng, 0.02, 1) if fast else rng.random() * 0.9 - 0.15
    ar *= rng.random() < 0.7
    z, shocks, error = _level(rng, n, months), _shocks(rng, n), 0.0
    if rng.random() < (0.12 if periods[0] == 1 or fast else 0.03):  # a plain random walk
        return np.cumsum(shocks) * _log_uniform(rng, 0.005, 0.06) * max(months, 1) ** 0.5
    if fast and periods[0] > 1 and rng.random() < 0.25:  # a clean cycle on a smooth trend
        shape, size = _shape(rng, periods[0], 1 + 2 * rng.random()), _log_uniform(rng, 0.03, 0.25)
        trend = np.cumsum(np.cumsum(shocks) * _log_uniform(rng, 0.003, 0.1) + rng.standard_normal())
        trend *= _log_uniform(rng, 0.02, 0.25) / np.abs(trend).max()
        noise = size * _log_uniform(rng, 0.003, 0.04) * rng.standard_normal(n)
        # Its size may grow, and its period be slightly off the whole number.
        p, time = periods[0], np.arange(n)
        speed = 1 + _log_uniform(rng, 0.0003, 0.006) * rng.standard_normal() * (rng.random() < 0.5)
        cycle = np.interp(time * speed % p, np.arange(p + 1) * 1.0, np.append(shape, shape[0]))
        growth = np.exp(0.3 * rng.random() * rng.standard_normal() * time / n)
        return np.log(np.maximum(1 + trend + size * growth * cycle + noise, 0.05))
    outlier_rate = 0.02 * rng.random() * (rng.random() < 0.2)
    inertia, innovation = 0.0, 0.0
    if periods[0] >= 24 and periods[1] > 1 and rng.random() < 0.45:  # smooth, as weather is
        ar = np.exp(-1 / (periods[0] * _log_uniform(rng, 0.2, 4)))
        inertia = 0.3 + 0.6 * rng.random()
    for t in range(n):
        innovation = inertia * innovation + (1 - inertia) * shocks[t]
        error = ar * error + noise * np.sqrt(1 - ar**2) * innovation
        z[t] += error + (5 * noise * rng.standard_normal() if rng.random() < outlier_rate else 0)
    for j, p in enumerate(periods):
        if p > 1 and rng.random() < (0.55 if j else 0.9 if p == 24 else 0.7):
            season = _season(rng, n, p, periods[0] if j else 1, max(noise, 0.01))
            z += season * (0.4 if j else 1)
            if not fast and season.std() > 0.1 and rng.random() < 0.6:  # seasonal trades grow
                z += np.arange(n) * months * 0.005 * rng.random()
    return z


@kernel
def _fill(
    rng: Any, values: Any, offsets: Any, periods: Any, months: Any, ahead: Any, actual: Any
) -> None:
    for i in range(len(periods)):
        length = offsets[i + 1] - offsets[i]
        n, burn_in = length + ahead[i, -1], rng.integers(0, min(periods[i].max(), 200))
        z = _series(rng, n + burn_in, periods[i], months[i])[burn_in:]
        y, form = np.exp(np.clip(z - z[length - 1], -15, 15)), rng.random()
        if form < 0.01:  # a straight line, rising or falling
            line = np.maximum(1 + np.arange(n) * rng.uniform(-0.9, 8) / length, 0)
            y = line + 0.1 * rng.random() ** 3 * (y - 1)
        elif form < 0.08:  # signed
            y = z - z[:length].mean() + z[:length].std() * rng.standard_normal()
        elif form < 0.11:  # often zero
            y = np.maximum(z - np.quantile(z[:length], 0.6 * rng.random()), 0)
        elif form < 0.18:  # counts, perhaps in lumps
            rate = _log_uniform(rng, 0.08, 40)
            lumps = _log_uniform(rng, 1, 8) ** (rng.random() < 0.5)
            for t in range(n):
                y[t] = np.round(rng.poisson(min(rate * y[t], 1e6)) * lumps ** (2 * rng.random()))
        actual[i] = y[length - 1 + ahead[i]]
        if rng.random() < 0.08:  # scattered gaps, and one long one
            y[rng.random(n) < 0.3 * rng.random() ** 2] = np.nan
            start = rng.integers(0, length)
            y[start : start + rng.integers(0, length // 4 + 1)] = np.nan
        values[offsets[i] : offsets[i + 1]] = y[:length]
