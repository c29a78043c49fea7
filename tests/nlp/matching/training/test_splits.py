import numpy as np
import pytest

from nlp.matching.data import Pairs
from nlp.matching.training.splits import hold_out_pairs


@pytest.mark.parametrize("texts", [12, 10_000])
@pytest.mark.parametrize("seed", range(3))
def test_a_pair_and_its_mirror_stay_on_one_side(texts, seed):
    rng = np.random.default_rng(seed)
    a, b = (rng.integers(texts, size=200).astype(str).tolist() for _ in "ab")
    sides = hold_out_pairs(
        Pairs(a + b, b + a, np.tile(rng.random(200) < 0.3, 2).astype(float)), seed
    )
    train, held_out = ({frozenset(pair) for pair in zip(s.a, s.b, strict=True)} for s in sides)
    assert sum(map(len, sides)) == 400
    assert 20 <= len(sides[1]) <= 100
    assert not train & held_out
    if texts > 1000:
        assert not frozenset.union(*train) & frozenset.union(*held_out)
