"""A task's learning-rate schedule, and the optimisers that carry it out."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor, nn

from rnnkit import ranks

_WARM_UP = 0.02  # of the budget
_MOMENTUM = 0.95  # Muon's
# Four quintics that together push every singular value near 1 (Amsel et al., "Polar Express").
_POLYNOMIALS = (
    (8.287, -23.596, 17.300),
    (4.107, -2.948, 0.545),
    (3.949, -2.909, 0.552),
    (3.318, -2.488, 0.510),
)


def orthogonalize(matrix: Tensor, dtype: torch.dtype) -> Tensor:
    """Newton-Schulz iteration: the same singular vectors, and singular values of about 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalize(matrix.T, dtype).T
    x = (matrix / (1.02 * matrix.norm() + 1e-7)).to(dtype)
    for a, b, c in _POLYNOMIALS:
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon(torch.optim.Optimizer):
    """Muon (Jordan et al., 2024): momentum, with each weight matrix's update made orthogonal.

    Updates are scaled to the size of AdamW's, so that the two can share a rate. Torch's own Muon
    always works in bfloat16, which a processor without it emulates many times slower.
    """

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
                update = orthogonalize(gradient.lerp_(momentum, _MOMENTUM), self.dtype)
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(update, alpha=-0.2 * group["lr"] * max(weight.shape) ** 0.5)


@dataclass(frozen=True)
class Schedule:
    """How a task wants to be optimised."""

    rate: float
    weight_decay: float = 0.01
    optimizer: Literal["adamw", "sgd"] = "adamw"
    anneal: bool = True  # a short warm-up, then a linear fall to zero
    clip: float = 1.0
    enough_steps: float = math.inf  # a budget in seconds ends here, as more would only overfit
    validations: int = 8
    patience: int = 4  # validations in a row without a gain
    keep_start: bool = False  # the starting weights compete too
    mixed_precision: bool = True
    rates: tuple[tuple[str, float], ...] = ()  # multiples of `rate`, by parameter name prefix
    orthogonal: tuple[str, ...] = ()  # prefixes of the weight matrices that Muon updates


class Optimizers:
    """AdamW or SGD, with Muon for the matrices that ask for it and Adam for large tables."""

    def __init__(self, network: nn.Module, schedule: Schedule, dtype: torch.dtype | None) -> None:
        self.schedule = schedule
        self.scaler = torch.GradScaler("cuda", enabled=dtype == torch.float16)
        tables = [m for m in network.modules() if isinstance(m, nn.Embedding) and m.sparse]
        # Sparse gradients save a CPU most of a step, but stall a GPU and do not cross ranks.
        sparse = ranks.count == 1 and next(network.parameters()).device.type == "cpu"
        for table in tables:
            table.sparse = sparse
        kinds: dict[str, dict[float, list[Tensor]]] = {"dense": {}, "matrix": {}, "table": {}}
        for name, parameter in network.named_parameters():
            kind = "table" if any(parameter is table.weight for table in tables) else "dense"
            if parameter.ndim == 2 and name.startswith(schedule.orthogonal):
                kind = "matrix"
            multiple = next((m for prefix, m in schedule.rates if name.startswith(prefix)), 1.0)
            kinds[kind].setdefault(schedule.rate * multiple, []).append(parameter)
        dense, matrices, embeddings = (
            [{"params": params, "peak": peak} for peak, params in groups.items()]
            for groups in kinds.values()
        )
        main = torch.optim.SGD if schedule.optimizer == "sgd" else torch.optim.AdamW
        self.clipped: list[Any] = [main(dense, weight_decay=schedule.weight_decay, fused=True)]
        if matrices:
            self.clipped.append(Muon(matrices, schedule.weight_decay, dtype or torch.float32))
        self.all = list(self.clipped)
        if embeddings and sparse:
            self.all.append(torch.optim.SparseAdam(embeddings))
        elif embeddings:
            self.all.append(torch.optim.Adam(embeddings, fused=True))

    def step(self, loss: Tensor, fraction: float) -> None:
        """Follow the gradient of `loss`, at the rate for this `fraction` of the budget."""
        factor = max(0.02, min(fraction / _WARM_UP, 1 - fraction)) if self.schedule.anneal else 1.0
        self.scaler.scale(loss).backward()
        for optimizer in self.clipped:
            self.scaler.unscale_(optimizer)
        weights = [p for o in self.clipped for group in o.param_groups for p in group["params"]]
        norm = nn.utils.get_total_norm([p.grad for p in weights if p.grad is not None])
        # A float16 overflow that one optimiser will skip must not spread NaN to another's weights.
        nn.utils.clip_grads_with_norm_(weights, self.schedule.clip, norm.nan_to_num(math.inf))
        for optimizer in self.all:
            for group in optimizer.param_groups:
                group["lr"] = group["peak"] * factor
            self.scaler.step(optimizer)
            optimizer.zero_grad()
        self.scaler.update()

    def state(self) -> dict[str, Any]:
        optimizers = [optimizer.state_dict() for optimizer in self.all]
        return {"optimizers": optimizers, "scaler": self.scaler.state_dict()}

    def restore(self, state: dict[str, Any]) -> None:
        for optimizer, saved in zip(self.all, state["optimizers"], strict=True):
            # The settings stay this device's, which may use another kind of Adam for its tables.
            groups = optimizer.state_dict()["param_groups"]
            for moments in saved["state"].values():
                if groups[0].get("fused") and "step" in moments:
                    moments["step"] = torch.as_tensor(moments["step"])
            optimizer.load_state_dict(saved | {"param_groups": groups})
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])
