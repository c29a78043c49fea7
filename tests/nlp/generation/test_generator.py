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
from nlp.generation.network import nats_per_character
from nlp.generation.ngram import ngram_bits
from nlp.generation.settings import Plan, Shape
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


def test_a_stopped_run_resumes_to_the_same_weights(resumed_and_unbroken):
    resumed, unbroken = resumed_and_unbroken(tiny, stop_after=30)
    np.testing.assert_equal(resumed.weights, unbroken.weights)


def test_the_engine_agrees_with_the_float32_network(wells):
    network = wells.torch_network()
    ids = wells.vocabulary.character_ids("\n" + PROSE * 3)
    expected = nats_per_character(network, ids)
    assert CpuEngine(wells.weights, wells.shape, int8=False).surprise(ids).mean() == pytest.approx(
        expected, rel=1e-4
    )
    assert wells.bits_per_character(PROSE * 3) == pytest.approx(expected / math.log(2), rel=0.005)


def test_stepping_gives_the_logits_of_one_pass(wells):
    engine, ids = CpuEngine(wells.weights, wells.shape), wells.vocabulary.character_ids(PROSE * 3)
    state, inputs = engine.zero_state(), np.zeros(2, np.int32)
    engine.read(ids[:-40], state)
    step, logits = engine.stepper(inputs, state)
    for inputs[:] in ids[-40:]:
        step()
    whole = engine.read(ids, engine.zero_state())
    np.testing.assert_allclose(logits[:, : len(whole)], [whole, whole], atol=1e-4)


@given(st.lists(st.integers(1, 3), min_size=1, max_size=60))
def test_the_copy_candidate_is_what_followed_the_longest_nearest_match(ids):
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


@pytest.mark.parametrize(("context", "lines"), [(100, 25), (2100, 2)])
def test_a_limited_context_reads_each_window_alone(wells, context, lines):
    """Each line fills one window. The engine batches short windows, and splits long ones."""
    prose = PROSE.replace("\n", " ") * 5
    windows = [prose[i * context :][: context - 1] + "\n" for i in range(lines)] + ["The end"]
    text, alone = "".join(windows), np.concatenate([wells.surprise(line) for line in windows])
    np.testing.assert_allclose(wells.surprise(text, context), alone, atol=1e-3)
    assert wells.bits_per_character(text, context) == pytest.approx(alone.mean(), rel=1e-4)
    assert wells.bits_per_character(text) < 0.9 * alone.mean()


def test_the_likeliest_characters_agree_with_the_surprise(wells):
    probabilities = wells.likeliest("The Time Trave", 3)
    assert next(iter(probabilities)) == "l"
    assert list(probabilities.values()) == sorted(probabilities.values(), reverse=True)
    assert probabilities["l"] == pytest.approx(
        2 ** -wells.surprise("The Time Travel")[-1], rel=1e-3
    )


def test_the_ngram_finds_the_entropy_of_a_known_source():
    rng = random.Random(0)
    text = "".join(rng.choice(["abc", "acb"]) for _ in range(6000))  # one bit in three characters
    order, bits = ngram_bits(Corpus(text[:15_000], text[15_000:16_500]), text[16_500:])
    assert order >= 3
    assert bits == pytest.approx(1 / 3, abs=0.02)


def test_the_textbook_recipe_memorises():
    text = textbook.TextbookGenerator.letters("The Time Traveller! " * 80)
    model = textbook.TextbookGenerator.fit(Corpus(text, text), Run(steps=150))
    assert model.generate("the time trav", 9) == "the time traveller the"
