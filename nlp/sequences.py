"""Token sequences of different lengths: laid end to end for the engine, padded for torch."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rnnkit import ranks

_MAX_BATCH_TOKENS = 8192


@dataclass(frozen=True)
class Sequences:
    """Sequence `i` is `ids[offsets[i]:offsets[i + 1]]`."""

    ids: np.ndarray
    offsets: np.ndarray

    @classmethod
    def concatenate(cls, *batches: Sequences) -> Sequences:
        lengths = np.concatenate([[0], *(batch.lengths for batch in batches)])
        return cls(np.concatenate([batch.ids for batch in batches]), lengths.cumsum())

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> np.ndarray:
        return self.ids[self.offsets[row] : self.offsets[row + 1]]

    @property
    def lengths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    def between(self, start: int, stop: int) -> Sequences:
        offsets = self.offsets[start : stop + 1]
        return Sequences(self.ids[offsets[0] : offsets[-1]], offsets - offsets[0])

    def take(self, rows: np.ndarray) -> Sequences:
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        positions = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
        return Sequences(self.ids[positions], offsets)

    def padded(self) -> np.ndarray:
        """(sequences, longest), with zeros after each sequence's end."""
        lengths = self.lengths
        ids = np.zeros((len(self), lengths.max(initial=0)), np.int64)
        ids[np.arange(ids.shape[1]) < lengths[:, None]] = self.ids
        return ids


def batches_by_length(
    lengths: np.ndarray, rows: int, tokens: int, rng: np.random.Generator | None = None
) -> list[np.ndarray]:
    """Length bucketing: every index once, in batches of at most `rows` and `tokens` when padded.

    With `rng`, near lengths mix and the batches are shuffled. A batch has one row at least.
    """
    keys = lengths if rng is None else lengths * rng.lognormal(0, 0.1, len(lengths))
    order = np.argsort(keys, kind="stable")
    cuts = [0]
    while cuts[-1] < len(order):
        longest = np.maximum.accumulate(lengths[order[cuts[-1] : cuts[-1] + rows]])
        fitting = np.count_nonzero(longest * np.arange(1, len(longest) + 1) <= tokens)
        cuts.append(cuts[-1] + max(1, int(fitting)))
    batches = [order[start:stop] for start, stop in pairwise(cuts)]
    return batches if rng is None else [batches[i] for i in rng.permutation(len(batches))]


class BatchSampler:
    """Training batches of like length, shuffled anew each epoch. Any step's can be asked for."""

    def __init__(self, lengths: np.ndarray, batch: int, seed: int) -> None:
        self.lengths, self.batch, self.seed = lengths, batch, seed
        self._epoch, self._batches = 0, self._shuffle(0)
        self.steps = len(self._batches)  # in an epoch

    def _shuffle(self, epoch: int) -> list[np.ndarray]:
        rng = np.random.default_rng([self.seed, epoch])
        return batches_by_length(self.lengths, self.batch, _MAX_BATCH_TOKENS, rng)

    def rows(self, step: int) -> np.ndarray:
        """This process's shard of the step's batch."""
        epoch, position = divmod(step, self.steps)
        if epoch != self._epoch:
            self._epoch, self._batches = epoch, self._shuffle(epoch)
        return ranks.shard(self._batches[position % len(self._batches)])
