"""Quantiles that cannot cross, and the loss that trains them."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from rnnkit.device import to_device
from timeseries.settings import QUANTILES


def quantiles_around(median: Tensor, log_gaps: Tensor) -> Tensor:
    """(..., 5), from the median and the logs of the four gaps between neighbouring quantiles."""
    far_below, below, above, far_above = log_gaps.clamp(-12, 12).exp().unbind(-1)
    offsets = [-below - far_below, -below, torch.zeros_like(below), above, above + far_above]
    return median[..., None] + torch.stack(offsets, -1)


def pinball(quantiles: Tensor, actual: Tensor, weights: Tensor) -> Tensor:
    """The mean weighted pinball (quantile) loss. A missing value has no weight."""
    observed = actual.isfinite()
    error = actual.where(observed, 0)[..., None] - quantiles
    levels = to_device(np.array(QUANTILES), quantiles.device)
    losses = torch.maximum(levels * error, (levels - 1) * error).sum(-1)
    return (losses * weights * observed).sum() / observed.sum().clamp(min=1)
