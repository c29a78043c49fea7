"""The Siamese network in torch, for training and for GPUs. `cpu_engine.py` is its twin on the CPU.

Both texts go through one bidirectional recurrent layer, whose pooled states give a unit vector.
A small head then looks at what the cosine misses: each token is aligned with the other text, and
the features of the tokens left without a partner correct the score. A head with `comparison` also
compares each token with what it attends to (Parikh et al., 2016), and so can tell a synonym from a
word that is only related.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nlp.matching.cpu_engine import ATTENTION_SCALE, DIFFERENCE_SCALE, CpuEngine
from nlp.matching.settings import Shape
from nlp.sequences import Sequences, batches_by_length
from nlp.tokenizer import Vocabulary
from rnnkit.device import split_on_oom, to_device
from rnnkit.model_folder import Weights
from rnnkit.nn.recurrent import Recurrent, get_weights

_MAX_SUBWORDS = 5
_STEM = 6  # a space and five letters
_MASK_PENALTY = 4.0  # below any state or cosine, so that padding never wins a maximum


@dataclass(frozen=True)
class Encoded:
    """A padded batch of texts after the recurrent layer."""

    ids: Tensor  # (texts, time); 0 pads, and an unknown character is negative
    embedded: Tensor  # (texts, time, embedding)
    states: Tensor  # (texts, time, 2 * hidden)
    vectors: Tensor  # (texts, vector), float32


class SiameseNetwork(nn.Module):
    def __init__(self, tokens: int, shape: Shape, dropout: float = 0.0) -> None:
        super().__init__()
        self.shape, self.dropout = shape, nn.Dropout(dropout)
        table = torch.empty(tokens, shape.embedding).normal_(std=0.3)
        self.embedding: nn.Module = nn.Embedding.from_pretrained(table, freeze=False)
        # Forward and backward, as two one-way layers: packing would halve the speed of a CPU.
        self.ahead = Recurrent(shape.cell, shape.embedding, shape.hidden)
        self.back = Recurrent(shape.cell, shape.embedding, shape.hidden)
        if shape.projection:
            self.gate = nn.Linear(2 * shape.hidden, 1)
            self.project = nn.Linear(4 * shape.hidden + shape.embedding, shape.projection)
        self.features = nn.Linear(2 * shape.hidden, 2 * shape.features)
        self.head = nn.Sequential(
            nn.Linear(shape.head_inputs, shape.head), nn.ReLU(), nn.Linear(shape.head, 1)
        )
        if shape.comparison:
            self.keys = nn.Linear(2 * shape.hidden, shape.comparison)
            self.comparison = nn.Linear(3 * shape.comparison + 3, shape.comparison)

    @property
    def device(self) -> torch.device:
        return self.features.weight.device

    def weights(self) -> Weights:
        weights = get_weights(self)
        if isinstance(self.embedding, SubwordEmbedding):
            del weights["embedding.change.weight"]
            weights["embedding.weight"] = self.embedding.table()
        return weights

    def engine(self) -> CpuEngine | TorchEngine:
        """The quickest way to run the network as it is now, while it is being trained."""
        on_cpu = self.device.type == "cpu"
        return CpuEngine(self.weights(), self.shape) if on_cpu else TorchEngine(self)

    def tensor(self, *texts: Sequences) -> Tensor:
        """Batches as one padded tensor on the network's device."""
        return to_device(Sequences.concatenate(*texts).padded(), self.device)

    def forward(self, ids: Tensor, perturbation: Tensor | float = 0.0) -> Encoded:
        """`perturbation` is added to the embeddings."""
        texts, time = ids.shape
        mask = (ids != 0)[..., None]  # (texts, time, 1)
        lengths, t = mask.sum(1), torch.arange(time, device=ids.device)
        starts = time * torch.arange(texts, device=ids.device)[:, None]
        reverse_index = (starts + torch.where(t < lengths, lengths - 1 - t, t)).flatten()

        def reversed_texts(x: Tensor) -> Tensor:
            return x.flatten(0, 1).index_select(0, reverse_index).view(texts, time, -1)

        embedded = self.embedding(ids.clamp(min=0)) + perturbation
        x = self.dropout(embedded)
        states = torch.cat([self.ahead(x)[0], reversed_texts(self.back(reversed_texts(x))[0])], -1)
        mask_values = mask.to(states.dtype)
        pooled = [
            (states + _MASK_PENALTY * (mask_values - 1)).max(1).values,
            (states * mask_values).sum(1) / lengths,
        ]
        if self.shape.projection:
            gates = torch.sigmoid(self.gate(states)) * mask_values
            pooled.append((gates.mT @ x)[:, 0] / lengths.sqrt())
            pooled = [self.project(torch.cat(pooled, -1))]
        return Encoded(ids, embedded, states, functional.normalize(torch.cat(pooled, -1).float()))

    def compare(self, both: Encoded) -> tuple[Tensor, Tensor]:
        """The cosine and the logit of each pair. The first half of `both` holds the A sides."""
        ids, (u, v) = both.ids, both.vectors.chunk(2)
        mask = (ids != 0)[..., None]  # (texts, time, 1)
        a, b = ids[: len(u), :, None], ids[len(u) :, None, :]  # together: (pairs, time, time)
        identical, padding = (a == b).float(), _MASK_PENALTY * ((a == 0) | (b == 0))
        lexical = _cosines(both.embedded).where((a > 0) & (b > 0), identical)
        similarity = torch.stack([lexical, _cosines(both.states), identical]) - padding
        similarity = torch.cat([similarity, similarity.mT], 1)  # (3, texts, time, other's time)
        best = similarity.max(-1).values.permute(1, 2, 0) * mask  # (texts, time, 3)

        features = self.features(both.states).relu() * mask
        features = features.unflatten(-1, (2, -1)).float()  # (texts, time, 2, features)
        unaligned = features * (1 - best[..., :2, None])
        pooled = [unaligned.max(1).values, unaligned.sum(1) / (features.sum(1) + 1)]
        cosine = (u * v).sum(-1)
        summary = [self.dropout(_symmetric(torch.cat(pooled, 1).flatten(1))), cosine[:, None]]

        if self.shape.comparison:
            keys = self.keys(both.states)  # (texts, time, comparison)
            attention = (ATTENTION_SCALE * (similarity[0] + similarity[1])).softmax(-1)
            aligned = attention.to(keys.dtype) @ keys.roll(len(u), 0)
            inputs = [keys, (keys - aligned).abs(), keys * aligned, best.to(keys.dtype)]
            compared = self.comparison(torch.cat(inputs, -1)).relu() * mask
            pooled = [compared.max(1).values.float(), compared.sum(1) / mask.sum(1).float()]
            differences = [_symmetric(torch.cat(pooled, 1)), DIFFERENCE_SCALE * (u - v).abs()]
            summary.append(self.dropout(torch.cat(differences, -1)))
        return cosine, 10 * cosine - 7 + self.head(torch.cat(summary, -1))[:, 0].float()


