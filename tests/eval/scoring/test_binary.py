import numpy as np
import pytest
from sklearn.calibration import calibration_curve

from eval.scoring.binary import calibration_error
from rnnkit import Bootstrap


def labelled(rows, seed=0):
    rng = np.random.default_rng(seed)
    scores = rng.random(rows).round(2).clip(0.005, 0.995) + 0.001
    return scores, rng.random(rows) < scores**2, Bootstrap(np.arange(rows), seed)


@pytest.mark.parametrize("rows", [300, 5000])
def test_calibration_error_agrees_with_scikit_learns_curve(rows):
    scores, truth, bootstrap = labelled(rows)
    observed, predicted = calibration_curve(truth, scores, n_bins=10)
    squared = np.average((observed - predicted) ** 2, weights=np.histogram(scores, 10, (0, 1))[0])
    measured = calibration_error(scores, truth, bootstrap)[0]
    assert measured == pytest.approx(100 * squared**0.5, abs=600 / rows)


def test_true_probabilities_have_no_calibration_error_beyond_chance():
    runs = [calibration_error(s**2, *rest) for s, *rest in map(labelled, [100] * 20, range(20))]
    assert np.mean([np.quantile(draws[1:], 0.025) == 0 for draws in runs]) >= 0.9
