"""Teach a network to predict the next character."""

from __future__ import annotations

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nlp.generation.corpus import Corpus
from nlp.generation.network import CharacterNetwork, nats_per_character
from nlp.generation.settings import Plan, Shape
from nlp.vocabulary import Vocabulary
from rnnkit.checkpoint import fingerprint
from rnnkit.folder import Weights
from rnnkit.recurrent import weights_of
from rnnkit.settings import Cell, Outcome, Run
from rnnkit.training import Schedule, Task, seeded, train


def plan_for(characters: int, cell: Cell) -> Plan:
    """A small corpus is read many times, so it gets a smaller network and more dropout."""
    rate = 1e-2 if cell == "lstm" else 3e-3
    if characters < 100_000:
        shape = Shape(cell, hidden=192)
        return Plan(shape, 16, rate=rate, dropout=0.3, weight_drop=0.4, epochs=80)
    return Plan(Shape(cell), rate=rate, dropout=0.05, weight_drop=0.1, epochs=40)


def next_character_task(
    network: nn.Module,
    ids: np.ndarray,
    validation: np.ndarray,
    batch: int,
    chunk: int,
    schedule: Schedule,
) -> Task:
    """`batch` readers go round the text, evenly spaced, each carrying its state along.

    The score is minus the validation bits per character.
    """
    device = next(network.parameters()).device
    text = torch.tensor(ids, device=device)
    readers = torch.arange(batch, device=device)[:, None] * len(ids) // batch
    window = readers + torch.arange(chunk + 1, device=device)  # (batch, chunk + 1)
    carry: dict[str, Tensor] = {}

    def loss(step: int) -> Tensor:
        piece = text[(window + step * chunk) % len(ids)].long()
        logits, state = network(piece[:, :-1], carry.get("state"))
        carry["state"] = state.detach()
        return functional.cross_entropy(logits.flatten(0, 1), piece[:, 1:].flatten())

    def validate() -> float:
        streams = min(32, 1 + len(validation) // 2000)
        return -nats_per_character(network, validation, streams) / math.log(2)

    return Task(network, loss, validate, schedule, fingerprint(ids, validation, network), carry)


def learn(corpus: Corpus, vocabulary: Vocabulary, plan: Plan, run: Run) -> tuple[Weights, Outcome]:
    ids, validation = vocabulary.spell(corpus.train), vocabulary.spell(corpus.validation)
    enough = max(100, plan.epochs * len(ids) / (plan.batch * plan.chunk))
    schedule = Schedule(plan.rate, plan.weight_decay, enough_steps=enough)
    with seeded(run) as device:
        network = CharacterNetwork(len(vocabulary), plan.shape, plan.dropout, plan.weight_drop)
        task = next_character_task(
            network.to(device), ids, validation, plan.batch, plan.chunk, schedule
        )
        outcome = train(task, run)
    return weights_of(network), outcome
