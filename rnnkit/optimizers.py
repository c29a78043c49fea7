"""A task's schedule, and the optimisers that carry it out."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor, nn

from rnnkit import ranks
from rnnkit.muon import Muon

_WARM_UP = 0.02  # of the budget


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
        kinds: dict[str, dict[float, list[Tensor]]] = {"plain": {}, "matrix": {}, "table": {}}
        for name, parameter in network.named_parameters():
            kind = "table" if any(parameter is table.weight for table in tables) else "plain"
            if parameter.ndim == 2 and name.startswith(schedule.orthogonal):
                kind = "matrix"
            multiple = next((m for prefix, m in schedule.rates if name.startswith(prefix)), 1.0)
            kinds[kind].setdefault(schedule.rate * multiple, []).append(parameter)
        plain, matrices, rows = (
            [{"params": own, "peak": peak} for peak, own in groups.items()]
            for groups in kinds.values()
        )
        usual = torch.optim.SGD if schedule.optimizer == "sgd" else torch.optim.AdamW
        self.clipped: list[Any] = [usual(plain, weight_decay=schedule.weight_decay, fused=True)]
        if matrices:
            self.clipped.append(Muon(matrices, schedule.weight_decay, dtype or torch.float32))
        self.all = list(self.clipped)
        if rows:
            self.all.append(
                torch.optim.SparseAdam(rows) if sparse else torch.optim.Adam(rows, fused=True)
            )

    def step(self, loss: Tensor, fraction: float) -> None:
        """Follow the gradient of `loss`, at the rate for this `fraction` of the budget."""
        slope = max(0.02, min(fraction / _WARM_UP, 1 - fraction)) if self.schedule.anneal else 1.0
        self.scaler.scale(loss).backward()
        for optimizer in self.clipped:
            self.scaler.unscale_(optimizer)
        weights = [p for own in self.clipped for group in own.param_groups for p in group["params"]]
        norm = nn.utils.get_total_norm([p.grad for p in weights if p.grad is not None])
        # A float16 overflow that one optimiser will skip must not spread NaN to another's weights.
        nn.utils.clip_grads_with_norm_(weights, self.schedule.clip, norm.nan_to_num(math.inf))
        for optimizer in self.all:
            for group in optimizer.param_groups:
                group["lr"] = group["peak"] * slope
            self.scaler.step(optimizer)
            optimizer.zero_grad()
        self.scaler.update()

    def state(self) -> dict[str, Any]:
        return {
            "optimizers": [o.state_dict() for o in self.all],
            "scaler": self.scaler.state_dict(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        for optimizer, saved in zip(self.all, state["optimizers"], strict=True):
            # The settings stay this device's, which may use another kind of Adam for its tables.
            groups = optimizer.state_dict()["param_groups"]
            for own in saved["state"].values() if groups[0].get("fused") else ():
                own |= {"step": torch.as_tensor(own["step"])} if "step" in own else {}
            optimizer.load_state_dict(saved | {"param_groups": groups})
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])