class SubwordEmbedding(nn.Module):
    """A frozen table, plus a learned offset for each entry and for each of its subwords.

    What is learned about 退款 reaches 退货 through 退, even if 退货 is never seen. Only subwords
    of the `seen` ids have an offset, and a step updates only those in its batch.
    """

    start: Tensor  # (entries, embedding): the frozen table
    parts: Tensor  # (entries, subwords): each subword's row of `change`, which holds the offsets
    shares: Tensor  # (entries, subwords): each subword's weight, or 0 if it has no offset

    def __init__(self, table: np.ndarray, vocabulary: Vocabulary, seen: np.ndarray) -> None:
        super().__init__()
        subwords = [[""], *map(_subwords, vocabulary.entries)]
        learned = dict.fromkeys(s for i in np.union1d(seen.clip(0), 0) for s in subwords[i])
        row_of = {subword: row for row, subword in enumerate(learned)}
        rows = [[row_of.get(s, -1) for s in of_entry] for of_entry in subwords]
        parts = np.array([row + [-1] * (_MAX_SUBWORDS - len(row)) for row in rows])
        shares = (parts >= 0) * np.array([1.0] + [0.6] * (_MAX_SUBWORDS - 1), np.float32)
        for name, values in (("start", table), ("parts", parts.clip(0)), ("shares", shares)):
            self.register_buffer(name, torch.tensor(values), persistent=False)
        zeros = torch.zeros(len(learned), table.shape[1])
        self.change = nn.Embedding.from_pretrained(zeros, freeze=False, sparse=True)

    def forward(self, ids: Tensor) -> Tensor:
        if not self.change.sparse:  # as on a GPU, which `unique` would make wait for the host
            changes = self.change(self.parts[ids]) * self.shares[ids][..., None]
            return self.start[ids] + changes.sum(-2)
        distinct, inverse = ids.unique(return_inverse=True)
        rows, bags = self.parts[distinct].unique(return_inverse=True)
        change = functional.embedding_bag(
            bags, self.change(rows), mode="sum", per_sample_weights=self.shares[distinct]
        )
        return functional.embedding(inverse, self.start[distinct] + change)

    @torch.no_grad()
    def table(self) -> np.ndarray:
        ids = torch.arange(len(self.start), device=self.start.device)
        return torch.cat([self(chunk) for chunk in ids.split(8192)]).cpu().numpy()


