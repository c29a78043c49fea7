"""Batches of text. Readers go round it, evenly spaced, so that each can carry its state along."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from nlp.generation.network import with_echoes
from rnnkit.device import to_device


class Readers:
    """With `separator`, the text is items that end in that id, and each pass shuffles them."""

    def __init__(
        self,
        ids: np.ndarray,
        count: int,
        chunk: int,
        device: torch.device,
        separator: int | None = None,
    ) -> None:
        self.ids, self.count, self.chunk, self.device = ids, count, chunk, device
        self.ends = None if separator is None else np.flatnonzero(ids == separator) + 1
        starts = torch.arange(count, device=device)[:, None] * len(ids) // count
        self.window = starts + torch.arange(chunk + 1, device=device)  # (count, chunk + 1)
        self.epoch, self.text = 0, self._text(0)

    def _text(self, epoch: int) -> Tensor:
        ids = self.ids if self.ends is None else self._shuffled(self.ends, epoch)
        return to_device(with_echoes(ids[None])[0].numpy(), self.device)

    def _shuffled(self, ends: np.ndarray, epoch: int) -> np.ndarray:
        order = np.random.default_rng(epoch).permutation(len(ends))
        lengths = np.diff(ends, prepend=0)[order]
        moves = (ends[order] - lengths.cumsum()).astype(np.int32).repeat(lengths)
        moves += np.arange(len(moves), dtype=np.int32)
        return self.ids[moves]

    def batch(self, step: int) -> Tensor:
        """(count, chunk + 1, 3); each row goes on from the same row of the step before."""
        epoch = step // max(8, len(self.ids) // (self.count * self.chunk))
        if self.ends is not None and epoch != self.epoch:
            self.epoch, self.text = epoch, self._text(epoch)
        return self.text[(self.window + step * self.chunk) % len(self.text)].long()
