import math
import random

import numpy as np
import pytest
from hypothesis import given, strategies as st

from eval import SAMPLES
from nlp import Generator
from nlp.generation import textbook
from nlp.generation.copy_mechanism import find_matches
from nlp.generation.corpus import Corpus
from nlp.generation.cpu_engine import CpuEngine
from nlp.generation.network import CharacterNetwork, nats_per_character
from nlp.generation.ngram import ngram_bits
from nlp.generation.settings import Plan, Shape
from nlp.pretrained.wells_recipe import paragraphs
from rnnkit.nn.recurrent import load_weights
from rnnkit.settings import CELLS, Run

PROSE = (SAMPLES / "prose.txt").read_text()
VERSE = "春眠不觉晓处处闻啼鸟"


def tiny(cell="lstm", **options):
    plan = Plan(
        Shape(cell, 8, 32, 2, head=24, tied=cell != "gru", copy=cell == "lstm"),
        batch=8,
        chunk=16,
        dropout=0.05,
        weight_drop=0.05,
    )
    return Generator.fit(Corpus.of(VERSE * 40), plan=plan, steps=80, device="cpu", **options)


@pytest.mark.parametrize("cell", CELLS)
def test_each_cell_learns_a_cycle_and_is_saved(cell, tmp_path):
    tiny(cell).save(tmp_path / "m")
    generator = Generator.load(tmp_path / "m")
    assert generator.generate(VERSE * 3, 10, 0, loop_control=False) == VERSE * 4
    assert generator.bits_per_character(VERSE * 9) < 1
    assert len(generator.generate("", 5)) == 5


def test_a_stopped_run_resumes_to_the_same_weights(tmp_path):
    def stop(at):
        if at.step >= 30:
            raise KeyboardInterrupt

    assert tiny(checkpoint=tmp_path / "c", progress=stop).outcome.steps < 80
    np.testing.assert_equal(tiny(checkpoint=tmp_path / "c").weights, tiny().weights)


def test_the_engine_agrees_with_the_float32_network(wells):
    network = load_weights(
        CharacterNetwork(len(wells.vocabulary), wells.shape), wells.weights
    ).eval()
    ids = wells.vocabulary.character_ids("\n" + PROSE * 3)
    expected = nats_per_character(network, ids)
    assert CpuEngine(wells.weights, wells.shape, int8=False).surprise(ids).mean() == pytest.approx(
        expected, rel=1e-4
    )
    assert wells.bits_per_character(PROSE * 3) == pytest.approx(expected / math.log(2), rel=0.005)


def test_stepping_gives_the_logits_of_one_pass(wells):
    engine, ids = CpuEngine(wells.weights, wells.shape), wells.vocabulary.character_ids(PROSE * 3)
    state, fed = engine.zero_state(), np.zeros(2, np.int32)
    engine.read(ids[:-40], state)
    step, logits = engine.stepper(fed, state)
    for fed[:] in ids[-40:]:
        step()
    whole = engine.read(ids, engine.zero_state())
    np.testing.assert_allclose(logits[:, : len(whole)], [whole, whole], atol=1e-4)


@given(st.lists(st.integers(1, 3), min_size=1, max_size=60))
def test_the_echo_is_what_followed_the_longest_nearest_match(ids):
    for t, (token, length) in enumerate(find_matches(np.array([ids]))[0]):
        matches = [
            (n, end)
            for end in range(1, t + 1)
            for n in range(1, min(end, 15) + 1)
            if ids[end - n : end] == ids[t + 1 - n : t + 1]
        ]
        n, end = max(matches, default=(0, None))
        assert (token, length) == (ids[end] if n else 0, n)


def test_a_new_name_is_cheap_the_second_time(wells):
    bits = wells.surprise("Then Mr. Zubrowka came in. I looked at Mr. Zubrowka")
    assert bits[-8:].sum() < bits[9:17].sum() / 4


def test_a_short_context_is_each_window_read_alone(wells):
    bits = wells.surprise(PROSE, context=100)
    np.testing.assert_allclose(bits[:100], wells.surprise(PROSE[:100]), atol=1e-4)
    assert len(bits) == len(PROSE)
    assert bits.mean() > wells.bits_per_character(PROSE)


def test_the_likeliest_characters_agree_with_the_surprise(wells):
    odds = wells.likeliest("The Time Trave", 3)
    assert next(iter(odds)) == "l"
    assert list(odds.values()) == sorted(odds.values(), reverse=True)
    assert odds["l"] == pytest.approx(2 ** -wells.surprise("The Time Travel")[-1], rel=1e-3)


def test_wells_knows_english(wells):
    assert wells.bits_per_character(PROSE) < 2.2 < 5 < wells.bits_per_character(PROSE[::-1])


def test_the_ngram_finds_the_entropy_of_a_known_source():
    rng = random.Random(0)
    text = "".join(rng.choice(["abc", "acb"]) for _ in range(6000))  # one bit in three characters
    order, bits = ngram_bits(Corpus(text[:15_000], text[15_000:16_500]), text[16_500:])
    assert order >= 3
    assert bits == pytest.approx(1 / 3, abs=0.02)


def test_the_textbook_recipe_recites():
    text = textbook.TextbookGenerator.letters("The Time Traveller! " * 80)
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