class TorchEngine:
    """The same two jobs as the CPU engine, on the network's device."""

    def __init__(self, network: SiameseNetwork) -> None:
        self.network = network

    @torch.no_grad()
    def encode(self, texts: Sequences) -> np.ndarray:
        def vectors(rows: np.ndarray) -> Tensor:
            return self.network(self.network.tensor(texts.take(rows))).vectors

        return _in_order(vectors, batches_by_length(texts.lengths, 4096, 1 << 17))

    @torch.no_grad()
    def compare(self, a: Sequences, b: Sequences) -> np.ndarray:
        def compared(rows: np.ndarray) -> Tensor:
            encoded = self.network(self.network.tensor(a.take(rows), b.take(rows)))
            return torch.stack(self.network.compare(encoded), 1)

        # Alignment grows with the square of the length, so that is what a batch is limited by.
        squares = np.maximum(a.lengths, b.lengths) ** 2
        return _in_order(compared, batches_by_length(squares, 2048, 1 << 22))


def _subwords(entry: str) -> list[str]:
    """What an entry shares with others: a Chinese word's characters, an English word's stem."""
    if entry.isascii():
        return [entry, entry[:_STEM]] if len(entry) > _STEM else [entry]
    return [entry, *entry[: _MAX_SUBWORDS - 1]] if len(entry) > 1 else [entry]


def _cosines(tokens: Tensor) -> Tensor:
    """(pairs, time, time): each token of an A side against each of its B side."""
    a, b = tokens.chunk(2)
    scale_a, scale_b = (1 / (tokens.norm(dim=-1, keepdim=True).float() + 1e-6)).chunk(2)
    return (a @ b.mT).float() * scale_a * scale_b.mT


def _symmetric(sides: Tensor) -> Tensor:
    """The A sides' features beside the B sides', in a way that does not tell which is which."""
    a, b = sides.chunk(2)
    return torch.cat([torch.maximum(a, b), torch.minimum(a, b)], -1)


def _in_order(work: Callable[[np.ndarray], Tensor], batches: list[np.ndarray]) -> np.ndarray:
    """Results come back to the host only every so often, so that the GPU is kept busy."""
    results = [
        torch.cat([out for rows in batches[i : i + 32] for out in split_on_oom(work, rows)]).cpu()
        for i in range(0, len(batches), 32)
    ]
    return torch.cat(results).numpy()[np.argsort(np.concatenate(batches))]
