import math
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, strategies as st

from nlp import Generator
from nlp.generation.sampling import sample_token, until_stop
from rnnkit import InputError


def test_a_seed_repeats_a_sample_however_it_is_asked_for(wells):
    text = wells.generate("The ", 80, seed=1)
    batch = wells.samples("The ", 6, length=80, seed=1)
    assert len(text) == 84
    assert text == "The " + "".join(wells.stream("The ", 80, seed=1)) == batch[0]
    assert len({*batch, wells.generate("The ", 80, seed=2)}) == 7


def test_an_odd_prompt_comes_back_unchanged(wells):
    assert wells.generate("“Hello” 😀 中", 30, seed=0).startswith("“Hello” 😀 中")
    assert wells.generate("“Hi,” he", 30, seed=0)[8:] == wells.generate('"Hi," he', 30, seed=0)[8:]


def test_an_empty_prompt_on_a_corpus_with_no_spaces(tang):
    assert len(tang.generate("", 24, seed=0)) == 24


@pytest.mark.parametrize(
    ("temperature", "top_k", "top_p", "expected"),
    [
        (1, 0, 1, [100, 300, 600]),
        (0.5, 0, 1, [22, 196, 783]),
        (1, 2, 1, [0, 333, 667]),
        (1, 0, 0.7, [0, 333, 667]),
        (1, 0, 0.5, [0, 0, 1000]),
        (0, 0, 1, [0, 0, 1000]),
    ],
)
def test_draws_follow_the_distribution(temperature, top_k, top_p, expected):
    logits = np.log(np.array([9, 1, 3, 6], np.float32))  # the unknown first
    uniforms = np.linspace(0, 1, 1000, endpoint=False)
    counts = Counter(
        sample_token(logits, float(temperature), top_k, float(top_p), c) for c in uniforms
    )
    assert [counts[i] for i in range(4)] == pytest.approx([0, *expected], abs=1)


@pytest.mark.parametrize("name", ["wells", "shakespeare", "tang"])
@pytest.mark.parametrize("temperature", [0, 0.2])
def test_a_cold_sample_does_not_loop(name, temperature):
    text = Generator.load(name).generate("", 1000, temperature, seed=0)
    ngrams = [text[i : i + 30] for i in range(970)]
    assert not re.search(r"(.{4,}?)\1{3}", text, re.S)
    assert len(set(ngrams)) > 0.85 * len(ngrams)


def test_without_loop_control_greedy_takes_the_likeliest(wells):
    text = wells.generate("It was", 150, 0, loop_control=False)
    assert all(text[i] in wells.likeliest(text[:i], 1) for i in range(6, 156, 7))


@given(st.text("ab", max_size=12), st.lists(st.text("ab", min_size=1, max_size=3), max_size=2))
def test_text_ends_before_the_first_stop(text, stops):
    end = next((n for n in range(len(text) + 1) if text[:n].endswith(tuple(stops))), None)
    longest = max((len(stop) for stop in stops if text[:end].endswith(stop)), default=0)
    assert "".join(until_stop(text, stops)) == (text if end is None else text[: end - longest])


def test_stops_work_in_a_batch_and_a_stream(wells):
    whole = wells.samples("", 5, length=300, seed=0)
    truncated = [re.split(r", | of", text)[0] for text in whole]
    assert wells.samples("", 5, length=300, seed=0, stop=[", ", " of"]) == truncated != whole
    assert "".join(wells.stream("", 300, seed=0, stop=[", ", " of"])) == truncated[0]


def test_any_constraint_can_be_given(wells):
    assert "e" not in wells.generate("", 300, allowed=lambda text: "abcdfghiklmnoprstuwy ,.")
    text = wells.generate("", 200, seed=0, allowed=lambda text: "s" if text[-1:] == " " else None)
    assert {word[0] for word in text.split(" ")[1:-1]} == {"s"}
    with pytest.raises(InputError, match="knows none"):
        wells.generate(allowed=lambda text: "甲乙")


@pytest.mark.parametrize(
    "options",
    [
        {"length": -1},
        {"length": 10**9},
        {"temperature": -1},
        {"temperature": math.nan},
        {"seed": -1},
        {"top_k": -1},
        {"top_p": 0},
        {"stop": [""]},
    ],
)
def test_bad_settings_fail_before_the_first_character(wells, options):
    (name,) = options
    with pytest.raises(InputError, match=f"`{name}`"):
        wells.stream(**options)


def test_a_bad_prompt_fails_before_the_first_character(wells):
    with pytest.raises(InputError, match="Expected a text"):
        wells.stream(None)
