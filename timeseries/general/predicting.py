"""Run the `general` network on many series."""

from __future__ import annotations

import numpy as np
import torch

from timeseries.general.features import describe
from timeseries.general.network import GeneralNetwork
from timeseries.settings import MEDIAN

_STEPS_AT_ONCE = 8192
# By first period. Real yearly and hourly series surprise more than the synthetic ones: these bring
# the ranges to their stated coverage on the last stretch of M3's and M4's training parts.
_WIDENING = {1: 1.13, 24: 1.18}


@torch.no_grad()
def predict(
    network: GeneralNetwork, values: np.ndarray, starts: np.ndarray, ends: np.ndarray,
    periods: tuple[int, int], horizon: int, signed: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """(series, horizon, quantiles) for what follows each `values[starts[i]:ends[i]]`.

    A series that is not `signed`, and has not been negative, is kept from going below zero.
    """
    out, device = np.empty((len(starts), horizon, 5)), next(network.parameters()).device
    size = max(1, min(512, _STEPS_AT_ONCE // horizon))
    for first in range(0, len(starts), size):
        own = slice(first, first + size)
        ahead = np.tile(np.arange(1, horizon + 1), (len(starts[own]), 1))
        features = describe(
            values, starts[own], ends[own], np.tile(periods, (len(ahead), 1)), ahead, ~signed[own]
        )
        logged, centre, noise, _, least = features.frame.T[..., None, None]
        units = network(features, torch.tensor(ahead, dtype=torch.float32, device=device))
        units = units.lerp(units[..., MEDIAN, None], 1 - _WIDENING.get(periods[0], 1))
        z = centre + noise * units.cpu().numpy()
        y = np.where(logged == 1, np.exp(np.minimum(z * logged, centre * logged + 30)), z)
        y = np.where(noise == 0, least, y)
        out[own] = np.where((least >= 0) & ~signed[own, None, None], np.maximum(y, 0), y)
    return out
