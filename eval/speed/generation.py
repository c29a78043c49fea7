"""One stream of sampled text from the same network, run in several ways."""

from __future__ import annotations

import numpy as np
import torch

from eval.results import Result
from eval.speed.onnx import onnx_session
from eval.speed.timing import Runner, has, peers_note, race
from nlp import Generator
from nlp.generation.network import CharacterNetwork
from nlp.generation.settings import Sampling
from nlp.generation.textbook import TextbookGenerator
from rnnkit.recurrent import with_weights

_LENGTH = 2000


def generation_speed() -> Result:
    generator = Generator.load("wells", "cpu")
    network = CharacterNetwork(len(generator.vocabulary), generator.shape)
    textbook = TextbookGenerator(
        with_weights(network, generator.weights).eval(), generator.vocabulary
    )
    runners = {
        "rnnkit": lambda: len(generator.generate("T", _LENGTH)),
        "Textbook loop over nn.LSTM": lambda: len(
            textbook.generate("T", _LENGTH, Sampling.temperature)
        ),
    }
    if has("onnxruntime", "onnx"):
        runners["ONNX Runtime step loop, float32"] = _onnx_loop(generator, network, int8=False)
        runners["ONNX Runtime step loop, int8"] = _onnx_loop(generator, network, int8=True)
    method = f"{_LENGTH:,} characters from wells on the CPU, sampling included.{peers_note()}"
    return Result("Speed of generating", method, race(runners, "characters"))


def _onnx_loop(generator: Generator, network: CharacterNetwork, int8: bool) -> Runner:
    start = torch.zeros(generator.shape.layers, 2, 1, generator.shape.hidden)
    session = onnx_session(
        network, {"ids": torch.ones(1, 1, dtype=torch.long), "state": start}, int8
    )

    def run() -> int:
        ids, state, text = np.ones((1, 1), np.int64), start.numpy(), []
        for noise in np.random.default_rng().gumbel(size=(_LENGTH, len(generator.vocabulary) - 1)):
            logits, state = session.run(None, {"ids": ids, "state": state})
            ids[0, 0] = 1 + (logits[0, 0, 1:] / Sampling.temperature + noise).argmax()
            text.append(generator.vocabulary.entry(ids[0, 0]))
        return len(text)

    return run
