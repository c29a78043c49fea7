"""The character network in torch, for training and for GPUs."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nlp.generation.settings import Shape
from rnnkit.recurrent import Recurrent, locked_dropout


class CharacterNetwork(nn.Module):
    def __init__(
        self, characters: int, shape: Shape, dropout: float = 0.0, weight_drop: float = 0.0
    ) -> None:
        super().__init__()
        self.dropout = dropout
        self.embedding = nn.Embedding(characters, shape.embedding)
        self.recurrent = Recurrent(
            shape.cell, shape.embedding, shape.hidden, shape.layers, dropout, weight_drop
        )
        self.output = nn.Linear(shape.hidden, characters)

    def forward(self, ids: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Logits of (batch, time, characters) for what follows each id, and the last state."""
        x, state = self.recurrent(self.embedding(ids), state)
        return self.output(locked_dropout(x, self.dropout, self.training)), state


@torch.no_grad()
def nats_per_character(network: nn.Module, ids: np.ndarray, streams: int = 1) -> float:
    """The mean loss on `ids[1:]`, read as `streams` stretches side by side with state carried."""
    rows = torch.tensor(ids, dtype=torch.long, device=next(network.parameters()).device)
    length = (len(ids) - 1) // streams
    inputs, targets = (rows[i : i + streams * length].view(streams, length) for i in (0, 1))
    total, state = torch.zeros((), device=rows.device), None
    for x, y in zip(inputs.split(512, 1), targets.split(512, 1), strict=True):
        logits, state = network(x, state)
        total += functional.cross_entropy(
            logits.flatten(0, 1).float(), y.flatten(), reduction="sum"
        )
    return total.item() / targets.numel()
