import numpy as np
import pytest

from eval import SAMPLES
from nlp import Generator
from nlp.generation.corpus import Corpus
from nlp.generation.settings import Plan, Shape
from rnnkit.settings import CELLS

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
