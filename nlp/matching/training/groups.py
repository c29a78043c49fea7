"""Train a Siamese network on groups of texts that belong together, such as an FAQ's intents.

Additive-margin softmax: each group has a learned prototype vector, and a text must pick out its
group's. That needs no pairs within a batch, so a batch can hold texts of one length.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nlp.matching.data import TextGroups
from nlp.matching.metrics import Encode
from nlp.matching.network import Encoded, SiameseNetwork
from nlp.matching.search import centroids
from nlp.matching.training import losses, replay
from nlp.matching.training.initialize import InitialModel
from nlp.matching.training.pairs import pair_loss
from nlp.sequences import BatchSampler, Sequences
from rnnkit.device import to_device
from rnnkit.model_folder import Weights
from rnnkit.nn.checkpoint import fingerprint
from rnnkit.nn.optimizers import Schedule
from rnnkit.nn.training import Task, seeded, train
from rnnkit.settings import Outcome, Run

_DROPOUT, _TOKEN_DROPOUT = 0.35, 0.15
_SMALL_DATA = 5000  # texts; fewer leave time for small batches and adversarial training
_NEGATIVES = 2048  # groups that a text is told apart from in one step
_REPLAY_EVERY = 4  # steps


def train_on_groups(
    data: TextGroups,
    score: Callable[[Encode], float] | None,
    initial: InitialModel,
    run: Run,
    effort: float = 1.0,
) -> tuple[Weights, Outcome]:
    """With no `score` to validate by, the last weights are kept. `effort` scales the epochs."""
    vocabulary, from_scratch = initial.vocabulary, initial.weights is None
    texts, groups = vocabulary.tokenize(data.texts), np.unique(data.groups, return_inverse=True)[1]
    replayed = replay.as_pairs(replay.triples(held_out=False))
    with seeded(run) as device:
        network = initial.network(_DROPOUT, data.texts).to(device).eval()

        def encode(texts: list[str]) -> np.ndarray:
            return network.engine().encode(vocabulary.tokenize(texts))

        start = torch.tensor(centroids(encode(data.texts), groups), device=device)
        prototypes = nn.Embedding.from_pretrained(start, freeze=False, sparse=True)
        group_loss, epoch_steps = _group_loss(network, prototypes, texts, groups, run.seed)
        # Groups say nothing about negation and the like, so the pair head is kept in practice.
        replay_loss, _ = pair_loss(network, replayed, vocabulary, 24, run.seed)

        def loss(step: int) -> Tensor:
            if step % _REPLAY_EVERY:
                return group_loss(step)
            return group_loss(step) + replay_loss(step // _REPLAY_EVERY)

        schedule = Schedule(
            4e-3 if from_scratch else 1.4e-3,
            enough_steps=effort * max(250, 14 * epoch_steps),
            validations=4,
            keep_start=score is not None,
            rates=() if from_scratch else (("0.embedding", 7.0), ("0.project", 0.3)),
        )
        task = Task(
            nn.ModuleList([network, prototypes]),
            loss,
            partial(score, encode) if score else None,
            schedule,
            fingerprint(data.texts, groups, initial.digest),
            unused_parameters=True,
        )
        outcome = train(task, run)
    return network.weights(), outcome


def _group_loss(
    network: SiameseNetwork,
    prototypes: nn.Embedding,
    texts: Sequences,
    groups: np.ndarray,
    seed: int,
) -> tuple[losses.StepLoss, int]:
    """Additive-margin softmax, over sampled negatives if groups are many; and an epoch's steps."""
    count, device = prototypes.num_embeddings, network.device
    batch, epsilon = (64, 0.2) if len(texts) < _SMALL_DATA else (128, 0.0)
    sampler = BatchSampler(texts.lengths, batch, seed)

    def loss(step: int) -> Tensor:
        rows, candidates = sampler.rows(step), np.arange(count)
        if count > _NEGATIVES:
            negatives = np.random.default_rng([seed, step]).integers(count, size=_NEGATIVES)
            candidates = np.union1d(negatives, groups[rows])
        classes = to_device(np.searchsorted(candidates, groups[rows]), device)
        directions = functional.normalize(prototypes(to_device(candidates, device)))

        def batch_loss(encoded: Encoded) -> Tensor:
            return losses.additive_margin_softmax(encoded.vectors, directions, classes)

        ids = losses.token_dropout(network.tensor(texts.take(rows)), _TOKEN_DROPOUT)
        return losses.adversarial_loss(network, ids, batch_loss, epsilon)

    return loss, sampler.steps
