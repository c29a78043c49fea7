"""How soon `Generator.fit` reaches the held-out loss of a plain training loop."""

from __future__ import annotations

import math
import time

import torch
from torch.nn import functional

import nlp
from eval.results import Context, Result
from nlp import Corpus, Generator, Plan
from nlp.generation.network import CharacterNetwork, nats_per_character
from nlp.generation.settings import Shape
from nlp.generation.train import BpttBatches
from nlp.tokenizer import Vocabulary
from rnnkit import seeded

PLAIN_SECONDS = 40


def plain_loop(corpus: Corpus, shape: Shape, context: Context) -> float:
    """Validation nats after float32 training with Adam at its defaults, state carried."""
    vocabulary = Vocabulary.of_characters(["\n", corpus.train])
    with seeded(context.run()) as device:
        network = CharacterNetwork(len(vocabulary), shape).to(device)
    readers = BpttBatches(vocabulary.character_ids(corpus.train), Plan.batch, Plan.chunk, device)
    adam, state, step = torch.optim.Adam(network.parameters()), None, 0
    end = time.perf_counter() + PLAIN_SECONDS
    while time.perf_counter() < end:
        piece = readers.batch(step)
        logits, state = network(piece[:, :-1], state)
        adam.zero_grad()
        functional.cross_entropy(logits.flatten(0, 1), piece[:, 1:, 0].flatten()).backward()
        adam.step()
        state, step = state.detach(), step + 1
    return nats_per_character(network.eval(), vocabulary.character_ids("\n" + corpus.validation))


def generator_training(context: Context) -> list[Result]:
    corpus, _ = nlp.shakespeare_split(context.data.file)
    rows, shape = {}, Shape()
    for times in (8, 4, 2):
        generator = Generator.fit(corpus, **context.run(PLAIN_SECONDS / times).keywords())
        assert generator.outcome and generator.report
        shape, nats = generator.shape, generator.report.bits * math.log(2)
        rows[f"rnnkit, given 1/{times} of the time"] = {
            "seconds": generator.outcome.seconds,
            "nats_per_character": nats,
        }
    for name, plain in (("nn.LSTM of 256", Shape(hidden=256)), ("rnnkit's network", shape)):
        nats = plain_loop(corpus, plain, context)
        rows[f"Plain loop, {name}"] = {"seconds": PLAIN_SECONDS, "nats_per_character": nats}
    method = (
        "Validation loss on Tiny Shakespeare. The plain loop is float32 with Adam at its defaults, "
        "once on a bare LSTM and once on the network that rnnkit chose for the longest budget."
    )
    return [Result("Speed of training a generator", method, rows)]
