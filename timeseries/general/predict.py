"""Run the `general` network on many series."""

from __future__ import annotations

import numpy as np
import torch

from rnnkit.device import to_device
from timeseries.general.features import describe
from timeseries.general.network import GeneralNetwork
from timeseries.panel import Panel
from timeseries.settings import MEDIAN

_STEPS_AT_ONCE = 8192
# By first period. Real yearly and hourly series surprise more than the synthetic ones: these bring
# the ranges to their stated coverage on the last stretch of M3's and M4's training parts.
_WIDENING = {1: 1.13, 24: 1.18}
_LARGE_SEASON = 0.3  # as a share of the level


def predict_panel(
    network: GeneralNetwork, panel: Panel, series: np.ndarray, rows: np.ndarray, horizon: int
) -> np.ndarray:
    starts, ends = panel.flat(series, panel.series_starts[series]), panel.flat(series, rows)
    signed = panel.signed[panel.target[series]]
    return predict(network, panel.values.ravel(), starts, ends, panel.periods, horizon, signed)


@torch.no_grad()
def predict(
    network: GeneralNetwork, values: np.ndarray, starts: np.ndarray, ends: np.ndarray,
    periods: tuple[int, int], horizon: int, signed: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """(series, horizon, quantiles) for what follows each `values[starts[i]:ends[i]]`.

    A positive series is read both in logarithms and as it is, and the two forecasts are averaged.
    The larger its season, the more the logarithms count. A series that is not `signed`, and has not
    been negative, is kept from going below zero.
    """
    device = next(network.parameters()).device

    def forecast(batch: np.ndarray, may_log: np.ndarray) -> tuple[np.ndarray, ...]:
        """The quantiles, which series were logged, and the size of their seasons."""
        ahead = np.tile(np.arange(1, horizon + 1), (len(batch), 1))
        batch_periods = np.tile(periods, (len(batch), 1))
        features = describe(values, starts[batch], ends[batch], batch_periods, ahead, may_log)
        logged, centre, noise, _, minimum = features.scaling.T[..., None, None]
        scaled = network(features, to_device(ahead.astype(float), device))
        scaled = scaled.lerp(scaled[..., MEDIAN, None], 1 - _WIDENING.get(periods[0], 1))
        z = centre + noise * scaled.cpu().numpy()
        y = np.where(logged == 1, np.exp(np.minimum(z * logged, centre * logged + 30)), z)
        y = np.where(noise == 0, minimum, y)
        y = np.where((minimum >= 0) & ~signed[batch, None, None], np.maximum(y, 0), y)
        return y, logged.ravel() == 1, features.season * noise.ravel()

    out = np.empty((len(starts), horizon, 5))
    batch_size = max(1, min(512, _STEPS_AT_ONCE // horizon)) * (1 if device.type == "cpu" else 16)
    for first in range(0, len(starts), batch_size):
        batch = np.arange(first, min(first + batch_size, len(starts)))
        out[batch], logged, season = forecast(batch, ~signed[batch])
        if len(positive := batch[logged]):
            unlogged = forecast(positive, np.zeros(len(positive), bool))[0]
            share = 0.5 * np.maximum(1 - season[logged, None, None] / _LARGE_SEASON, 0)
            out[positive] += share * (unlogged - out[positive])
    return out
