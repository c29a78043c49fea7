"""The periods of series whose dates do not give them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np


def given_periods(season: int | Sequence[int] | None) -> tuple[int, int] | None:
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
            if np.isfinite(changes).sum() >= 12 and np.nanstd(changes) > 1e-9 * np.nanmax(
                np.abs(changes)
            ):
                changes = np.nan_to_num(changes - np.nanmean(changes))
                power = np.fft.irfft(np.abs(np.fft.rfft(changes, 2 * len(changes))) ** 2)
                lags = np.arange(len(changes) // 2)
                curves.append(power[lags] / power[0] * len(changes) / (len(changes) - lags))
    if not curves:
        return 1, 1
    curve = np.mean([c[: min(map(len, curves))] for c in curves], axis=0)
    dipped = np.minimum.accumulate(curve) < 0
    peaks = np.flatnonzero((curve > np.roll(curve, 1)) & (curve >= np.roll(curve, -1)) & dipped)
    if not len(peaks) or curve[peaks].max() < max(0.2, 3.2 / np.sqrt(2 * len(curve) * len(curves))):
        return 1, 1
    first = int(peaks[curve[peaks] > 0.75 * curve[peaks].max()][0])
    weekly = first >= 12 and 7 * first < len(curve) and curve[7 * first] > curve[first]
    return first, 7 * first if weekly else 1
