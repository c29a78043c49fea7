"""Muon (Jordan et al., 2024): momentum, with each weight matrix's update made orthogonal.

Torch's own always works in bfloat16, which a processor without it emulates many times slower.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
# Four quintics that together push every singular value near 1 (Amsel et al., "Polar Express").
_POLYNOMIALS = (
    (8.287, -23.596, 17.300),
    (4.107, -2.948, 0.545),
    (3.949, -2.909, 0.552),
    (3.318, -2.488, 0.510),
)


def orthogonal(matrix: Tensor, dtype: torch.dtype) -> Tensor:
    """`matrix` with the same singular vectors, and singular values of about 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonal(matrix.T, dtype).T
    x = (matrix / (1.02 * matrix.norm() + 1e-7)).to(dtype)
    for a, b, c in _POLYNOMIALS:
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon(torch.optim.Optimizer):
    """Updates are scaled to the size of AdamW's, so that the two can share a rate."""

    _step_supports_amp_scaling = True  # an overflow counts as no gradient, without asking the host

    def __init__(self, groups: Iterable[Any], weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__(groups, {"lr": 0.0, "weight_decay": weight_decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if not (state := self.state[weight]):
                    state["momentum"] = torch.zeros_like(weight)
                gradient = weight.grad.nan_to_num_(0, 0, 0) if weight.is_cuda else weight.grad
                momentum = state["momentum"].lerp_(gradient, 1 - _MOMENTUM)
                update = orthogonal(gradient.lerp_(momentum, _MOMENTUM), self.dtype)
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(update, alpha=-0.2 * group["lr"] * max(weight.shape) ** 0.5)
