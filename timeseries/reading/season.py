"""The periods of series whose dates do not give them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np


def stated_periods(season: int | Sequence[int] | None) -> tuple[int, int] | None:
    """`Layout.season` as two periods, the shorter first and 1 for none."""
    if season is None:
        return None
    first, second, *_ = *sorted(set(np.ravel(season).tolist()) - {1}), 1, 1
    return first, second


def guess_periods(values: np.ndarray, offsets: np.ndarray, stamps: np.ndarray) -> tuple[int, int]:
    """Peaks in the autocorrelation of the changes. Years have none.

    Only the older half of a series is read, so that later values cannot alter a backtest.
    """
    if 1500 < stamps.min() <= stamps.max() < 2200:
        return 1, 1
    lengths = np.diff(offsets)
    blocks = np.argsort(-lengths, kind="stable")[:30]
    curves = []
    for block in blocks[lengths[blocks] >= lengths.max() / 2]:
        for series in values[: max(1, 30 // len(blocks)), offsets[block] : offsets[block + 1]]:
            changes = np.diff(series[: max(len(series) // 2, 48)][:20_000])
            enough = np.isfinite(changes).sum() >= 12
            if enough and np.nanstd(changes) > 1e-9 * np.nanmax(np.abs(changes)):
                curves.append(_autocorrelation(changes))
    if not curves:
        return 1, 1
    acf = np.mean([curve[: min(map(len, curves))] for curve in curves], axis=0)
    dipped = np.minimum.accumulate(acf) < 0
    peaks = np.flatnonzero((acf > np.roll(acf, 1)) & (acf >= np.roll(acf, -1)) & dipped)
    if not len(peaks) or acf[peaks].max() < max(0.2, 3.2 / np.sqrt(2 * len(acf) * len(curves))):
        return 1, 1
    first = int(peaks[acf[peaks] > 0.75 * acf[peaks].max()][0])
    weekly = first >= 12 and 7 * first < len(acf) and acf[7 * first] > acf[first]
    return first, 7 * first if weekly else 1


def _autocorrelation(x: np.ndarray) -> np.ndarray:
    """At lags up to half the length, by FFT. A gap counts as the mean."""
    x = np.nan_to_num(x - np.nanmean(x))
    covariance = np.fft.irfft(np.abs(np.fft.rfft(x, 2 * len(x))) ** 2)
    lags = np.arange(len(x) // 2)
    return covariance[lags] / covariance[0] * len(x) / (len(x) - lags)
