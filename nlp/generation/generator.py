"""Continue text, one character at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from nlp import PRETRAINED_DIR
from nlp.generation.copy_mechanism import MAX_ALPHABET
from nlp.generation.corpus import Corpus, Texts, is_list, read_corpus, read_texts
from nlp.generation.cpu_engine import CpuEngine
from nlp.generation.ngram import MOST_COUNTED, ngram_bits
from nlp.generation.overlap import Copies, find_copies
from nlp.generation.poems import Form
from nlp.generation.sampling import Sampler, until
from nlp.generation.settings import (
    DEFAULT_GENERATOR,
    MAX_LENGTH,
    MAX_SAMPLES,
    Constraint,
    Plan,
    Sampling,
    Shape,
    check_count,
)
from nlp.tokenizer import SPELLING_BITS, UNKNOWN, Vocabulary, from_line_start
from rnnkit import model_folder
from rnnkit.device import accelerator, check_device, explain_oom
from rnnkit.errors import InputError
from rnnkit.settings import Cell, OnProgress, Outcome, PathLike, Run


@dataclass(frozen=True)
class Report:
    characters: int  # trained on
    held_out: int
    bits: float  # a character, on the held-out text
    ngram_order: int
    ngram_bits: float
    copies: Copies  # in a sample at the default settings

    def __str__(self) -> str:
        gain = 1 - self.bits / max(self.ngram_bits, 1e-9)
        part = f" counted on {MOST_COUNTED:,} of them" if self.characters > MOST_COUNTED else ""
        verdict = (
            f"{gain:.0%} better"
            if gain > 0
            else "no better: try more text, more time or a base model"
        )
        return (
            f"Trained on {self.characters:,} characters. On {self.held_out:,} held out, it spends "
            f"{self.bits:.3f} bits a character, against {self.ngram_bits:.3f} for a Kneser-Ney "
            f"{self.ngram_order}-gram model{part}. That is {verdict}.\n{self.copies}\n"
        )


_TASK = "generator"
_DRAFTS = 12  # of a poem


def _spelling(ids: np.ndarray) -> np.ndarray:
    return np.float32(SPELLING_BITS) * (ids[1:] == UNKNOWN)


class Generator:
    """A character language model. Get one from `load` or `fit`; threads may share it."""

    def __init__(
        self,
        shape: Shape,
        vocabulary: Vocabulary,
        weights: model_folder.Weights,
        card: str = "",
        device: str = "auto",
    ) -> None:
        check_device(device)
        if len(weights["embedding.weight"]) != len(vocabulary):
            raise ValueError("the vocabulary and the weights differ in size")
        characters = all(len(entry) == 1 for entry in vocabulary.entries)
        if not characters or "\n" not in vocabulary or len(vocabulary.entries) > MAX_ALPHABET:
            raise ValueError("the vocabulary is not one of characters")
        self.shape, self.vocabulary, self.weights = shape, vocabulary, weights
        self.card, self.device = card, device
        self.outcome: Outcome | None = None
        self.report: Report | None = None
        self._engine = CpuEngine(weights, shape)
        self._sampler = Sampler(self._engine, vocabulary)

    @classmethod
    def load(cls, model: PathLike = DEFAULT_GENERATOR, device: str = "auto") -> Generator:
        """Open a bundled model by name, or a model folder."""
        with model_folder.opened(model, _TASK, PRETRAINED_DIR) as stored:
            shape, vocabulary = Shape(**stored.config["shape"]), Vocabulary(stored.vocabulary)
            return cls(shape, vocabulary, stored.weights, stored.card, device)

    @staticmethod
    def bundled() -> list[str]:
        return model_folder.bundled(PRETRAINED_DIR, _TASK)

    @classmethod
    def fit(
        cls,
        text: Texts,
        *,
        base: PathLike | Generator | None = None,
        items: bool | None = None,
        seconds: float | None = None,
        steps: int | None = None,
        cell: Cell | None = None,
        seed: int = 0,
        device: str = "auto",
        encoding: str | None = None,
        plan: Plan | None = None,
        checkpoint: PathLike | None = None,
        progress: OnProgress | None = None,
    ) -> Generator:
        """Learn a file, a folder or a list of texts, from nothing or from `base`.

        `items` says whether each line stands alone. A run resumes from `checkpoint` if it exists.
        """
        run = Run(seconds, steps, seed, device, checkpoint, progress)
        corpus = read_corpus(text, encoding, items, seed)
        old = base if base is None or isinstance(base, Generator) else cls.load(base, "cpu")
        if old and cell not in (None, old.shape.cell):
            raise InputError(f"The base model's cell is {old.shape.cell}, and cannot be changed.")
        from nlp.generation.sizing import plan_for
        from nlp.generation.train import Start, learn

        vocabulary, start = Vocabulary.of_characters(["\n", corpus.train]), None
        if old:
            vocabulary = old.vocabulary.extended(vocabulary.entries)
            replay_text = old.samples(
                "", 32, length=1000, temperature=1, seed=0, loop_control=False
            )
            start = Start(old.weights, "\n".join(replay_text))
        vocabulary = Vocabulary(vocabulary.entries[:MAX_ALPHABET])
        inherited = old.shape if old else None
        familiar = (
            float(old.vocabulary.character_ids(corpus.validation).astype(bool).mean()) if old else 0
        )
        plan = plan or plan_for(corpus, len(vocabulary), cell or "lstm", run, inherited, familiar)
        shape = inherited or plan.shape

        def write(weights: model_folder.Weights) -> str:
            return cls(shape, vocabulary, weights).generate(length=100, seed=seed)

        weights, outcome = learn(corpus, vocabulary, replace(plan, shape=shape), run, start, write)
        generator = cls(shape, vocabulary, model_folder.as_stored(weights), device=device)
        generator._appraise(corpus, outcome, seed)
        return generator

    def _appraise(self, corpus: Corpus, outcome: Outcome, seed: int) -> None:
        held = corpus.validation
        copies = self.copied("\n".join(self.samples("", 8, length=300, seed=seed)), corpus)
        bits, baseline = self.bits_per_character(held), ngram_bits(corpus, held)
        self.outcome = outcome
        self.report = Report(len(corpus.train), len(held), bits, *baseline, copies)
        self.card = (
            f"# A character {self.shape.cell.upper()}\n\nTrained with rnnkit on "
            f"{len(corpus.train):,} characters for {outcome.steps:,} steps, seed {seed}. It spends "
            f"{bits:.3f} bits a character on validation text; an n-gram model spends "
            f"{baseline[1]:.3f}.\n\nIt writes only the characters that it was shown. Of a sample "
            f"at the default settings, {copies.share:.0%} was copied from its training text.\n"
        )

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        config = {"shape": asdict(self.shape)}
        stored = model_folder.Stored(config, self.weights, self.vocabulary.entries, self.card)
        model_folder.save(path, _TASK, stored, overwrite)

    def generate(
        self,
        prompt: str = "",
        length: int = Sampling.length,
        temperature: float = Sampling.temperature,
        seed: int | None = None,
        *,
        top_k: int = Sampling.top_k,
        top_p: float = Sampling.top_p,
        stop: str | Sequence[str] = (),
        loop_control: bool = Sampling.loop_control,
        allowed: Constraint | None = None,
    ) -> str:
        """The prompt, unchanged, and then `length` new characters, or those before a `stop`."""
        sampling = Sampling(length, temperature, seed, top_k, top_p, stop, loop_control, allowed)
        new = self._sampler.texts(prompt, sampling, 1)[0]
        return prompt + new

    def stream(self, prompt: str = "", *settings: Any, **named: Any) -> Iterator[str]:
        """The new characters of `generate`, each as it is drawn. It takes the same settings."""
        sampling = Sampling(*settings, **named)
        steps = self._sampler.steps(self._sampler.opening(prompt), sampling, 1)
        return until((new[0] for new in steps), sampling.stops)

    def samples(self, prompt: str = "", count: int = 4, **settings: Any) -> list[str]:
        """`count` results of `generate` from one batch, with the prompt read once."""
        sampling = Sampling(**settings)
        check_count("The number of samples", count, 1, MAX_SAMPLES)
        if count * sampling.length > MAX_LENGTH:
            raise InputError(f"One call writes {MAX_LENGTH:,} characters at most, in all samples.")
        return [prompt + new for new in self._sampler.texts(prompt, sampling, count)]

    def poem(
        self,
        first_line: str = "",
        *,
        acrostic: str = "",
        width: int | None = None,
        lines: int | None = None,
        temperature: float = Sampling.temperature,
        seed: int | None = None,
    ) -> str:
        """A poem of 4 or 8 `lines` of `width` 5 or 7, whose lines start with those of `acrostic`.

        Of several drafts, the one that the form had to force least is returned.
        """
        form = Form.of(first_line, acrostic, width, lines)
        allowed, fit = form.constraint(self.vocabulary.entries), np.zeros(_DRAFTS)
        sampling = Sampling(form.length, temperature, seed, allowed=allowed)
        return self._sampler.texts("", sampling, _DRAFTS, fit)[fit.argmax()].rstrip()

    def likeliest(self, prompt: str = "", k: int = 10) -> dict[str, float]:
        """The `k` likeliest characters after `prompt`, with their probabilities."""
        check_count("k", k, 1, MAX_LENGTH)
        logits = self._engine.read(self._sampler.opening(prompt), self._engine.zero_state())
        odds = np.exp(logits[1:] - logits[1:].max(), dtype=np.float64)
        odds /= odds.sum()
        return {self.vocabulary.entries[i]: float(odds[i]) for i in np.argsort(-odds)[:k]}

    def surprise(self, text: str, context: int | None = None) -> np.ndarray:
        """The bits spent on each character. With `context`, memory is wiped that often."""
        if context is not None:
            check_count("The context", context, 1, MAX_LENGTH)
        ids = from_line_start(text, self.vocabulary)
        return self._engine.surprise(ids, context) / math.log(2) + _spelling(ids)

    def bits_per_character(self, text: str, context: int | None = None) -> float:
        """How surprising `text` is to the model; lower is a better fit."""
        if text == "":
            raise InputError("The text is empty.")
        if context is None and (gpu := accelerator(self.device, large_job=False)):
            from nlp.generation.network import CharacterNetwork, nats_per_character
            from rnnkit.nn.recurrent import with_weights

            network = with_weights(CharacterNetwork(len(self.vocabulary), self.shape), self.weights)
            ids = from_line_start(text, self.vocabulary)
            with explain_oom():
                return (
                    nats_per_character(network.to(gpu).eval(), ids) / math.log(2)
                    + _spelling(ids).mean()
                )
        return float(self.surprise(text, context).mean(dtype=np.float64))

    @staticmethod
    def copied(sample: str, corpus: Texts, encoding: str | None = None) -> Copies:
        """How much of `sample` is lifted from `corpus`, which is given as it is to `fit`."""
        text = read_texts(corpus, encoding)
        items = corpus.items if isinstance(corpus, Corpus) else is_list(text)
        return find_copies(sample, text, items)
