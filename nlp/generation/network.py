"""The character network in torch, for training and for GPUs."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nlp.generation.copy_mechanism import MATCH_LENGTHS, find_matches
from nlp.generation.settings import Shape
from rnnkit.nn.recurrent import Recurrent, locked_dropout


class CharacterNetwork(nn.Module):
    def __init__(
        self, characters: int, shape: Shape, dropout: float = 0.0, weight_drop: float = 0.0
    ) -> None:
        super().__init__()
        self.shape, self.dropout = shape, dropout
        self.embedding = nn.Embedding(characters, shape.embedding)
        self.recurrent = Recurrent(
            shape.cell, shape.embedding, shape.hidden, shape.layers, dropout, weight_drop
        )
        features = shape.head or shape.hidden
        if shape.head:
            self.head = nn.Linear(shape.hidden, shape.head)
        if shape.tied:
            self.project = nn.Linear(features, shape.embedding)
            self.prior = nn.Parameter(torch.zeros(characters))
            nn.init.normal_(self.embedding.weight, std=0.3)
        else:
            self.output = nn.Linear(features, characters)
        if shape.copy:
            # The copy logits. Saved weights and checkpoints know this layer by its name.
            self.bets = nn.Linear(features, MATCH_LENGTHS)

    def forward(
        self, text: Tensor, state: Tensor | None = None, subset: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, Tensor]:
        """Logits of (batch, time, characters) for what follows `text`, and the last state.

        `text` is (batch, time, 3), as `with_matches` makes it. A tied network can score just the
        characters `subset[0]`, with `subset[1]` added; the copy candidates then count within those.
        """
        x, state = self.recurrent(self.embedding(text[..., 0]), state)
        x = locked_dropout(x, self.dropout, self.training)
        if self.shape.head:
            x = locked_dropout(self.head(x).relu(), self.dropout, self.training)
        if self.shape.tied:
            table, prior = self.embedding.weight, self.prior[:]
            if subset:
                table, prior = table.index_select(0, subset[0]), prior[subset[0]] + subset[1]
            logits = functional.linear(self.project(x), table, prior)
        else:
            logits = self.output(x)
        if self.shape.copy:
            candidate, copy_logit = text[..., 1:2], self.bets(x).gather(2, text[..., 2:])
            boosted = torch.logaddexp(logits.gather(2, candidate), copy_logit)
            logits = logits.scatter(2, candidate, boosted.to(logits.dtype))
        return logits, state


def with_matches(ids: np.ndarray, window: np.ndarray | None = None) -> Tensor:
    """(rows, time, 3) of 16 bits: each id, the copy candidate after it, and its match's length."""
    matches = find_matches(ids, window)
    return torch.from_numpy(np.concatenate([ids[..., None].astype(np.int16), matches], axis=2))


@torch.no_grad()
def nats_per_character(network: nn.Module, ids: np.ndarray, streams: int = 1) -> float:
    """The mean loss on `ids[1:]`, read as `streams` stretches side by side with state carried."""
    rows = with_matches(ids[None])[0].to(next(network.parameters()).device).long()
    length = (len(ids) - 1) // streams
    inputs, targets = (rows[i : i + streams * length].view(streams, length, 3) for i in (0, 1))
    total, state, chunk = torch.zeros((), device=rows.device), None, max(32, 1024 // streams)
    for x, y in zip(inputs.split(chunk, 1), targets[..., 0].split(chunk, 1), strict=True):
        logits, state = network(x, state)
        logits = logits.flatten(0, 1).float()
        total += functional.cross_entropy(logits, y.flatten(), reduction="sum")
    return total.item() / (streams * length)
