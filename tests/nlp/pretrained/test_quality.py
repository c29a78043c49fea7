"""Floors on the quality of the bundled models, on text that none of them was trained on.

A floor is about 1% from the model's score, and processors differ by far less. Each test also shows
that its floors are close enough: the same model with noisy weights falls through them.

A language model wrote `speeches.txt` and `poems.txt` for these tests.
"""

from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from eval import SAMPLES
from nlp import Generator, Matcher

HERE = Path(__file__).parent

MATCHERS = {
    "general": (
        "minimal_pairs.tsv",
        {"accuracy": 0.89, "auc": 0.925, "cosine_auc": 0.66, "separation": 0.41},
    ),
    "atec": (
        "loan_pairs.tsv",
        {"accuracy": 0.84, "auc": 0.955, "cosine_auc": 0.935, "separation": 0.317},
    ),
}
GENERATORS = {  # a text, and the most bits a character
    "wells": (SAMPLES / "prose.txt", 1.505),
    "shakespeare": (HERE / "speeches.txt", 1.6),
    "tang": (HERE / "poems.txt", 4.215),
}


def matcher_scores(matcher, pairs):
    probability, same = matcher.score(pairs.text_a, pairs.text_b), pairs.label == 1
    cosine = (matcher.encode(pairs.text_a) * matcher.encode(pairs.text_b)).sum(axis=1)
    return {
        "accuracy": ((probability >= matcher.threshold) == same).mean(),
        "auc": roc_auc_score(same, probability),
        "cosine_auc": roc_auc_score(same, cosine),  # of the vectors alone, which search relies on
        "separation": probability[same].mean() - probability[~same].mean(),  # Tjur's R²
    }


@pytest.mark.parametrize("name", Matcher.bundled())
def test_a_matcher_tells_paraphrases_from_near_misses(name, with_noise):
    file, floors = MATCHERS[name]
    matcher, pairs = Matcher.load(name, "cpu"), pd.read_csv(SAMPLES / file, sep="\t")

    def below_floor(model):
        scores = matcher_scores(model, pairs)
        return {metric: score for metric, score in scores.items() if score < floors[metric]}

    assert not below_floor(matcher)
    assert below_floor(with_noise(matcher, 0.3))


@pytest.mark.parametrize("name", Generator.bundled())
def test_a_generator_predicts_new_text_in_its_style(name, with_noise):
    path, most_bits = GENERATORS[name]
    generator, text = Generator.load(name, "cpu"), path.read_text("utf-8")
    assert generator.bits_per_character(text) < most_bits
    assert with_noise(generator, 0.2).bits_per_character(text) > most_bits
