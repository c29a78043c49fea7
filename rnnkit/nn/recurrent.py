"""The RNN, GRU or LSTM stack that every network is built on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rnnkit.device import training_dtype
from rnnkit.settings import Cell

_LAYERS: dict[Cell, type[nn.LSTM | nn.GRU | nn.RNN]] = {
    "lstm": nn.LSTM,
    "gru": nn.GRU,
    "rnn": nn.RNN,
}

Network = TypeVar("Network", bound=nn.Module)


def locked_dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    """Variational dropout: the same features of (batch, time, features) at every time step."""
    if not training or not rate:
        return x
    return x * functional.dropout(x.new_ones(len(x), 1, x.shape[2]), rate)


class Recurrent(nn.Module):
    """Layers of one cell type over (batch, time, features).

    The state is one tensor of (layers, 2, batch, hidden) for every cell. Its second half is the
    LSTM's memory, which the other cells leave at zero.
    """

    def __init__(
        self,
        cell: Cell,
        inputs: int,
        hidden: int,
        layers: int = 1,
        dropout: float = 0.0,
        weight_drop: float = 0.0,
    ) -> None:
        super().__init__()
        self.cell, self.hidden, self.dropout, self.weight_drop = cell, hidden, dropout, weight_drop
        self.layers = nn.ModuleList(
            _LAYERS[cell](hidden if i else inputs, hidden, batch_first=True) for i in range(layers)
        )

    def forward(self, x: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        if not x.is_cuda or self.training or not (dtype := training_dtype(x.device, self.cell)):
            return self._run(x, state)
        # At inference only these layers, which are most of the work, are run in 16 bits.
        with torch.autocast("cuda", dtype):
            out, new_state = self._run(x, state)
        return out.to(x.dtype), new_state.to(x.dtype)

    def _run(self, x: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor]:
        if state is None:
            state = x.new_zeros(len(self.layers), 2, len(x), self.hidden)
        new_state = []
        for i, layer in enumerate(self.layers):
            if i:
                x = locked_dropout(x, self.dropout, self.training)
            h, c = state[i].to(x.dtype).split(1)
            if self.cell == "lstm":
                x, (h, c) = self._with_weight_drop(layer, x, (h, c))
            else:
                x, h = self._with_weight_drop(layer, x, h)
            new_state.append(torch.cat([h, c]))
        return x, torch.stack(new_state)

    def _with_weight_drop(self, layer: nn.Module, *inputs: object) -> tuple[Tensor, Tensor]:
        """Weight drop (Merity et al., 2018): dropout on the hidden-to-hidden matrix."""
        if not self.training or not self.weight_drop:
            return layer(*inputs)
        dropped = functional.dropout(layer.get_parameter("weight_hh_l0"), self.weight_drop)
        return torch.func.functional_call(layer, {"weight_hh_l0": dropped}, inputs)


def get_weights(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}


def load_weights(network: Network, weights: Mapping[str, np.ndarray]) -> Network:
    network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    return network
