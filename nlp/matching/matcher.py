"""Do two sentences mean the same?

Modules that need pandas or torch are imported by the methods that use them, so that a command
which compares two texts starts quickly.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from nlp import PRETRAINED_DIR
from nlp.matching.calibration import Calibration
from nlp.matching.cpu_engine import CpuEngine, weight_shapes
from nlp.matching.settings import (
    DEFAULT_MATCHER,
    DedupeOptions,
    IndexOptions,
    MatcherFitOptions,
    ScoreOptions,
    Shape,
)
from nlp.matching.signals import pair_signals, trim_shared_ends, unknown_fraction
from nlp.normalize import normalize_checked
from nlp.tokenizer import Vocabulary
from rnnkit import model_folder, ranks
from rnnkit.device import accelerator, check_device, explain_oom
from rnnkit.errors import InputError
from rnnkit.messages import Message
from rnnkit.options import takes
from rnnkit.settings import Outcome, PathLike, Source

if TYPE_CHECKING:
    import pandas as pd

    from nlp.matching.dedupe import Duplicates
    from nlp.matching.explain import Explanation
    from nlp.matching.metrics import Report
    from nlp.matching.network import TorchEngine
    from nlp.matching.search import Index

_UNCALIBRATED = Calibration({})
_TASK = "matcher"
_LARGE_JOB = 40_000  # texts; the CPU engine finishes fewer before a GPU has started
_TEXT_A, _TEXT_B = Message("Text A"), Message("Text B")


@dataclass(frozen=True)
class Match:
    probability: float
    is_match: bool
    cosine: float
    unknown: tuple[str, ...]  # characters that the model has never seen


@dataclass(eq=False, repr=False)
class Matcher:
    """A Siamese cosine LSTM with a calibrated probability.

    Get one from `load` or `fit`. Threads may share it.
    """

    shape: Shape
    vocabulary: Vocabulary
    weights: model_folder.Weights
    device: str = "auto"
    calibration: Calibration = _UNCALIBRATED  # of `match` and `score`
    search_calibration: Calibration = _UNCALIBRATED
    card: str = ""
    report: Report | None = None  # of the `fit` that has just made it

    def __post_init__(self) -> None:
        check_device(self.device)

    @classmethod
    def load(cls, model: PathLike = DEFAULT_MATCHER, device: str = "auto") -> Matcher:
        """Open a bundled model by name, or a model folder."""
        stored = model_folder.load(model, _TASK, PRETRAINED_DIR)
        shape, vocabulary = stored.section("shape", Shape), Vocabulary(stored.vocabulary)
        stored.require_shapes(weight_shapes(shape, len(vocabulary)))
        pairs, search = (stored.section(key, Calibration) for key in ("calibration", "search"))
        return cls(shape, vocabulary, stored.weights, device, pairs, search, stored.card)

    @staticmethod
    def bundled() -> list[str]:
        return model_folder.bundled(PRETRAINED_DIR, _TASK)

    @classmethod
    @takes(MatcherFitOptions)
    def fit(cls, data: Source, *, options: MatcherFitOptions) -> Matcher:
        """Learn from labelled pairs, graded pairs, matching pairs alone, or an FAQ.

        `base=None` starts from characters alone. The new matcher's `report` says how it went.
        """
        from nlp.matching.training.fit import fit

        return fit(data, options)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        config = {
            "shape": asdict(self.shape),
            "calibration": asdict(self.calibration),
            "search": asdict(self.search_calibration),
        }
        stored = model_folder.Stored(config, self.weights, self.vocabulary.entries, self.card)
        model_folder.save(path, _TASK, stored, overwrite)

    @property
    def threshold(self) -> float:
        """The probability from which a pair is a match."""
        return self.calibration.threshold

    @property
    def outcome(self) -> Outcome | None:
        """How training ended, for a matcher that `fit` has just made."""
        return self.report.outcome if self.report else None

    def match(self, a: str, b: str) -> Match:
        x, y = normalize_checked([a], _TEXT_A), normalize_checked([b], _TEXT_B)
        probability, cosine = (float(values[0]) for values in self.compare_normalized(x, y))
        unknown = (c for c in dict.fromkeys(x[0] + y[0]) if c not in self.vocabulary)
        return Match(probability, probability >= self.threshold, cosine, tuple(unknown))

    def score(self, texts_a: Iterable[str], texts_b: Iterable[str]) -> np.ndarray:
        """For each pair, the probability that the two mean the same."""
        if isinstance(texts_a, Set) or isinstance(texts_b, Set):
            raise InputError("A set has no order by which to pair its texts. Give lists.")
        a, b = normalize_checked(texts_a, "texts_a"), normalize_checked(texts_b, "texts_b")
        if len(a) != len(b):
            raise InputError(
                "There are {a} texts on one side and {b} on the other.", a=len(a), b=len(b)
            )
        return self.compare_normalized(a, b)[0]

    def encode(self, texts: Iterable[str]) -> np.ndarray:
        """A unit vector for each text."""
        return self.encode_normalized(normalize_checked(texts, "texts"))

    def explain(self, a: str, b: str) -> Explanation:
        """The match, and how each word of each text bears on it."""
        from nlp.matching.explain import explain

        return explain(self, a, b)

    @takes(ScoreOptions)
    def score_table(self, table: Source, *, options: ScoreOptions) -> Iterator[pd.DataFrame]:
        """A table of pairs, piece by piece, with `probability` and `is_match` added."""
        from nlp.matching.data import score_table

        def score(a: list[str], b: list[str]) -> np.ndarray:
            return ranks.map_rows(lambda rows: self.compare_normalized(a[rows], b[rows])[0], len(a))

        return score_table(table, options, score, self.threshold)

    @takes(IndexOptions)
    def index(self, faq: Source, *, options: IndexOptions) -> Index:
        """Make an FAQ table or a list of texts searchable, or open a saved `.index` file."""
        from nlp.matching.search import open_index

        return open_index(self, faq, options)

    @takes(DedupeOptions)
    def dedupe(self, table: Source, *, options: DedupeOptions) -> Duplicates:
        """Remove rows that match an earlier row or, given `against`, a row of that table."""
        from nlp.matching.dedupe import dedupe

        return dedupe(self, table, options)

    # The methods below take texts that are already normalized, and check nothing.

    def encode_normalized(self, texts: Sequence[str]) -> np.ndarray:
        if not texts:
            return np.empty((0, self.shape.vector), np.float32)
        return self._engine(len(texts)).encode(self.vocabulary.tokenize(texts))

    def compare_normalized(
        self, a: Sequence[str], b: Sequence[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each pair's probability and cosine."""
        if not a:
            return np.empty(0), np.empty(0)
        signals, unknown = self.signals(a, b)
        probability = self.calibration.probability(signals) * (1 - unknown)
        # A long shared passage would drown the difference, so that must pass by itself too.
        long = (i for i, text in enumerate(a) if len(text) > 16)
        if trimmed := {i: pair for i in long if (pair := trim_shared_ends(a[i], b[i]))}:
            rows, (first, second) = list(trimmed), zip(*trimmed.values(), strict=True)
            limit = self.compare_normalized(first, second)[0]
            probability[rows] = np.minimum(probability[rows], limit)
        probability[[x == y for x, y in zip(a, b, strict=True)]] = 1
        return probability, np.clip(signals[:, 0], -1, 1)

    def signals(self, a: Sequence[str], b: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Each pair's signals, and the fraction of it that the network could not read."""
        x, y = self.vocabulary.tokenize(a), self.vocabulary.tokenize(b)
        return pair_signals(a, b, self._engine(2 * len(a)).compare(x, y)), unknown_fraction(x, y)

    def known_fraction(self, texts: Sequence[str]) -> np.ndarray:
        """Of each text's tokens, those that are in the vocabulary."""
        tokens = self.vocabulary.tokenize(texts)
        return np.add.reduceat(tokens.ids > 0, tokens.offsets[:-1]) / tokens.lengths

    @cached_property
    def digest(self) -> str:
        """The same for two matchers only if they give the same vectors, saved or not."""
        digest = hashlib.sha256("\0".join(self.vocabulary.entries).encode())
        for _, values in sorted(self.weights.items()):
            digest.update(values.tobytes())
        return digest.hexdigest()

    def _engine(self, texts: int) -> CpuEngine | TorchEngine:
        return self._gpu if accelerator(self.device, texts >= _LARGE_JOB) else self._cpu

    @cached_property
    def _cpu(self) -> CpuEngine:
        return CpuEngine(self.weights, self.shape)

    @cached_property
    def _gpu(self) -> TorchEngine:
        from nlp.matching.network import SiameseNetwork, TorchEngine
        from rnnkit.nn.recurrent import load_weights

        network = load_weights(SiameseNetwork(len(self.vocabulary), self.shape), self.weights)
        with explain_oom():
            return TorchEngine(network.to(accelerator(self.device, large_job=True)).eval())
