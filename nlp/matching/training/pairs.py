"""Train a Siamese network on labelled or graded pairs."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from torch import Tensor
from torch.nn import functional

from nlp.matching.data import Pairs
from nlp.matching.metrics import spearman
from nlp.matching.network import Encoded, SiameseNetwork
from nlp.matching.training import losses
from nlp.matching.training.initialize import InitialModel
from nlp.sequences import BatchSampler
from nlp.tokenizer import Vocabulary
from rnnkit.device import to_device
from rnnkit.model_folder import Weights
from rnnkit.nn.checkpoint import fingerprint
from rnnkit.nn.optimizers import Schedule
from rnnkit.nn.training import Task, seeded, train
from rnnkit.settings import Outcome, Run

_DROPOUT, _TOKEN_DROPOUT = 0.2, 0.02


def train_on_pairs(
    pairs: Pairs, validation: Pairs | None, initial: InitialModel, run: Run, split: np.ndarray
) -> tuple[Weights, Outcome]:
    """With no `validation`, the last weights are kept. A checkpoint is tied to `split` as well."""
    vocabulary, batch = initial.vocabulary, int(np.clip(len(pairs) // 64, 32, 128))
    with seeded(run) as device:
        network = initial.network(_DROPOUT, pairs.a + pairs.b).to(device)
        loss, epoch_steps = pair_loss(
            network, pairs, vocabulary, batch, run.seed, ranking=1, contrastive=0.1, epsilon=0.15
        )
        if initial.weights is None:
            schedule = Schedule(4e-3, 0.1, enough_steps=max(150, 7 * epoch_steps))
        else:
            rates = ("project", 0.3), ("embedding", 2.0)
            steps = max(60, 4 * epoch_steps)
            schedule = Schedule(2e-3, 0.1, enough_steps=steps, keep_start=True, rates=rates)
        validate = pair_validation(network, validation, vocabulary) if validation else None
        data = fingerprint(pairs.a, pairs.b, pairs.labels, split, initial.digest)
        outcome = train(Task(network, loss, validate, schedule, data), run)
    return network.weights(), outcome


def pair_loss(
    network: SiameseNetwork,
    pairs: Pairs,
    vocabulary: Vocabulary,
    batch: int,
    seed: int,
    ranking: float = 0.0,
    contrastive: float = 0.0,
    epsilon: float = 0.0,
) -> tuple[losses.StepLoss, int]:
    """Cross-entropy on the pair head, plus two weighted losses on the cosine.

    `epsilon` is that of adversarial training. It gives any step's loss, and an epoch's steps.
    """
    a, b = vocabulary.tokenize(pairs.a), vocabulary.tokenize(pairs.b)
    sampler = BatchSampler(np.maximum(a.lengths, b.lengths), batch, seed)

    def batch_loss(both: Encoded, labels: Tensor) -> Tensor:
        cosine, logit = network.compare(both)
        u, v = both.vectors.chunk(2)
        return (
            ranking * losses.pairwise_ranking(cosine, labels)
            + contrastive * losses.in_batch_contrastive(u, v, (labels > 0.7).float())
            + functional.binary_cross_entropy_with_logits(logit, labels)
        )

    def loss(step: int) -> Tensor:
        rows = sampler.rows(step)
        labels = to_device(pairs.labels[rows], network.device)
        ids = losses.token_dropout(network.tensor(a.take(rows), b.take(rows)), _TOKEN_DROPOUT)
        return losses.adversarial_loss(network, ids, lambda both: batch_loss(both, labels), epsilon)

    return loss, sampler.steps


def pair_validation(
    network: SiameseNetwork, pairs: Pairs, vocabulary: Vocabulary
) -> Callable[[], float]:
    """The Spearman correlation of the network's logit with the labels."""
    a, b = vocabulary.tokenize(pairs.a), vocabulary.tokenize(pairs.b)
    return lambda: spearman(network.engine().compare(a, b)[:, 1], pairs.labels)
