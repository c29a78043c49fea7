"""What the matcher is trained to do. Each loss says what data it needs."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

_RANKING_SCALE, _PICKING_SCALE = 10.0, 20.0


def ranking(cosine: Tensor, labels: Tensor) -> Tensor:
    """Labelled or graded pairs: a pair with a higher label should have a higher cosine."""
    above = labels[:, None] > labels  # (pairs, pairs)
    wrong = functional.softplus(_RANKING_SCALE * (cosine - cosine[:, None]))
    return (wrong * above).sum() / above.sum().clamp(min=1)


def in_batch(u: Tensor, v: Tensor, weights: Tensor) -> Tensor:
    """Matching pairs: each text should pick its partner from the batch. Weight 0 skips a pair."""
    with torch.autocast(u.device.type, enabled=False):
        logits = _PICKING_SCALE * u @ v.T
    picked = logits.log_softmax(0).diagonal() + logits.log_softmax(1).diagonal()
    return -(picked * weights).sum() / (2 * weights.sum().clamp(min=1))
