"""Continue text, one character at a time."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from nlp import SHELF
from nlp.generation.corpus import Corpus, read_corpus
from nlp.generation.engine import Engine, draw
from nlp.generation.settings import DEFAULT_GENERATOR, Plan, Sampling, Shape
from nlp.plain import TYPOGRAPHY
from nlp.vocabulary import Vocabulary
from rnnkit import folder
from rnnkit.device import accelerator, check_device
from rnnkit.errors import InputError
from rnnkit.settings import Cell, OnProgress, Outcome, PathLike, Run

_TASK = "generator"


class Generator:
    """A character language model. Get one from `load` or `fit`; threads may share it."""

    def __init__(
        self,
        shape: Shape,
        vocabulary: Vocabulary,
        weights: folder.Weights,
        card: str,
        device: str = "auto",
    ) -> None:
        check_device(device)
        if not len(weights["embedding.weight"]) == len(weights["output.bias"]) == len(vocabulary):
            raise ValueError("the vocabulary and the weights differ in size")
        self.shape, self.vocabulary, self.weights = shape, vocabulary, weights
        self.card, self.device = card, device
        self.outcome: Outcome | None = None
        self._engine = Engine(weights, shape)

    @classmethod
    def load(cls, model: PathLike = DEFAULT_GENERATOR, device: str = "auto") -> Generator:
        """Open a bundled model by name, or a model folder."""
        with folder.opened(model, _TASK, SHELF) as stored:
            shape, vocabulary = Shape(**stored.config["shape"]), Vocabulary(stored.vocabulary)
            return cls(shape, vocabulary, stored.weights, stored.card, device)

    @staticmethod
    def bundled() -> list[str]:
        return folder.bundled(SHELF, _TASK)

    @classmethod
    def fit(
        cls,
        text: PathLike | Corpus,
        *,
        seconds: float | None = None,
        steps: int | None = None,
        cell: Cell = "lstm",
        seed: int = 0,
        device: str = "auto",
        encoding: str | None = None,
        plan: Plan | None = None,
        checkpoint: PathLike | None = None,
        progress: OnProgress | None = None,
    ) -> Generator:
        """Learn a text file. A run resumes from `checkpoint` if that file exists."""
        run = Run(seconds, steps, seed, device, checkpoint, progress)
        corpus = read_corpus(text, encoding)
        from nlp.generation.training import learn, plan_for

        plan = plan or plan_for(len(corpus.train), cell)
        vocabulary = Vocabulary.of_characters(["\n", corpus.train])
        weights, outcome = learn(corpus, vocabulary, plan, run)
        card = (
            f"# A character {plan.shape.cell.upper()}\n\nTrained with rnnkit on "
            f"{len(corpus.train):,} characters for {outcome.steps:,} steps, seed {seed}. It spends "
            f"{-outcome.score:.3f} bits a character on validation text.\n\nIt writes only the "
            "characters that it was shown, and may repeat passages of its training text.\n"
        )
        generator = cls(plan.shape, vocabulary, folder.as_stored(weights), card, device)
        generator.outcome = outcome
        return generator

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        config = {"shape": asdict(self.shape)}
        stored = folder.Stored(config, self.weights, self.vocabulary.entries, self.card)
        folder.save(path, _TASK, stored, overwrite)

    def generate(
        self,
        prompt: str = "",
        length: int = Sampling.length,
        temperature: float = Sampling.temperature,
        seed: int | None = None,
    ) -> str:
        """The prompt, unchanged, and then `length` new characters."""
        new = self.stream(prompt, length, temperature, seed)
        return prompt + "".join(new)

    def stream(
        self,
        prompt: str = "",
        length: int = Sampling.length,
        temperature: float = Sampling.temperature,
        seed: int | None = None,
    ) -> Iterator[str]:
        """The new characters of `generate`, each as it is drawn."""
        ids = self._spell(prompt)
        return self._continue(ids[ids > 0], Sampling(length, temperature, seed))

    def _continue(self, ids: np.ndarray, sampling: Sampling) -> Iterator[str]:
        state, temperature = self._engine.zero_state(), float(sampling.temperature)
        for chance in np.random.default_rng(sampling.seed).random(sampling.length):
            token = draw(self._engine.read(ids, state), temperature, chance)
            yield self.vocabulary.entry(token)
            ids = np.array([token], np.int32)

    def bits_per_character(self, text: str) -> float:
        """How surprising `text` is to the model; lower is a better fit."""
        ids = self._spell(text)
        if not text:
            raise InputError("The text is empty.")
        if gpu := accelerator(self.device, large_job=False):
            from nlp.generation.network import CharacterNetwork, nats_per_character
            from rnnkit.recurrent import with_weights

            network = with_weights(CharacterNetwork(len(self.vocabulary), self.shape), self.weights)
            return nats_per_character(network.to(gpu).eval(), ids) / math.log(2)
        return float(self._engine.surprise(ids).mean(dtype=np.float64)) / math.log(2)

    def _spell(self, text: str) -> np.ndarray:
        """Ids from the start of a line. An unknown character is read as its nearest known form."""
        if not isinstance(text, str):
            raise InputError(f"Expected a text, not {text!r:.40}.")
        stand_ins = {}
        for character in set(text) - self.vocabulary.ids.keys():
            bare = unicodedata.normalize("NFKD", character)[0]
            forms = (TYPOGRAPHY.get(character, bare), character.swapcase())
            stand_ins[ord(character)] = next((f for f in forms if f in self.vocabulary), character)
        return self.vocabulary.spell("\n" + text.translate(stand_ins))
