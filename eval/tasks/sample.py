"""A check that needs no download, on small files that a language model wrote and labelled."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np

from eval.results import Context, Result
from eval.tasks.generation import BITS
from eval.tasks.matching import as_shipped
from nlp import Generator, Matcher
from nlp.matching.metrics import pair_baselines
from nlp.matching.pairs import read_pairs
from rnnkit.text import read_text

SAMPLES = Path(__file__).parent.parent / "samples"


def sample(context: Context) -> list[Result]:
    pairs = read_pairs(SAMPLES / "loan_pairs.tsv")
    dev, test = pairs.take(np.arange(20)), pairs.take(np.arange(20, len(pairs)))
    matchers = {
        name: as_shipped(Matcher.load(name, context.device), test) for name in Matcher.bundled()
    }
    prose, generator = read_text(SAMPLES / "prose.txt"), Generator.load("wells", context.device)
    generators = {
        "wells": {BITS: generator.bits_per_character(prose)},
        "Even guess": {BITS: math.log2(len(generator.vocabulary.entries))},
    }
    return [
        Result(
            "Sample pairs",
            f"{len(test)} model-labelled questions about loans; {len(dev)} more set the baselines' "
            "thresholds. So few show that a model works, not how well.",
            matchers | pair_baselines(dev, test),
        ),
        Result("Sample prose", f"{len(prose):,} characters of model-written English.", generators),
    ]
