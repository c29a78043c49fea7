import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from nlp import Pairs, Predictions, pair_metrics
from rnnkit import Bootstrap


def labelled(rows):
    rng = np.random.default_rng(0)
    scores = rng.random(rows).round(2)  # with ties
    return scores, rng.random(rows) < scores**2


def resampled_metrics(scores, truth):
    pairs = Pairs([""] * len(truth), [""] * len(truth), truth.astype(float))
    return pair_metrics(Predictions(scores, 0.505), pairs, Bootstrap(np.arange(len(truth))))


@pytest.mark.parametrize("rows", [300, 5000])
def test_pair_metrics_agree_with_plain_versions(rows):
    scores, truth = labelled(rows)
    match, other = scores[truth, None], scores[~truth]
    expected = {
        name: getattr(metrics, f"{name}_score")(truth, scores > 0.505)
        for name in ("accuracy", "precision", "recall", "f1")
    }
    expected["auc"] = np.mean((match > other) + (match == other) / 2)  # by its definition
    expected["spearman"] = stats.spearmanr(scores, truth).statistic
    measured = {name: draws[0] / 100 for name, draws in resampled_metrics(scores, truth).items()}
    assert measured == pytest.approx(expected)


@pytest.mark.parametrize("rows", [300, 5000])
def test_the_resamples_of_auc_spread_as_scipys_do(rows):
    scores, truth = labelled(rows)
    expected = stats.bootstrap(
        (truth, scores), metrics.roc_auc_score, paired=True, n_resamples=200, method="basic", rng=0
    )
    resamples = resampled_metrics(scores, truth)["auc"][1:] / 100
    assert resamples.std() == pytest.approx(expected.standard_error, rel=0.2)
    assert resamples.mean() == pytest.approx(expected.bootstrap_distribution.mean(), abs=0.005)
