"""Bits per character on held-out text; lower is better."""

from __future__ import annotations

import math
from contextlib import suppress

import nlp
from eval.data import UnavailableError
from eval.results import Context, Result
from eval.scoring.text import BITS, score_text
from nlp import Corpus, Generator, is_regular, ngram_surprise
from rnnkit import read_text

_TEXTBOOK_SECONDS = 60
_WINDOW = 256  # characters of context, as nanoGPT measures


def _counting_baselines(corpus: Corpus, test: str) -> dict[str, dict[str, float]]:
    order, bits = ngram_surprise(corpus, test)
    return {
        f"Kneser-Ney {order}-gram": {BITS: float(bits.mean())},
        "Uniform guess": {BITS: math.log2(len(set(corpus.train)))},
    }


def _score(
    title: str, how: str, models: dict[str, Generator], split: tuple[Corpus, str], context: Context
) -> Result:
    corpus, test = split
    return score_text(title, how, models, test, context.seed, corpus, _WINDOW)


def wells(context: Context) -> list[Result]:
    (corpus, test), peers = nlp.wells_split(context.data.file), {}
    with suppress(UnavailableError):
        wide = nlp.wells_with_sentences(corpus, test, context.data.file)
        order, bits = ngram_surprise(wide, test, len(wide.train))
        peers[f"Kneser-Ney {order}-gram, with those sentences"] = bits
    how = "The last 5% of each book's paragraphs. wells has also read Common Voice's sentences."
    models = {"wells": Generator.load("wells", context.device)}
    return [score_text("H. G. Wells", how, models, test, context.seed, corpus, _WINDOW, peers)]


def tang(context: Context) -> list[Result]:
    split = nlp.tang_split(context.data.file)
    model = Generator.load("tang", context.device)
    result = _score("Tang poems", "A random 5% of the poems.", {"tang": model}, split, context)
    poems = model.samples("", 500, length=100, stop="\n", seed=context.seed)
    result.rows["tang"]["percent_regular"] = 100 * sum(map(is_regular, poems)) / len(poems)
    result.method += f" Form is counted in {len(poems)} unconstrained poems."
    return [result]


def shakespeare(context: Context) -> list[Result]:
    split = nlp.shakespeare_split(context.data.file)
    model = Generator.load("shakespeare", context.device)
    return [_score("Tiny Shakespeare", "The last 10%.", {"shakespeare": model}, split, context)]


def shakespeare_2min(context: Context) -> list[Result]:
    split = nlp.shakespeare_split(context.data.file)
    model = Generator.fit(split[0], **context.run(120).keywords())
    title, how = "Tiny Shakespeare in two minutes", "Generator.fit's defaults, on the last 10%."
    return [_score(title, how, {"Two minutes": model}, split, context)]


def wells_textbook(context: Context) -> list[Result]:
    textbook = nlp.TextbookGenerator
    corpus, test = nlp.wells_split(context.data.file)
    book = textbook.letters(read_text(context.data.file("text/timemachine.txt")))
    size = textbook.CHARACTERS
    opening, ending = Corpus(book[:size], book[size : 2 * size]), book[-size:]

    whole = textbook.fit(corpus, context.run(_TEXTBOOK_SECONDS))
    beside = {
        "wells": {BITS: Generator.load("wells", context.device).bits_per_character(test)},
        "Textbook character LSTM": {BITS: whole.bits_per_character(test)},
    }
    reciter = textbook.fit(opening, context.run(steps=textbook.STEPS))
    recited = {
        "Textbook, on its training text": {BITS: reciter.bits_per_character(opening.train)},
        "Textbook, on held-out text": {BITS: reciter.bits_per_character(ending)},
    }
    return [
        Result(
            "H. G. Wells beside the textbook",
            f"The textbook's network and optimiser, given {_TEXTBOOK_SECONDS} s on the same text.",
            beside | _counting_baselines(corpus, test),
        ),
        Result(
            "The textbook recipe as it is taught",
            f"1,000 epochs on the first {size:,} characters of The Time Machine, in lower-case "
            f"letters. The held-out text is its last {size:,}.",
            recited | _counting_baselines(opening, ending),
            {"Textbook": reciter.generate("time traveller", 200)},
        ),
    ]
