"""Checks that need no download."""

from __future__ import annotations

from eval import SAMPLES
from eval.results import Context, Result
from eval.scoring.pairs import score_pairs
from eval.scoring.text import score_text
from nlp import Generator, Matcher, read_pairs
from rnnkit import CELLS, read_text
from timeseries import textbook


def sample(context: Context) -> list[Result]:
    """The bundled models on small files that a language model wrote and labelled."""
    pairs, prose = read_pairs(SAMPLES / "loan_pairs.tsv"), read_text(SAMPLES / "prose.txt")
    matchers = {name: Matcher.load(name, context.device) for name in Matcher.bundled()}
    generators = {"wells": Generator.load("wells", context.device)}
    how = "Model-labelled questions about loans. So few show that a model works, not how well."
    return [
        score_pairs("Sample pairs", how, matchers, pairs, context.seed)[0],
        score_text("Sample prose", "Model-written English.", generators, prose, context.seed),
    ]


def hello(context: Context) -> list[Result]:
    rows = {}
    for cell in CELLS:
        predicted, difference = textbook.hello(cell, context.device, context.seed)
        right = sum(a == b for a, b in zip(predicted, "ohlol", strict=True))
        rows[f"{cell.upper()} says {predicted}"] = {
            "letters_right": float(right),
            "stepwise_difference": difference,
        }
    return [Result("hello to ohlol", "A check of each cell on the chosen device.", rows)]
