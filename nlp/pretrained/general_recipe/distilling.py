"""The first stage: the student learns to give the target vector for each text."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from nlp.matching.network import SharedChanges, SiameseNetwork
from nlp.matching.training import losses
from nlp.matching.training.pairs import batch_at, engine_of, token_dropout
from nlp.pretrained.general_recipe.targets import SHAPE, Targets
from nlp.sequences import Sequences
from nlp.tokenizer import Vocabulary
from rnnkit.model_folder import Weights
from rnnkit.nn.optimizers import Schedule
from rnnkit.nn.training import Task, seeded, train
from rnnkit.settings import Outcome, Run

_HELD_BACK = 100  # one sentence in this many validates


def imitation(
    network: SiameseNetwork, targets: Targets, batch: int, seed: int
) -> Callable[[int], Tensor]:
    """A step's loss. A fifth of the texts are cut with half the words missing, as new words are."""
    rows = np.flatnonzero(np.arange(len(targets.texts)) % _HELD_BACK)
    rng = np.random.default_rng(seed)
    whole, broken = np.split(rng.permutation(rows), [len(rows) * 4 // 5])
    fewer = Vocabulary(
        e if len(e) == 1 or rng.random() < 0.5 else "" for e in targets.vocabulary.entries
    )
    texts = Sequences.joined(*(
        vocabulary.tokenize([targets.texts[i] for i in part])
        for vocabulary, part in ((targets.vocabulary, whole), (fewer, broken))
    ))  # fmt: skip
    aims = torch.tensor(targets.vectors[np.concatenate([whole, broken])], device=network.device)
    rows_at, _ = batch_at(texts.lengths, batch, seed)

    def loss(step: int) -> Tensor:
        rows = rows_at(step)
        vectors = network(token_dropout(network.tensor(texts.take(rows)), 0.005)).vectors
        return (
            1
            - (vectors * aims[rows]).sum(1).mean()
            + 0.05 * losses.in_batch(vectors, aims[rows], aims.new_ones(len(rows)))
        )

    return loss


def distil(targets: Targets, run: Run) -> tuple[Weights, Outcome]:
    """The validation score is the mean cosine between a vector and its target."""
    held = slice(0, targets.sentences, _HELD_BACK)
    validation = targets.vocabulary.tokenize(targets.texts[held])
    with seeded(run) as device:
        network = SiameseNetwork(1, SHAPE, dropout=0.05)
        network.embedding = SharedChanges(
            targets.embedding, targets.vocabulary, np.arange(len(targets.vocabulary))
        )
        with torch.no_grad():  # it starts as a weighted bag of the teacher's word vectors
            network.project.weight.mul_(0.3)[:, -SHAPE.embedding :] = torch.eye(
                SHAPE.vector, SHAPE.embedding
            )
        network.to(device)

        def validate() -> float:
            return float(
                (engine_of(network).encode(validation) * targets.vectors[held]).sum(1).mean()
            )

        schedule = Schedule(3e-3, 0.02, rates=(("embedding", 1.3), ("project", 0.3)))
        outcome = train(
            Task(network, imitation(network, targets, 384, run.seed), validate, schedule), run
        )
    return network.weights(), outcome
