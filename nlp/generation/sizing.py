"""Choose a network's size and regularisation from the corpus and the budget."""

from __future__ import annotations

import math
from dataclasses import replace

from nlp.generation.corpus import Corpus
from nlp.generation.settings import Plan, Shape
from rnnkit import ranks
from rnnkit.device import choose_device, cpu_threads, training_dtype
from rnnkit.settings import Cell, Run

_LARGE_ALPHABET = 500  # characters past which the output layer shares the embedding table
_READS_A_WEIGHT = 20  # characters read for each weight, at which a budget is best spent
_MOST_EPOCHS, _TUNING_EPOCHS = 40, 7


def plan_for(
    corpus: Corpus, alphabet: int, cell: Cell, run: Run, base: Shape | None, familiar: float = 0
) -> Plan:
    """The largest network that the budget can train and the corpus can fill.

    The more often it will read the same text, the more dropout it gets. A `base` is tuned gently
    if most of the text's characters, the share `familiar`, are known to it.
    """
    characters = len(corpus.train)
    on_cpu = choose_device(run.device).type == "cpu"
    batch = 16 if characters < 100_000 else 32 if on_cpu or characters < 5_000_000 else 128
    if run.steps:
        reads = float(run.steps * batch * Plan.chunk)
        shape = base or _shape(cell, alphabet, reads / 8, corpus)  # a larger one costs no steps
    else:
        sums = run.time_limit * sum(ranks.gathered(_sums_a_second(cell, run.device)))
        shape = base or _shape(cell, alphabet, math.sqrt(sums / _READS_A_WEIGHT), corpus)
        reads = sums / _weights(shape)
    gently = familiar > 0.8
    # A few sightings of each of thousands of characters are soon learned by heart.
    most = _TUNING_EPOCHS if gently else min(_MOST_EPOCHS, max(4, characters / alphabet / 3))
    epochs = min(reads / characters, _MOST_EPOCHS)
    wear = max(0.0, math.log(epochs / 2 + 1e-9) / math.log(_MOST_EPOCHS / 2))  # from 0 to 1
    rate = 0.015 if shape.cell == "lstm" else 0.005
    plan = Plan(
        shape,
        batch,
        rate=rate * min(1, 256 / shape.hidden) ** 0.5 * (0.75 if shape.tied else 1),
        dropout=round(0.25 * wear**2, 2),
        weight_drop=round(0.35 * wear, 2),
        epochs=most,
    )
    if not base:
        return plan
    return replace(plan, rate=plan.rate / (8 if gently else 4), dropout=0.6 * plan.dropout)


def _sums_a_second(cell: Cell, request: str) -> float:
    """Weights times characters read. A measured speed would change the network between runs."""
    device = choose_device(request)
    if device.type != "cpu":
        return 5e11 if device.type == "cuda" else 5e10
    return (1.8e10 if training_dtype(device, cell) else 9e9) * min(cpu_threads(), 16) ** 0.8


def _shape(cell: Cell, alphabet: int, weights: float, corpus: Corpus) -> Shape:
    weights = min(weights, 60_000 + 1.2 * len(corpus.train))
    hidden = min(1024, max(64, 32 * round(math.sqrt(weights / 7) / 32)))
    if alphabet > _LARGE_ALPHABET:
        return Shape(cell, hidden // 2, hidden, tied=True, echo=not corpus.items)
    return Shape(cell, 32, hidden, head=3 * hidden // 2, echo=not corpus.items)


def _weights(shape: Shape) -> int:
    """Roughly, those that each character passes through in training."""
    recurrent = 4 * shape.hidden * (shape.embedding + (2 * shape.layers - 1) * shape.hidden)
    return recurrent + shape.hidden * shape.head + 1200 * shape.embedding * shape.tied
