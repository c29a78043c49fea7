"""Bits per character on held-out text; lower is better."""

from __future__ import annotations

import math

from eval.results import Context, Result
from nlp import Generator
from nlp.generation.corpus import Corpus
from nlp.generation.ngram import ngram_bits
from nlp.generation.poems import is_regular
from nlp.pretrained import shakespeare_recipe, tang_recipe, wells_recipe
from rnnkit.text import read_text

BITS = "bits_per_character"
_TEXTBOOK_SECONDS = 60


def counting_baselines(corpus: Corpus, test: str) -> dict[str, dict[str, float]]:
    order, bits = ngram_bits(corpus, test)
    return {
        f"Kneser-Ney {order}-gram": {BITS: bits},
        "Even guess": {BITS: math.log2(len(set(corpus.train)))},
    }


def _wells_text(context: Context) -> tuple[Corpus, str]:
    return wells_recipe.split([context.data.file(book) for book in wells_recipe.BOOKS])


def _appraise(
    title: str, how: str, name: str, generator: Generator, corpus: Corpus, test: str, seed: int
) -> Result:
    texts = generator.samples("", 20, length=1000, seed=seed)
    rows = {
        name: {BITS: generator.bits_per_character(test)},
        f"{name}, 256 characters of context": {BITS: generator.bits_per_character(test, 256)},
    }
    ngram, counted = next(iter(counting_baselines(corpus, test).items()))
    rows[ngram] = counted
    for row in rows.values():
        row["nats_per_character"] = row[BITS] * math.log(2)
        row["percent_below_ngram"] = 100 * (1 - row[BITS] / counted[BITS])
    rows[name]["percent_copied"] = 100 * generator.copied("\n".join(texts), corpus).share
    if corpus.items:
        poems = generator.samples("", 500, length=100, stop="\n", seed=seed)
        rows[name]["percent_regular"] = 100 * sum(map(is_regular, poems)) / len(poems)
    method = (
        f"{how}, {len(test):,} characters. State is carried through, or wiped every 256 "
        "characters as nanoGPT measures. The n-gram model counts the same training text, and its "
        "order is chosen on the same validation text. Copying is measured on 20,000 characters "
        f"drawn at the default settings{', and form on 500 free poems' if corpus.items else ''}."
    )
    return Result(title, method, rows, {name: texts[0][:300].rpartition("\n")[0] or texts[0][:300]})


def wells(context: Context) -> list[Result]:
    how, model = "The last 5% of each book's paragraphs", Generator.load("wells", context.device)
    return [_appraise("H. G. Wells", how, "wells", model, *_wells_text(context), context.seed)]


def tang(context: Context) -> list[Result]:
    text = tang_recipe.split(context.data.file(tang_recipe.FILE))
    how, model = "A random 5% of the poems", Generator.load("tang", context.device)
    return [_appraise("Tang poems", how, "tang", model, *text, context.seed)]


def shakespeare(context: Context) -> list[Result]:
    text = shakespeare_recipe.split(context.data.file(shakespeare_recipe.FILE))
    model = Generator.load("shakespeare", context.device)
    return [
        _appraise("Tiny Shakespeare", "The last 10%", "shakespeare", model, *text, context.seed)
    ]


def shakespeare_two_minutes(context: Context) -> list[Result]:
    text = shakespeare_recipe.split(context.data.file(shakespeare_recipe.FILE))
    model = Generator.fit(text[0], **context.run(120).keywords())
    title, how = "Tiny Shakespeare in two minutes", "Generator.fit with its defaults. The last 10%"
    return [_appraise(title, how, "Two minutes", model, *text, context.seed)]


def wells_textbook(context: Context) -> list[Result]:
    from nlp.generation import textbook

    corpus, test = _wells_text(context)
    book = textbook.letters(read_text(context.data.file("text/timemachine.txt")))
    size = textbook.CHARACTERS
    opening, held = Corpus(book[:size], book[size : 2 * size]), book[-size:]

    whole = textbook.TextbookGenerator.fit(corpus, context.run(_TEXTBOOK_SECONDS))
    beside = {
        "wells": {BITS: Generator.load("wells", context.device).bits_per_character(test)},
        "Textbook character LSTM": {BITS: whole.bits_per_character(test)},
    }
    reciter = textbook.TextbookGenerator.fit(opening, context.run(steps=textbook.STEPS))
    recited = {
        "Textbook, on its training text": {BITS: reciter.bits_per_character(opening.train)},
        "Textbook, on held-out text": {BITS: reciter.bits_per_character(held)},
    }
    return [
        Result(
            "H. G. Wells beside the textbook",
            f"The textbook's network and optimiser, given {_TEXTBOOK_SECONDS} s on the same text.",
            beside | counting_baselines(corpus, test),
        ),
        Result(
            "The textbook recipe as it is taught",
            f"1,000 epochs on the first {size:,} characters of The Time Machine, in lower-case "
            f"letters. The held-out text is its last {size:,}.",
            recited | counting_baselines(opening, held),
            {"Textbook": reciter.generate("time traveller", 200)},
        ),
    ]
