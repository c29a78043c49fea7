import numpy as np
import pytest
from sklearn import metrics

from nlp.matching.calibration import fit_threshold


def test_rare_matches_get_a_threshold_that_finds_them():
    rng = np.random.default_rng(0)
    scores = rng.beta(1, 9, 20_000)
    same = rng.random(20_000) < scores
    assert 0.08 < fit_threshold(scores, same) < 0.25


@pytest.mark.parametrize("metric", ["accuracy", "f1"])
def test_no_threshold_beats_the_best_possible(metric):
    rng = np.random.default_rng(0)
    scores = rng.random(200).round(2)  # with ties
    truth = rng.random(200) < scores**2
    measure = getattr(metrics, f"{metric}_score")
    best = measure(truth, scores >= fit_threshold(scores, truth, metric, smooth=False))
    assert best == max(measure(truth, scores >= threshold) for threshold in np.unique(scores))
