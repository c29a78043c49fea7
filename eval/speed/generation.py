"""The generator's speed: sampling beside other engines, and training beside a plain loop."""

from __future__ import annotations

import math
import time
from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional

import nlp
from eval import SAMPLES
from eval.results import Context, Result
from eval.speed.harness import Runner, installed, onnx_session, peers_note, race
from nlp import GenerateOptions, Generator, Plan, TextbookGenerator
from rnnkit import read_text, seeded

_LENGTH = 2000
_PLAIN_SECONDS = 40
_TEMPERATURE = GenerateOptions.temperature


def race_peers(name: str) -> Result:
    generator = Generator.load(name, "cpu")
    runners = {
        "rnnkit": lambda: len(generator.generate("", _LENGTH)),
        "rnnkit, 16 samples in a batch": lambda: sum(
            map(len, generator.samples("", 16, length=_LENGTH // 4))
        ),
    }
    rows = race(runners | sampling_peers(generator), "characters")
    text = read_text(SAMPLES / ("verse.txt" if name == "tang" else "prose.txt"))
    float32 = TextbookGenerator(generator.torch_network(), generator.vocabulary)
    ratio = generator.bits_per_character(text) / float32.bits_per_character("\n" + text)
    rows["rnnkit"]["percent_more_bits"] = 100 * (ratio - 1)
    method = (
        f"{_LENGTH:,} characters on the CPU, sampling included; the peers do no loop control. The "
        f"bits are those of rnnkit's int8 weights over float32, on {len(text):,} characters of "
        f"model-written text.{peers_note()}"
    )
    return Result(f"Speed of generating from {name}", method, rows)


def sampling_peers(generator: Generator) -> dict[str, Runner]:
    """The same network in other engines, the fastest last."""
    textbook = TextbookGenerator(generator.torch_network(), generator.vocabulary)
    peers = {
        "Textbook loop over nn.LSTM": lambda: len(textbook.generate("\n", _LENGTH, _TEMPERATURE))
    }
    if installed("onnxruntime", "onnx"):
        peers["ONNX Runtime step loop, float32"] = _onnx_loop(generator, int8=False)
        peers["ONNX Runtime step loop, int8"] = _onnx_loop(generator, int8=True)
    return peers


def _onnx_loop(generator: Generator, int8: bool) -> Runner:
    """It has rnnkit's kernels for sampling and copying, so that only the network differs."""
    start = torch.zeros(generator.shape.layers, 2, 1, generator.shape.hidden)
    inputs = {"text": torch.ones(1, 1, 3, dtype=torch.long), "state": start}
    session = onnx_session(generator.torch_network(), inputs, int8)

    def run() -> int:
        step, state, text = np.ones((1, 1, 3), np.int64), start.numpy(), []
        ids, window = np.ones((1, 1), np.int32), nlp.new_window(1)
        for uniform in np.random.default_rng().random(_LENGTH):
            if generator.shape.copy:
                nlp.update_matches(ids, window, step[..., 1:])
            logits, state = session.run(None, {"text": step, "state": state})
            token = nlp.sample_token(logits[0, 0], _TEMPERATURE, 0, 1.0, uniform)
            ids[0, 0] = step[0, 0, 0] = token
            text.append(generator.vocabulary.entry(token))
        return len(text)

    return run


def generator_training(context: Context) -> list[Result]:
    corpus, _ = nlp.shakespeare_split(context.data.file)
    rows = {}
    for times in (8, 4, 2):
        generator = Generator.fit(corpus, **context.run(_PLAIN_SECONDS / times).keywords())
        assert generator.outcome and generator.report
        rows[f"rnnkit, given 1/{times} of the time"] = {
            "seconds": generator.outcome.seconds,
            "nats_per_character": generator.report.bits * math.log(2),
        }
    vocabulary = generator.vocabulary
    bare = replace(Plan.shape, hidden=256)
    for name, shape in (("nn.LSTM of 256", bare), ("rnnkit's network", generator.shape)):
        with seeded(context.run()) as device:
            network = nlp.CharacterNetwork(len(vocabulary), shape).to(device)
        ids = vocabulary.character_ids(corpus.train)
        _plain_loop(network, nlp.BpttBatches(ids, Plan.batch, Plan.chunk, device))
        trained = TextbookGenerator(network.eval(), vocabulary)
        rows[f"Plain loop, {name}"] = {
            "seconds": _PLAIN_SECONDS,
            "nats_per_character": trained.bits_per_character("\n" + corpus.validation)
            * math.log(2),
        }
    method = (
        "Validation loss on Tiny Shakespeare. The plain loop is float32 with Adam at its defaults, "
        "once on a bare LSTM and once on the network that rnnkit chose for the longest budget."
    )
    return [Result("Speed of training a generator", method, rows)]


def _plain_loop(network: torch.nn.Module, batches: nlp.BpttBatches) -> None:
    """Train in float32 with Adam at its defaults, with the state carried from batch to batch."""
    adam, state, step = torch.optim.Adam(network.parameters()), None, 0
    end = time.perf_counter() + _PLAIN_SECONDS
    while time.perf_counter() < end:
        batch = batches.batch(step)
        logits, state = network(batch[:, :-1], state)
        adam.zero_grad()
        functional.cross_entropy(logits.flatten(0, 1), batch[:, 1:, 0].flatten()).backward()
        adam.step()
        state, step = state.detach(), step + 1
