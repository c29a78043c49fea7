"""What the fastest installed peer would need for a job, timed on a part of it and scaled up."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from eval.speed.forecasting import chronos
from eval.speed.generation import onnx_loop
from eval.speed.matching import minilm, plain_lstms
from eval.speed.timing import has
from nlp import Generator, Matcher, TextbookGenerator
from nlp.generation.network import CharacterNetwork
from rnnkit.nn.recurrent import load_weights

_TEXTS, _SERIES = 256, 100


def _seconds(run: Callable[[], object]) -> float:
    run()
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


class Rivals:
    def __init__(self) -> None:
        if has("sentence_transformers"):
            self.encoder, self.encode = [*minilm().items()][-1]
        else:
            self.encoder, self.encode = next(iter(plain_lstms(Matcher.load(device="cpu")).items()))
        wells = Generator.load("wells", "cpu")
        network = load_weights(CharacterNetwork(len(wells.vocabulary), wells.shape), wells.weights)
        textbook = TextbookGenerator(network.eval(), wells.vocabulary)
        self.writer, self.write = "the textbook loop", lambda: len(textbook.generate("T", 500, 1))
        if has("onnxruntime", "onnx"):
            self.writer, self.write = "ONNX Runtime in int8", onnx_loop(wells, network, int8=True)

    def __str__(self) -> str:
        forecasting = "Chronos-Bolt small" if has("chronos") else "none that is installed"
        return (
            f"The peer is timed on part of the job, against Python. For texts it is {self.encoder}"
            f", only encoding them, and MiniLM cuts a long one short;"
            f" for generating, {self.writer}; for forecasts, {forecasting}."
        )

    def seconds(self, feature: str, items: list[str] | int, file: Path) -> float | None:
        if isinstance(items, list):
            part = items[:: 1 + len(items) // _TEXTS]
            return _seconds(lambda: self.encode(part)) * len(items) / len(part)
        if feature == "generate":
            return items * _seconds(self.write) / self.write()
        if not has("chronos"):
            return None
        started, table = time.perf_counter(), pd.read_csv(file, parse_dates=["ds"])
        reading = time.perf_counter() - started
        return reading + _seconds(chronos(table[table.unique_id < _SERIES])) * max(
            1, items / _SERIES
        )
