"""A trained matcher's parts, working on texts already in their plain form."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from nlp.matching.calibration import Calibration
from nlp.matching.cpu_engine import CpuEngine
from nlp.matching.settings import Shape
from nlp.matching.signals import differing_parts, signals, unreadable_share
from nlp.tokenizer import Vocabulary
from rnnkit.device import accelerator, explain_oom
from rnnkit.model_folder import Stored, Weights

if TYPE_CHECKING:
    from nlp.matching.network import TorchEngine

_LARGE_JOB = 40_000  # texts; the CPU engine is through fewer before a GPU has started


@dataclass(frozen=True, eq=False)
class Model:
    shape: Shape
    vocabulary: Vocabulary
    weights: Weights
    device: str
    calibration: Calibration = field(default_factory=lambda: Calibration({}))  # the strict score
    search: Calibration = field(default_factory=lambda: Calibration({}))  # of similarity alone

    @classmethod
    def from_stored(cls, stored: Stored, device: str) -> Model:
        shape = Shape(**stored.config["shape"])
        calibrations = (Calibration(**stored.config[name]) for name in ("calibration", "search"))
        model = cls(shape, Vocabulary(stored.vocabulary), stored.weights, device, *calibrations)
        if len(model.vocabulary) != len(model._cpu.embedding):
            raise ValueError("the vocabulary and the weights differ in size")
        return model

    def stored(self, card: str) -> Stored:
        config = {name: asdict(getattr(self, name)) for name in ("shape", "calibration", "search")}
        return Stored(config, self.weights, self.vocabulary.entries, card)

    @cached_property
    def digest(self) -> str:
        """The same for two models only if they give the same vectors, saved or not."""
        digest = hashlib.sha256("\0".join(self.vocabulary.entries).encode())
        for _, values in sorted(self.weights.items()):
            digest.update(values.tobytes())
        return digest.hexdigest()

    @cached_property
    def _cpu(self) -> CpuEngine:
        return CpuEngine(self.weights, self.shape)

    @cached_property
    def _gpu(self) -> TorchEngine:
        from nlp.matching.network import SiameseNetwork, TorchEngine
        from rnnkit.nn.recurrent import with_weights

        network = with_weights(SiameseNetwork(len(self.vocabulary), self.shape), self.weights)
        with explain_oom():
            return TorchEngine(network.to(accelerator(self.device, large_job=True)).eval())

    def _engine(self, texts: int) -> CpuEngine | TorchEngine:
        return self._gpu if accelerator(self.device, texts >= _LARGE_JOB) else self._cpu

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        if not texts:
            return np.empty((0, self.shape.vector), np.float32)
        return self._engine(len(texts)).encode(self.vocabulary.tokenize(texts))

    def known_share(self, texts: Sequence[str]) -> np.ndarray:
        cut = self.vocabulary.tokenize(texts)
        return np.add.reduceat(cut.ids > 0, cut.offsets[:-1]) / cut.lengths

    def signals(self, a: Sequence[str], b: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Each pair's signals, and the share of it that the network could not read."""
        x, y = self.vocabulary.tokenize(a), self.vocabulary.tokenize(b)
        return signals(a, b, self._engine(2 * len(a)).compare(x, y)), unreadable_share(x, y)

    def compare(self, a: Sequence[str], b: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Each pair's probability and cosine."""
        if not a:
            return np.empty(0), np.empty(0)
        found, unreadable = self.signals(a, b)
        probability = self.calibration.probability(found) * (1 - unreadable)
        # A long shared passage would drown the difference, so that must pass by itself too.
        long = (i for i, text in enumerate(a) if len(text) > 16)
        if parts := {i: own for i in long if (own := differing_parts(a[i], b[i]))}:
            rows, (first, second) = list(parts), zip(*parts.values(), strict=True)
            probability[rows] = np.minimum(probability[rows], self.compare(first, second)[0])
        probability[[x == y for x, y in zip(a, b, strict=True)]] = 1
        return probability, np.clip(found[:, 0], -1, 1)
