"""Continue text, one character at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from nlp import PRETRAINED_DIR
from nlp.generation.copy_mechanism import MAX_ALPHABET
from nlp.generation.corpus import Corpus, Texts, is_list, read_texts
from nlp.generation.cpu_engine import CpuEngine, weight_shapes
from nlp.generation.overlap import Copies, find_copies
from nlp.generation.poems import Form
from nlp.generation.sampling import Sampler, until_stop
from nlp.generation.settings import (
    DEFAULT_GENERATOR,
    MAX_LENGTH,
    MAX_SAMPLES,
    GenerateOptions,
    GeneratorFitOptions,
    PoemOptions,
    Shape,
)
from nlp.tokenizer import Vocabulary, from_line_start, unknown_bits
from rnnkit import model_folder
from rnnkit.device import accelerator, check_device, explain_oom
from rnnkit.errors import InputError
from rnnkit.options import check, takes
from rnnkit.settings import Outcome, PathLike

if TYPE_CHECKING:
    from nlp.generation.fit import Report
    from nlp.generation.network import CharacterNetwork

_TASK = "generator"
_POEM_DRAFTS = 12
_COPY_KEY = "echo"  # what config.json calls `Shape.copy`


@dataclass(eq=False, repr=False)
class Generator:
    """A character language model. Get one from `load` or `fit`. Threads may share it."""

    shape: Shape
    vocabulary: Vocabulary
    weights: model_folder.Weights
    device: str = "auto"
    card: str = ""
    report: Report | None = None  # these two are of the `fit` that has just made it
    outcome: Outcome | None = None

    def __post_init__(self) -> None:
        check_device(self.device)

    @classmethod
    def load(cls, model: PathLike = DEFAULT_GENERATOR, device: str = "auto") -> Generator:
        """Open a bundled model by name, or a model folder."""
        stored = model_folder.load(model, _TASK, PRETRAINED_DIR)
        if isinstance(section := stored.config.get("shape"), dict):
            section["copy"] = section.pop(_COPY_KEY, False)
        shape, vocabulary = stored.section("shape", Shape), Vocabulary(stored.vocabulary)
        is_alphabet = all(len(entry) == 1 for entry in vocabulary.entries) and "\n" in vocabulary
        stored.require(is_alphabet and len(vocabulary) <= MAX_ALPHABET + 1, model_folder.VOCABULARY)
        stored.require_shapes(weight_shapes(shape, len(vocabulary)))
        return cls(shape, vocabulary, stored.weights, device, stored.card)

    @staticmethod
    def bundled() -> list[str]:
        return model_folder.bundled(PRETRAINED_DIR, _TASK)

    @classmethod
    @takes(GeneratorFitOptions)
    def fit(cls, text: Texts, *, options: GeneratorFitOptions) -> Generator:
        """Learn a file, a folder or a list of texts, from nothing or from `base`.

        `items` says whether each line stands alone. A run resumes from `checkpoint` if it exists.
        """
        from nlp.generation.fit import fit

        return fit(text, options)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        shape = asdict(self.shape)
        shape[_COPY_KEY] = shape.pop("copy")
        config = {"shape": shape}
        stored = model_folder.Stored(config, self.weights, self.vocabulary.entries, self.card)
        model_folder.save(path, _TASK, stored, overwrite)

    @takes(GenerateOptions)
    def generate(self, prompt: str = "", *, options: GenerateOptions) -> str:
        """The prompt, unchanged, and then `length` new characters, or those before a `stop`."""
        (new,) = self._sampler.texts(prompt, options, 1)
        return prompt + new

    @takes(GenerateOptions)
    def stream(self, prompt: str = "", *, options: GenerateOptions) -> Iterator[str]:
        """The new characters of `generate`, each as it is drawn."""
        steps = self._sampler.steps(self._sampler.prompt_ids(prompt), options, 1)
        return until_stop((new[0] for new in steps), options.stops)

    @takes(GenerateOptions)
    def samples(self, prompt: str = "", count: int = 4, *, options: GenerateOptions) -> list[str]:
        """`count` results of `generate` from one batch, with the prompt read once."""
        count = check("count", count, int, low=1, high=MAX_SAMPLES)
        if count * options.length > MAX_LENGTH:
            raise InputError(
                "One call writes {limit:,} characters at most, in all samples.", limit=MAX_LENGTH
            )
        return [prompt + new for new in self._sampler.texts(prompt, options, count)]

    @takes(PoemOptions)
    def poem(self, first_line: str = "", *, options: PoemOptions) -> str:
        """A poem of 4 or 8 `lines` of `width` 5 or 7, whose lines start with those of `acrostic`.

        Of several drafts, the one that the form had to force least is returned.
        """
        form = Form.of(check("first_line", first_line, str), options)
        allowed = form.constraint(self.vocabulary.entries)
        sampling = GenerateOptions(form.length, options.temperature, options.seed, allowed=allowed)
        log_probability = np.zeros(_POEM_DRAFTS)
        drafts = self._sampler.texts("", sampling, _POEM_DRAFTS, log_probability)
        return drafts[log_probability.argmax()].rstrip()

    def likeliest(self, prompt: str = "", k: int = 10) -> dict[str, float]:
        """The `k` likeliest characters after `prompt`, with their probabilities."""
        k, engine = check("k", k, int, low=1), self._sampler.engine
        logits = engine.read(self._sampler.prompt_ids(prompt), engine.zero_state())
        probability = np.exp(logits[1:] - logits[1:].max(), dtype=np.float64)
        probability /= probability.sum()
        best = np.argsort(-probability)[:k]
        return {self.vocabulary.entries[i]: float(probability[i]) for i in best}

    def surprise(self, text: str, context: int | None = None) -> np.ndarray:
        """The bits spent on each character. With `context`, the state is reset that often."""
        context = check("context", context, int | None, low=1)
        ids = from_line_start(text, self.vocabulary)
        return self._sampler.engine.surprise(ids, context) / math.log(2) + unknown_bits(ids[1:])

    def bits_per_character(self, text: str, context: int | None = None) -> float:
        """How surprising `text` is to the model; lower is a better fit."""
        if not check("text", text, str):
            raise InputError("The text is empty.")
        if context is None and (gpu := accelerator(self.device, large_job=False)):
            from nlp.generation.network import nats_per_character

            ids = from_line_start(text, self.vocabulary)
            with explain_oom():
                nats = nats_per_character(self.torch_network().to(gpu), ids)
            return nats / math.log(2) + unknown_bits(ids[1:]).mean()
        return float(self.surprise(text, context).mean(dtype=np.float64))

    @staticmethod
    def copied(sample: str, corpus: Texts, encoding: str | None = None) -> Copies:
        """How much of `sample` is lifted from `corpus`, which is given as it is to `fit`."""
        text = read_texts(corpus, check("encoding", encoding, str | None))
        items = corpus.items if isinstance(corpus, Corpus) else is_list(text)
        return find_copies(check("sample", sample, str), text, items)

    def torch_network(self) -> CharacterNetwork:
        """A copy of the network as a torch module on the CPU."""
        from nlp.generation.network import CharacterNetwork
        from rnnkit.nn.recurrent import load_weights

        return load_weights(CharacterNetwork(len(self.vocabulary), self.shape), self.weights).eval()

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(CpuEngine(self.weights, self.shape), self.vocabulary)
