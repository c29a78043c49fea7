"""Teach a Siamese network from groups of texts that belong together, such as an FAQ's intents.

Each group has a learned direction, and a text must pick out its own. That needs no pairs within a
batch, so batches can be of one length.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nlp.matching import written
from nlp.matching.faq import Grouped
from nlp.matching.network import Reading, SiameseNetwork
from nlp.matching.ranking import centres_of
from nlp.matching.start import Start
from nlp.matching.training import (
    Loss,
    at_its_worst,
    batch_at,
    engine_of,
    forget_some,
    network_at,
    pair_loss,
)
from nlp.sequences import Sequences
from rnnkit.checkpoint import fingerprint
from rnnkit.device import to_device
from rnnkit.folder import Weights
from rnnkit.optimizers import Schedule
from rnnkit.settings import Outcome, Run
from rnnkit.training import Task, seeded, train

_SCALE, _MARGIN = 11.0, 0.15
_DROPOUT, _FORGET = 0.35, 0.15
_SMALL = 5000  # texts; fewer leave time for small batches and an adversary
_RIVALS = 2048  # groups that a text is told apart from in one step
_REHEARSE_EVERY = 4

Encode = Callable[[list[str]], np.ndarray]


def learn_groups(
    data: Grouped,
    score: Callable[[Encode], float] | None,
    start: Start,
    run: Run,
    effort: float = 1.0,
) -> tuple[Weights, Outcome]:
    """With no `score` to validate by, the last weights are kept."""
    vocabulary, fresh = start.vocabulary, start.weights is None
    texts, groups = vocabulary.cut(data.texts), np.unique(data.groups, return_inverse=True)[1]
    rehearsal = written.as_pairs(written.triples(held_back=False))
    with seeded(run) as device:
        network = network_at(start, data.texts, _DROPOUT).to(device).eval()

        def encode(texts: list[str]) -> np.ndarray:
            return engine_of(network).encode(vocabulary.cut(texts))

        centres = torch.tensor(centres_of(encode(data.texts), groups), device=device)
        marks = nn.Embedding.from_pretrained(centres, freeze=False, sparse=True)
        belong, steps = _group_loss(network, marks, texts, groups, run.seed)
        # Groups say nothing about negation and the like, so the strict score is kept in practice.
        strict, _ = pair_loss(network, rehearsal, vocabulary, 24, run.seed, ranking=0, in_batch=0)

        def loss(step: int) -> Tensor:
            turn, off_turn = divmod(step, _REHEARSE_EVERY)
            return belong(step) if off_turn else belong(step) + strict(turn)

        schedule = Schedule(
            4e-3 if fresh else 1.4e-3,
            enough_steps=effort * max(250, 14 * steps),
            validations=4,
            keep_start=score is not None,
            rates=() if fresh else (("0.embedding", 7.0), ("0.project", 0.3)),
        )
        both, identity = (
            nn.ModuleList([network, marks]),
            fingerprint(data.texts, groups, start.digest),
        )
        task = Task(
            both,
            loss,
            lambda: score(encode) if score else 0,
            schedule,
            identity,
            spares_weights=True,
        )
        outcome = train(task, run)
    return network.weights(), outcome


def _group_loss(
    network: SiameseNetwork, marks: nn.Embedding, texts: Sequences, groups: np.ndarray, seed: int
) -> tuple[Loss, int]:
    """A step's loss, and the steps in an epoch."""
    count, device = marks.num_embeddings, network.device
    batch, push = (64, 0.2) if len(texts) < _SMALL else (128, 0.0)
    rows_at, steps = batch_at(texts.lengths, batch, seed)

    def loss(step: int) -> Tensor:
        rows, rivals = rows_at(step), np.arange(count)
        if count > _RIVALS:
            drawn = np.random.default_rng([seed, step]).integers(count, size=_RIVALS)
            rivals = np.union1d(drawn, groups[rows])
        own = to_device(np.searchsorted(rivals, groups[rows]), device)
        directions = functional.normalize(marks(to_device(rivals, device)))
        margins = _MARGIN * functional.one_hot(own, len(rivals))

        def cost(reading: Reading) -> Tensor:
            with torch.autocast(device.type, enabled=False):
                cosines = reading.vectors @ directions.T
            return functional.cross_entropy(_SCALE * (cosines - margins), own)

        ids = forget_some(network.tensor(texts.take(rows)), _FORGET)
        return at_its_worst(network, ids, cost, push)

    return loss, steps
