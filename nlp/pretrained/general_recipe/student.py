"""The second stage: the head learns to judge pairs, while the vectors follow the teachers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nlp.matching.network import Encoded, SiameseNetwork
from nlp.matching.settings import Shape
from nlp.matching.training import losses
from nlp.matching.training.distill import distillation_loss
from nlp.matching.training.initialize import InitialModel
from nlp.matching.training.pairs import pair_validation
from nlp.pretrained.general_recipe import sources
from nlp.pretrained.general_recipe.batches import NO_TARGET, Batch, Batches
from nlp.sequences import Sequences, batches_by_length
from rnnkit.device import to_device
from rnnkit.model_folder import Weights
from rnnkit.nn.optimizers import Schedule
from rnnkit.nn.training import Task, seeded, train
from rnnkit.settings import Outcome, Run


@dataclass(frozen=True)
class LossWeights:
    head: float  # cross-entropy of the pair head
    distance: float  # cosine distance to the teachers' vector
    similarities: float = 0.0  # the batch is ranked as the teachers rank it
    spacing: float = 0.0  # each pair is as far apart as the teachers put it
    ranking: float = 0.0  # of the pairs, by cosine
    contrastive: float = 0.0  # among the meanings


_LOSSES = {
    Batches.of_families: LossWeights(head=1.2, distance=1.5, contrastive=0.2),
    Batches.of_neighbours: LossWeights(head=0.4, distance=3.0, similarities=0.5, spacing=5.0),
    Batches.of_variants: LossWeights(head=0.6, distance=1.0, spacing=10.0),
    Batches.of_edits: LossWeights(head=0.5, distance=1.5, ranking=0.2),
}
_HEAD_RATES = [(name, 2.0) for name in ("features", "keys", "comparison", "head")]
_SCHEDULE = Schedule(
    2e-3, 0.05, validations=1, rates=(("embedding", 1.5), ("project", 0.3), *_HEAD_RATES)
)
_DROPOUT, _TOKEN_DROPOUT = 0.15, 0.01
_BUCKET_TOKENS = 1400


def learn_pairs(
    weights: Weights, shape: Shape, batches: Batches, run: Run
) -> tuple[Weights, Outcome]:
    targets = batches.corpus.targets
    with seeded(run) as device:
        network = InitialModel(shape, targets.vocabulary, weights).network(_DROPOUT).to(device)
        words_too = distillation_loss(network, targets, 96, run.seed + 1)

        def loss(step: int) -> Tensor:
            drawn = [draw(batches, step) for draw in _LOSSES]
            texts = targets.vocabulary.tokenize([text for batch in drawn for text in batch.texts])
            starts = np.cumsum([0, *(len(batch.texts) for batch in drawn)])
            pairs = [np.array(batch.pairs)[:, :2] + starts[i] for i, batch in enumerate(drawn)]
            vectors, judged = _run(network, texts, np.concatenate(pairs).astype(int))
            parts = zip(
                drawn,
                _LOSSES.values(),
                vectors.split(np.diff(starts).tolist()),
                judged.split(list(map(len, pairs))),
                strict=True,
            )
            return sum((_batch_loss(targets.vectors, *part) for part in parts), words_too(step))

        validate = pair_validation(network, sources.validation_pairs(), targets.vocabulary)
        outcome = train(Task(network, loss, validate, _SCHEDULE, targets.digest), run)
    return network.weights(), outcome


def _run(network: SiameseNetwork, texts: Sequences, pairs: np.ndarray) -> tuple[Tensor, Tensor]:
    """Each text's vector, and each pair's cosine and logit.

    A text is read once, however many pairs it is in. Texts and pairs go in buckets of like length,
    which halves the work.
    """
    lengths, device = texts.lengths, network.device
    buckets = batches_by_length(lengths, len(texts), _BUCKET_TOKENS)
    encoded = [
        network(losses.token_dropout(network.tensor(texts.take(rows)), _TOKEN_DROPOUT))
        for rows in buckets
    ]
    order = np.argsort(np.concatenate(buckets))
    vectors = torch.cat([bucket.vectors for bucket in encoded])[order]
    ids = torch.cat([bucket.ids.flatten() for bucket in encoded])
    states = torch.cat([bucket.states.flatten(0, 1) for bucket in encoded])
    embedded = torch.cat([bucket.embedded.flatten(0, 1) for bucket in encoded]).to(states.dtype)
    widths = np.concatenate([np.full(len(rows), lengths[rows].max()) for rows in buckets])
    starts = (widths.cumsum() - widths)[order]  # of each text, among the flattened tokens

    def compare(rows: np.ndarray) -> Tensor:
        sides = pairs[rows].T.flatten()
        time = np.arange(lengths[sides].max())
        inside = time < lengths[sides, None]
        positions = to_device((starts[sides, None] + time * inside).flatten(), device)
        inputs, outputs = (
            x.index_select(0, positions).unflatten(0, inside.shape) for x in (embedded, states)
        )
        padded = ids[positions].view(inside.shape) * to_device(inside, device)
        return torch.stack(network.compare(Encoded(padded, inputs, outputs, vectors[sides])), 1)

    buckets = batches_by_length(lengths[pairs].max(axis=1), len(pairs), _BUCKET_TOKENS)
    return vectors, torch.cat(list(map(compare, buckets)))[np.argsort(np.concatenate(buckets))]


def _batch_loss(
    targets: np.ndarray, batch: Batch, weights: LossWeights, vectors: Tensor, judged: Tensor
) -> Tensor:
    (cosine, logit), device = judged.T, vectors.device
    labels, rows = to_device(np.array(batch.pairs)[:, 2], device), np.array(batch.targets)
    student, teacher = (
        vectors[rows != NO_TARGET],
        to_device(targets[rows[rows != NO_TARGET]], device),
    )
    loss = weights.head * functional.binary_cross_entropy_with_logits(logit, labels)
    loss += weights.distance * (1 - (student * teacher).sum(1)).sum() / len(vectors)
    if weights.similarities:
        loss += weights.similarities * losses.similarity_distillation(student, teacher)
    if weights.spacing:
        u, v = teacher[np.array(batch.pairs)[:, :2].T.astype(int)]
        apart = (2.002 - 2 * cosine).sqrt()  # the margin keeps the gradient finite at 0
        loss += weights.spacing * functional.mse_loss(apart, (2.002 - 2 * (u * v).sum(1)).sqrt())
    if weights.ranking:
        loss += weights.ranking * losses.pairwise_ranking(cosine, labels)
    if weights.contrastive:
        meanings = to_device(np.array(batch.meanings), device)
        loss += weights.contrastive * losses.supervised_contrastive(vectors, meanings)
    return loss
