"""From a user's text to a generator: choose a size for the budget, train, and report."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from nlp.generation.copy_mechanism import MAX_ALPHABET
from nlp.generation.corpus import Corpus, Texts, read_corpus
from nlp.generation.generator import Generator
from nlp.generation.ngram import MAX_NGRAM_CHARACTERS, ngram_surprise, text_bootstrap
from nlp.generation.overlap import Copies
from nlp.generation.settings import GeneratorFitOptions, Plan, Shape
from nlp.generation.train import Base, train_network
from nlp.tokenizer import Vocabulary
from rnnkit import ranks
from rnnkit.device import choose_device, cpu_threads, training_dtype
from rnnkit.messages import Message, sentences
from rnnkit.model_folder import Weights, as_stored
from rnnkit.settings import Cell, Run
from rnnkit.stats import Comparison, Draws, Verdict

_LARGE_ALPHABET = 500  # characters past which the output layer shares the embedding table
_CHARACTERS_PER_WEIGHT = 20  # the compute-optimal ratio of text read to network size
_MAX_EPOCHS, _TUNING_EPOCHS = 40, 7


@dataclass(frozen=True)
class Report:
    """How a newly trained generator scores, beside an n-gram baseline."""

    characters: int  # trained on
    held_out: int
    bits: float  # a character, on the held-out text
    ngram_bits: float
    verdict: Verdict
    copies: Copies  # in a sample at the default settings

    def __str__(self) -> str:
        sizes = Message(
            "Trained on {characters:,} characters, and scored on {held_out:,} held out.",
            characters=self.characters,
            held_out=self.held_out,
        )
        notes = [sizes, self.verdict.text]
        if self.verdict.mood != "good":
            notes.append(Message("Try more text, more time or a base model."))
        if self.characters > (count := MAX_NGRAM_CHARACTERS):
            notes.append(Message("The n-gram model counted {count:,} characters.", count=count))
        return sentences(*notes, str(self.copies))


def fit(text: Texts, options: GeneratorFitOptions) -> Generator:
    corpus, seed = read_corpus(text, options.encoding, options.items, options.seed), options.seed
    vocabulary = Vocabulary.of_characters(["\n", corpus.train])
    base, base_shape, known_fraction = None, None, 0.0
    if model := options.load_base(Generator, options.base):
        vocabulary, base_shape = model.vocabulary.extended(vocabulary.entries), model.shape
        known_fraction = float(
            model.vocabulary.character_ids(corpus.validation).astype(bool).mean()
        )
        samples = model.samples("", 32, length=1000, temperature=1, seed=0, loop_control=False)
        base = Base(model.weights, "\n".join(samples))
    vocabulary, cell = Vocabulary(vocabulary.entries[:MAX_ALPHABET]), options.cell or "lstm"
    plan = options.plan or choose_plan(
        corpus, len(vocabulary), cell, options, base_shape, known_fraction
    )
    plan = replace(plan, shape=base_shape or plan.shape)

    def write_sample(weights: Weights) -> str:
        return Generator(plan.shape, vocabulary, weights).generate(length=100, seed=seed)

    weights, outcome = train_network(corpus, vocabulary, plan, options, base, write_sample)
    generator = Generator(plan.shape, vocabulary, as_stored(weights), options.device)
    report = _report(generator, corpus, seed)
    generator.outcome, generator.report = outcome, report
    generator.card = (
        f"# A character {plan.shape.cell.upper()}\n\nTrained with rnnkit on "
        f"{len(corpus.train):,} characters for {outcome.steps:,} steps, seed {seed}. It spends "
        f"{report.bits:.3f} bits a character on validation text; an n-gram model spends "
        f"{report.ngram_bits:.3f}.\n\nIt writes only the characters that it was shown. Of a sample "
        f"at the default settings, {report.copies.share:.0%} was copied from its training text.\n"
    )
    return generator


def _report(generator: Generator, corpus: Corpus, seed: int) -> Report:
    text, metric = corpus.validation, "bits_per_character"
    order, counted = ngram_surprise(corpus, text)
    model, ngram = Message("The model"), Message("a Kneser-Ney {order}-gram model", order=order)
    bootstrap = text_bootstrap(len(text), seed)
    ours, theirs = bootstrap.mean(generator.surprise(text)), bootstrap.mean(counted)
    scored: dict[str, Draws] = {model: {metric: ours}, ngram: {metric: theirs}}
    (verdict,) = Comparison(scored, [model], [ngram], metric, bootstrap).verdicts()
    copies = generator.copied("\n".join(generator.samples("", 8, length=300, seed=seed)), corpus)
    return Report(len(corpus.train), len(text), float(ours[0]), float(theirs[0]), verdict, copies)


def choose_plan(
    corpus: Corpus, alphabet: int, cell: Cell, run: Run, base: Shape | None, known_fraction: float
) -> Plan:
    """The largest network that the budget can train and the corpus can fill.

    The more often it will read the same text, the more dropout it gets. A `base` is tuned gently
    if it knows most of the text's characters, which is the `known_fraction`.
    """
    characters = len(corpus.train)
    on_cpu = choose_device(run.device).type == "cpu"
    batch = 16 if characters < 100_000 else 32 if on_cpu or characters < 5_000_000 else 128
    if run.steps:
        characters_read = float(run.steps * batch * Plan.chunk)
        n_weights = characters_read / 8  # a larger network costs no steps
        shape = base or _choose_shape(cell, alphabet, n_weights, corpus)
    else:
        speed = sum(ranks.all_gather(_multiplies_per_second(cell, run.device)))
        multiplies = run.time_limit * speed
        n_weights = math.sqrt(multiplies / _CHARACTERS_PER_WEIGHT)
        shape = base or _choose_shape(cell, alphabet, n_weights, corpus)
        characters_read = multiplies / _count_weights(shape)
    gentle = known_fraction > 0.8
    # A few sightings of each of thousands of characters are soon learned by heart.
    max_epochs = _TUNING_EPOCHS if gentle else min(_MAX_EPOCHS, max(4, characters / alphabet / 3))
    epochs = min(characters_read / characters, _MAX_EPOCHS)
    repetition = max(0.0, math.log(epochs / 2 + 1e-9) / math.log(_MAX_EPOCHS / 2))  # from 0 to 1
    rate = 0.015 if shape.cell == "lstm" else 0.005
    plan = Plan(
        shape,
        batch,
        rate=rate * min(1, 256 / shape.hidden) ** 0.5 * (0.75 if shape.tied else 1),
        dropout=round(0.25 * repetition**2, 2),
        weight_drop=round(0.35 * repetition, 2),
        epochs=max_epochs,
    )
    if not base:
        return plan
    return replace(plan, rate=plan.rate / (8 if gentle else 4), dropout=0.6 * plan.dropout)


def _multiplies_per_second(cell: Cell, request: str) -> float:
    """Weights times characters read. A measured speed would change the network between runs."""
    device = choose_device(request)
    if device.type != "cpu":
        return 5e11 if device.type == "cuda" else 5e10
    return (1.8e10 if training_dtype(device, cell) else 9e9) * min(cpu_threads(), 16) ** 0.8


def _choose_shape(cell: Cell, alphabet: int, n_weights: float, corpus: Corpus) -> Shape:
    n_weights = min(n_weights, 60_000 + 1.2 * len(corpus.train))
    hidden = min(1024, max(64, 32 * round(math.sqrt(n_weights / 7) / 32)))
    if alphabet > _LARGE_ALPHABET:
        return Shape(cell, hidden // 2, hidden, tied=True, copy=not corpus.items)
    return Shape(cell, 32, hidden, head=3 * hidden // 2, copy=not corpus.items)


def _count_weights(shape: Shape) -> int:
    """Roughly, those that each character passes through in training."""
    recurrent = 4 * shape.hidden * (shape.embedding + (2 * shape.layers - 1) * shape.hidden)
    return recurrent + shape.hidden * shape.head + 1200 * shape.embedding * shape.tied
