"""An embedding table under training, in which related words move together."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nlp.vocabulary import Vocabulary

_PARTS = 5
_STEM = 6  # a space and five letters


def _parts(entry: str) -> list[str]:
    """What an entry shares with others: a Chinese word's characters, an English word's stem."""
    if entry.isascii():
        return [entry, entry[:_STEM]] if len(entry) > _STEM else [entry]
    return [entry, *entry[: _PARTS - 1]] if len(entry) > 1 else [entry]


class SharedChanges(nn.Module):
    """A fixed table, plus a learned change for each entry and for each part of it.

    What is learned about 退款 reaches 退货 through 退, even if 退货 is never seen. Only parts of
    the `seen` ids have a change, and a step updates only those in its batch.
    """

    start: Tensor
    parts: Tensor
    shares: Tensor

    def __init__(self, table: np.ndarray, vocabulary: Vocabulary, seen: np.ndarray) -> None:
        super().__init__()
        names = [[""], *map(_parts, vocabulary.entries)]
        learned = dict.fromkeys(part for i in np.union1d(seen.clip(0), 0) for part in names[i])
        row_of = {part: row for row, part in enumerate(learned)}
        parts = np.array(
            [[row_of.get(p, -1) for p in own] + [-1] * (_PARTS - len(own)) for own in names]
        )
        shares = (parts >= 0) * np.array([1.0] + [0.6] * (_PARTS - 1), np.float32)
        for name, values in (("start", table), ("parts", parts.clip(0)), ("shares", shares)):
            self.register_buffer(name, torch.tensor(values), persistent=False)
        zeros = torch.zeros(len(learned), table.shape[1])
        self.change = nn.Embedding.from_pretrained(zeros, freeze=False, sparse=True)

    def forward(self, ids: Tensor) -> Tensor:
        if not self.change.sparse:  # as on a GPU, which `unique` would make wait for the host
            changes = self.change(self.parts[ids]) * self.shares[ids][..., None]
            return self.start[ids] + changes.sum(-2)
        distinct, back = ids.unique(return_inverse=True)
        rows, part_of = self.parts[distinct].unique(return_inverse=True)
        change = functional.embedding_bag(
            part_of, self.change(rows), mode="sum", per_sample_weights=self.shares[distinct]
        )
        return functional.embedding(back, self.start[distinct] + change)

    @torch.no_grad()
    def table(self) -> np.ndarray:
        ids = torch.arange(len(self.start), device=self.start.device)
        return torch.cat([self(part) for part in ids.split(8192)]).cpu().numpy()
