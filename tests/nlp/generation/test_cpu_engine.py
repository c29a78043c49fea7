import math

import numpy as np
import pytest
from hypothesis import given, strategies as st

from eval import SAMPLES
from nlp.generation.copy_mechanism import find_matches
from nlp.generation.cpu_engine import CpuEngine
from nlp.generation.network import nats_per_character

PROSE = (SAMPLES / "prose.txt").read_text()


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
