"""The second stage: learn the strict score from hard pairs, while still imitating the teacher."""

from __future__ import annotations

import numpy as np
from torch import Tensor

from nlp.matching.data import Pairs
from nlp.matching.metrics import spearman
from nlp.matching.training import replay
from nlp.matching.training.pairs import engine_of, pair_loss, tunable
from nlp.pretrained.general_recipe.distilling import imitation
from nlp.pretrained.general_recipe.targets import SHAPE, Targets
from rnnkit.model_folder import Weights
from rnnkit.nn.optimizers import Schedule
from rnnkit.nn.training import Task, seeded, train
from rnnkit.settings import Outcome, Run

_IMITATION = 8  # the weight of that loss beside the hard pairs'


def make_strict(
    weights: Weights,
    targets: Targets,
    pairs: Pairs,
    run: Run,
    ranking: float,
) -> tuple[Weights, Outcome]:
    vocabulary, validation = targets.vocabulary, replay.as_pairs(replay.triples(held_back=True))
    held = vocabulary.tokenize(validation.a), vocabulary.tokenize(validation.b)
    with seeded(run) as device:
        network = tunable(weights, SHAPE, vocabulary, np.arange(len(vocabulary)), 0.1).to(device)
        judge, _ = pair_loss(network, pairs, vocabulary, 128, run.seed, ranking, in_batch=0)
        imitate = imitation(network, targets, 192, run.seed + 1)

        def loss(step: int) -> Tensor:
            return judge(step) + _IMITATION * imitate(step)

        def validate() -> float:
            return spearman(engine_of(network).compare(*held)[:, 1], validation.labels)

        rates = ("embedding", 1.5), ("project", 0.3), ("features", 3.0), ("head", 3.0)
        outcome = train(
            Task(network, loss, validate, Schedule(1.2e-3, 0.02, rates=rates, validations=1)), run
        )
    return network.weights(), outcome
