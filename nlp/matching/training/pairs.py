"""Teach a Siamese network from labelled pairs, and the parts that other kinds of data share."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nlp.matching.cpu_engine import CpuEngine
from nlp.matching.data import Pairs
from nlp.matching.metrics import spearman
from nlp.matching.network import Reading, SharedChanges, SiameseNetwork, TorchEngine
from nlp.matching.settings import Shape
from nlp.matching.training import losses
from nlp.matching.training.start import Start
from nlp.sequences import batches_by_length
from nlp.tokenizer import Vocabulary
from rnnkit import ranks
from rnnkit.device import to_device
from rnnkit.model_folder import Weights
from rnnkit.nn.checkpoint import fingerprint
from rnnkit.nn.optimizers import Schedule
from rnnkit.nn.recurrent import with_weights
from rnnkit.nn.training import Task, seeded, train
from rnnkit.settings import Outcome, Run

Loss = Callable[[int], Tensor]

_TOKENS_A_BATCH = 8192
_DROPOUT, _PUSH = 0.2, 0.15
_FORGET = 0.02  # share of tokens shown as unknown, so that the network learns to read past them


def batch_at(lengths: np.ndarray, rows: int, seed: int) -> tuple[Callable[[int], np.ndarray], int]:
    """The rows of any step's batch, shuffled anew each epoch; and the steps in an epoch."""

    @functools.lru_cache(maxsize=1)
    def epoch(number: int) -> list[np.ndarray]:
        rng = np.random.default_rng([seed, number])
        return batches_by_length(lengths, rows, _TOKENS_A_BATCH, rng)

    steps = len(epoch(0))

    def rows_at(step: int) -> np.ndarray:
        batches = epoch(step // steps)
        return ranks.share(batches[step % steps % len(batches)])

    return rows_at, steps


def token_dropout(ids: Tensor, share: float = _FORGET) -> Tensor:
    return torch.where(torch.rand(ids.shape, device=ids.device) < share, -ids.abs(), ids)


def adversarial_loss(
    network: SiameseNetwork, ids: Tensor, cost: Callable[[Reading], Tensor], push: float
) -> Tensor:
    """The cost once each text's embeddings are moved by `push` in the direction that hurts most.

    This adversarial training takes a second pass, and overfits less than dropout alone.
    """
    reading = network(ids)
    if push:
        # Scaled up, so that float16 does not round a small slope to nothing.
        slope = torch.autograd.grad(256 * cost(reading), reading.embedded)[0].nan_to_num(0, 0, 0)
        reading = network(ids, push * functional.normalize(slope.flatten(1)).view_as(slope))
    return cost(reading)


def engine_of(network: SiameseNetwork) -> CpuEngine | TorchEngine:
    """The quickest way to run a network that is being trained."""
    on_cpu = network.device.type == "cpu"
    return CpuEngine(network.weights(), network.shape) if on_cpu else TorchEngine(network)


def tunable(
    weights: Weights, shape: Shape, vocabulary: Vocabulary, seen: np.ndarray, dropout: float
) -> SiameseNetwork:
    """A trained network, ready for more training on texts made of the `seen` ids."""
    table = weights["embedding.weight"]
    network = with_weights(
        SiameseNetwork(1, shape, dropout), weights | {"embedding.weight": table[:1]}
    )
    network.embedding = SharedChanges(table, vocabulary, seen)
    return network


def network_at(start: Start, texts: list[str], dropout: float) -> SiameseNetwork:
    if start.weights is None:
        return SiameseNetwork(len(start.vocabulary), start.shape, dropout)
    return tunable(
        start.weights, start.shape, start.vocabulary, start.vocabulary.tokenize(texts).ids, dropout
    )


def pair_loss(
    network: SiameseNetwork, pairs: Pairs, vocabulary: Vocabulary, batch: int, seed: int,
    ranking: float = 1.0, in_batch: float = 0.1, adversary: float = 0.0,
) -> tuple[Loss, int]:  # fmt: skip
    """A step's loss, and the steps in an epoch. Two weights are those of the cosine's losses."""
    a, b = vocabulary.tokenize(pairs.a), vocabulary.tokenize(pairs.b)
    rows_at, steps = batch_at(np.maximum(a.lengths, b.lengths), batch, seed)

    def cost(both: Reading, labels: Tensor) -> Tensor:
        cosine, logit = network.compare(both)
        u, v = both.vectors.chunk(2)
        return (
            ranking * losses.ranking(cosine, labels)
            + in_batch * losses.in_batch(u, v, (labels > 0.7).float())
            + functional.binary_cross_entropy_with_logits(logit, labels)
        )

    def loss(step: int) -> Tensor:
        rows = rows_at(step)
        labels = to_device(pairs.labels[rows], network.device)
        ids = token_dropout(network.tensor(a.take(rows), b.take(rows)))
        return adversarial_loss(network, ids, lambda both: cost(both, labels), adversary)

    return loss, steps


def learn_pairs(pairs: Pairs, validation: Pairs, start: Start, run: Run) -> tuple[Weights, Outcome]:
    """The validation score is the Spearman correlation of the network's logit with the labels."""
    held = start.vocabulary.tokenize(validation.a), start.vocabulary.tokenize(validation.b)
    fresh, batch = start.weights is None, int(np.clip(len(pairs) // 64, 32, 128))
    with seeded(run) as device:
        network = network_at(start, pairs.a + pairs.b, _DROPOUT).to(device)
        loss, steps = pair_loss(network, pairs, start.vocabulary, batch, run.seed, adversary=_PUSH)

        def validate() -> float:
            return spearman(engine_of(network).compare(*held)[:, 1], validation.labels)

        if fresh:
            schedule = Schedule(4e-3, 0.1, enough_steps=max(150, 7 * steps))
        else:
            rates = ("project", 0.3), ("embedding", 2.0)
            schedule = Schedule(
                2e-3,
                0.1,
                enough_steps=max(60, 4 * steps),
                keep_start=True,
                rates=rates,
            )
        data = fingerprint(pairs.a, pairs.b, pairs.labels, validation.labels, start.digest)
        outcome = train(Task(network, loss, validate, schedule, data), run)
    return network.weights(), outcome
