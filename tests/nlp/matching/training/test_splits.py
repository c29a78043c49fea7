import numpy as np
import pytest

from nlp.matching.data import Pairs
from nlp.matching.training.splits import folds, hold_out_pairs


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


@pytest.mark.parametrize("texts", [12, 10_000])
def test_folds_hold_each_pair_once_and_its_mirror_with_it(texts):
    a, b = (np.random.default_rng(i).integers(texts, size=50).astype(str).tolist() for i in (0, 1))
    masks = np.array(folds(Pairs(a + b, b + a, np.zeros(100)), 4, seed=0))
    assert masks.sum(axis=0).tolist() == [1] * 100
    assert masks.sum(axis=1).min() >= 12
    np.testing.assert_array_equal(masks[:, :50], masks[:, 50:])
