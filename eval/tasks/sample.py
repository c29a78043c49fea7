"""A check that needs no download, on small files that a language model wrote and labelled."""

from __future__ import annotations

from eval import SAMPLES
from eval.results import Context, Result
from eval.scoring.pairs import score_pairs
from eval.scoring.text import score_text
from nlp import Generator, Matcher, read_pairs
from rnnkit import read_text


def sample(context: Context) -> list[Result]:
    pairs, prose = read_pairs(SAMPLES / "loan_pairs.tsv"), read_text(SAMPLES / "prose.txt")
    matchers = {name: Matcher.load(name, context.device) for name in Matcher.bundled()}
    generators = {"wells": Generator.load("wells", context.device)}
    how = "Model-labelled questions about loans. So few show that a model works, not how well."
    return [
        score_pairs("Sample pairs", how, matchers, pairs, context.seed)[0],
        score_text("Sample prose", "Model-written English.", generators, prose, context.seed),
    ]
