import random

import pytest

from nlp.generation import textbook
from nlp.generation.corpus import Corpus
from nlp.generation.ngram import ngram_surprise
from rnnkit.settings import Run


def test_the_ngram_finds_the_entropy_of_a_known_source():
    rng = random.Random(0)
    text = "".join(rng.choice(["abc", "acb"]) for _ in range(6000))  # one bit in three characters
    order, surprise = ngram_surprise(Corpus(text[:15_000], text[15_000:16_500]), text[16_500:])
    bits = surprise.mean()
    assert order >= 3
    assert bits == pytest.approx(1 / 3, abs=0.02)


def test_the_textbook_recipe_memorises():
    text = textbook.TextbookGenerator.letters("The Time Traveller! " * 80)
    model = textbook.TextbookGenerator.fit(Corpus(text, text), Run(steps=150))
    assert model.generate("the time trav", 9) == "the time traveller the"
