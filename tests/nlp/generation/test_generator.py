import math
import random
from collections import Counter

import numpy as np
import pytest

from eval.tasks.sample import SAMPLES
from nlp import Generator
from nlp.generation import textbook
from nlp.generation.corpus import Corpus
from nlp.generation.engine import Engine, draw
from nlp.generation.network import CharacterNetwork, nats_per_character
from nlp.generation.ngram import ngram_bits
from nlp.generation.settings import Plan, Shape
from nlp.pretrained.wells_recipe import paragraphs
from rnnkit import InputError
from rnnkit.recurrent import with_weights
from rnnkit.settings import CELLS, Run

PROSE = (SAMPLES / "prose.txt").read_text()
VERSE = "春眠不觉晓处处闻啼鸟"


def tiny(cell="lstm", **options):
    plan = Plan(Shape(cell, 8, 32, layers=2), batch=8, chunk=16, dropout=0.05, weight_drop=0.05)
    return Generator.fit(Corpus.of(VERSE * 40), plan=plan, steps=80, device="cpu", **options)


@pytest.mark.parametrize("cell", CELLS)
def test_each_cell_learns_a_cycle_and_is_saved(cell, tmp_path):
    tiny(cell).save(tmp_path / "m")
    generator = Generator.load(tmp_path / "m")
    assert generator.generate(VERSE, 10, temperature=0) == VERSE * 2
    assert generator.bits_per_character(VERSE * 9) < 1
    assert len(generator.generate("", 5)) == 5


def test_a_stopped_run_resumes_to_the_same_weights(tmp_path):
    def stop(at):
        if at.step >= 30:
            raise KeyboardInterrupt

    assert tiny(checkpoint=tmp_path / "c", progress=stop).outcome.steps < 80
    np.testing.assert_equal(tiny(checkpoint=tmp_path / "c").weights, tiny().weights)


def test_the_engine_agrees_with_the_float32_network(wells):
    network = with_weights(
        CharacterNetwork(len(wells.vocabulary), wells.shape), wells.weights
    ).eval()
    ids = wells.vocabulary.spell("\n" + PROSE * 3)
    expected = nats_per_character(network, ids)
    assert Engine(wells.weights, wells.shape, int8=False).surprise(ids).mean() == pytest.approx(
        expected, rel=1e-4
    )
    assert wells.bits_per_character(PROSE * 3) == pytest.approx(expected / math.log(2), rel=0.005)


def test_wells_knows_english(wells):
    assert wells.bits_per_character(PROSE) < 2.2 < 5 < wells.bits_per_character(PROSE[::-1])


def test_a_seed_repeats_a_sample_and_streaming_gives_the_same(wells):
    text = wells.generate("The ", 80, seed=1)
    assert len(text) == 84
    assert (
        text
        == "The " + "".join(wells.stream("The ", 80, seed=1))
        != wells.generate("The ", 80, seed=2)
    )


def test_an_odd_prompt_comes_back_unchanged(wells):
    text = wells.generate("“Hello” 😀 中", 30, seed=0)
    assert text.startswith("“Hello” 😀 中")
    assert wells.generate("“Hi,” he", 30, seed=0)[8:] == wells.generate('"Hi," he', 30, seed=0)[8:]


def test_draws_follow_the_tempered_odds():
    logits = np.log(np.array([9, 1, 3], np.float32))
    counts = Counter(
        draw(logits, 0.5, chance) for chance in np.linspace(0, 1, 1000, endpoint=False)
    )
    assert counts.keys() == {1, 2}
    assert counts[1] == pytest.approx(100, abs=1)


@pytest.mark.parametrize(
    "options",
    [
        {"length": -1},
        {"length": 10**9},
        {"temperature": -1},
        {"temperature": math.nan},
        {"seed": -1},
        {"prompt": None},
    ],
)
def test_bad_settings_fail_before_the_first_character(wells, options):
    with pytest.raises(InputError):
        wells.stream(**options)


def test_a_tiny_corpus_is_told_the_minimum(write):
    with pytest.raises(InputError, match="at least 200"):
        Generator.fit(write("x" * 30))


def test_the_ngram_finds_the_entropy_of_a_known_source():
    dice = random.Random(0)
    text = "".join(dice.choice(["abc", "acb"]) for _ in range(6000))  # one bit in three characters
    order, bits = ngram_bits(Corpus(text[:15_000], text[15_000:16_500]), text[16_500:])
    assert order >= 3
    assert bits == pytest.approx(1 / 3, abs=0.02)


def test_the_textbook_recipe_recites():
    text = textbook.letters("The Time Traveller! " * 80)
    model = textbook.TextbookGenerator.fit(Corpus(text, text), Run(steps=150))
    assert model.generate("the time trav", 9) == "the time traveller the"


def test_gutenberg_boilerplate_is_left_out():
    story = " ".join(["It was a “dark” night—and so on."] * 9)
    ebook = (
        f"Licence\n*** START OF THIS EBOOK ***\n\nBy Someone\n\nCONTENTS\n\n{story[:40]}\n"
        f"{story[41:]}\n\nThe end.\n\nEnd of the Project Gutenberg EBook\n*** END OF IT ***"
    )
    first, last = paragraphs(ebook)
    assert first.startswith('It was a "dark" night--and so on.')
    assert last == "The end."
