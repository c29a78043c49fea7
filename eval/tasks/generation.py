"""Bits per character on held-out text; lower is better."""

from __future__ import annotations

import math

from eval.results import Context, Result
from nlp import Generator
from nlp.generation.corpus import Corpus
from nlp.generation.ngram import ngram_bits
from nlp.pretrained import wells_recipe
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


def wells(context: Context) -> list[Result]:
    corpus, test = _wells_text(context)
    generator = Generator.load("wells", context.device)
    rows = {"wells": {BITS: generator.bits_per_character(test)}} | counting_baselines(corpus, test)
    method = (
        f"The last 5% of each book's paragraphs, {len(test):,} characters. The n-gram model counts "
        "the same training text, and its order is chosen on the same validation text."
    )
    sample = generator.generate("The Time Traveller", 300, seed=context.seed)
    return [Result("H. G. Wells", method, rows, {"wells": sample})]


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
