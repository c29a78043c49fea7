"""One stream of sampled text from the same network, run in several ways."""

from __future__ import annotations

import numpy as np
import torch

from eval import SAMPLES
from eval.results import Result
from eval.speed.onnx import onnx_session
from eval.speed.timing import Runner, has, peers_note, race
from nlp import GenerateOptions, Generator, TextbookGenerator
from nlp.generation import copy_mechanism
from nlp.generation.network import CharacterNetwork, nats_per_character
from nlp.generation.sampling import sample_token
from rnnkit import read_text
from rnnkit.nn.recurrent import load_weights

_LENGTH = 2000


def generation_speed() -> list[Result]:
    return [_race(name) for name in ("wells", "tang")]


def _race(name: str) -> Result:
    generator = Generator.load(name, "cpu")
    network = CharacterNetwork(len(generator.vocabulary), generator.shape)
    load_weights(network, generator.weights).eval()
    textbook = TextbookGenerator(network, generator.vocabulary)
    runners = {
        "rnnkit": lambda: len(generator.generate("", _LENGTH)),
        "Textbook loop over nn.LSTM": lambda: len(
            textbook.generate("\n", _LENGTH, GenerateOptions.temperature)
        ),
        "rnnkit, 16 samples in a batch": lambda: sum(
            map(len, generator.samples("", 16, length=_LENGTH // 4))
        ),
    }
    if has("onnxruntime", "onnx"):
        runners["ONNX Runtime step loop, float32"] = onnx_loop(generator, network, int8=False)
        runners["ONNX Runtime step loop, int8"] = onnx_loop(generator, network, int8=True)
    rows = race(runners, "characters")
    text = read_text(SAMPLES / ("verse.txt" if name == "tang" else "prose.txt"))
    exact = nats_per_character(network, generator.vocabulary.character_ids("\n" + text)) / np.log(2)
    rows["rnnkit"]["percent_more_bits"] = 100 * (generator.bits_per_character(text) / exact - 1)
    method = (
        f"{_LENGTH:,} characters on the CPU, sampling included; the peers do no loop control. The "
        f"bits are those of rnnkit's int8 weights over float32, on {len(text):,} characters of "
        f"model-written text.{peers_note()}"
    )
    return Result(f"Speed of generating from {name}", method, rows)


def onnx_loop(generator: Generator, network: CharacterNetwork, int8: bool) -> Runner:
    start = torch.zeros(generator.shape.layers, 2, 1, generator.shape.hidden)
    inputs = {"text": torch.ones(1, 1, 3, dtype=torch.long), "state": start}
    session, rng = onnx_session(network, inputs, int8), np.random.default_rng()

    def run() -> int:
        step, state, text = np.ones((1, 1, 3), np.int64), start.numpy(), []
        ids, memory = np.ones((1, 1), np.int32), copy_mechanism.new_window(1)
        for chance in rng.random(_LENGTH):
            if generator.shape.copy:
                copy_mechanism.update_matches(ids, memory, step[..., 1:])
            logits, state = session.run(None, {"text": step, "state": state})
            token = sample_token(logits[0, 0], GenerateOptions.temperature, 0, 1.0, chance)
            ids[0, 0] = step[0, 0, 0] = token
            text.append(generator.vocabulary.entry(token))
        return len(text)

    return run
