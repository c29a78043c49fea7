import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve
from utilsforecast import losses

from eval.scoring import binary
from eval.scoring.bootstrap import Bootstrap, compare
from eval.scoring.forecasts import Trials, score_forecasts
from timeseries import airline


def labelled(rows, seed=0):
    rng = np.random.default_rng(seed)
    scores = rng.random(rows).round(2).clip(0.005, 0.995) + 0.001  # with ties
    return scores, rng.random(rows) < scores**2, Bootstrap(np.arange(rows), seed)


@pytest.mark.parametrize("rows", [300, 5000])
def test_pair_scores_agree_with_scikit_learn_and_scipy(rows):
    scores, truth, bootstrap = labelled(rows)
    for name, draws in binary.verdict_scores(scores > 0.5, truth, bootstrap).items():
        assert draws[0] == pytest.approx(
            100 * getattr(metrics, f"{name}_score")(truth, scores > 0.5)
        )
    assert binary.auc(scores, truth, bootstrap)[0] == pytest.approx(
        100 * metrics.roc_auc_score(truth, scores)
    )
    assert binary.spearman(scores, truth, bootstrap)[0] == pytest.approx(
        100 * stats.spearmanr(scores, truth).statistic
    )
    kept, promised = calibration_curve(truth, scores, n_bins=10)
    squared = np.average((kept - promised) ** 2, weights=np.histogram(scores, 10, (0, 1))[0])
    assert binary.calibration_error(scores, truth, bootstrap)[0] == pytest.approx(
        100 * squared**0.5, abs=600 / rows
    )


def test_true_probabilities_have_no_calibration_error_beyond_chance():
    draws = [
        binary.calibration_error(s**2, *rest) for s, *rest in map(labelled, [100] * 20, range(20))
    ]
    assert np.mean([np.quantile(own[1:], 0.025) == 0 for own in draws]) >= 0.9


@pytest.mark.parametrize("rows", [300, 5000])
def test_intervals_are_as_wide_as_scipys(rows):
    scores, truth, bootstrap = labelled(rows)
    theirs = stats.bootstrap(
        (truth, scores), metrics.roc_auc_score, paired=True, n_resamples=200, method="basic", rng=0
    )
    ours = binary.auc(scores, truth, bootstrap)[1:].std()
    assert ours == pytest.approx(100 * theirs.standard_error, rel=0.2)


@pytest.mark.parametrize("metric", ["accuracy", "f1"])
def test_no_threshold_beats_the_best(metric):
    scores, truth, _ = labelled(200)
    measure = getattr(metrics, f"{metric}_score")
    best = measure(truth, scores >= binary.best_cut(scores, truth, metric))
    assert best == max(measure(truth, scores >= cut) for cut in np.unique(scores))


@pytest.mark.parametrize(
    ("shift", "rows", "words"),
    [(-0.1, 200, "beats"), (0.1, 200, "worse"), (0, 200, "told apart"), (-0.1, 5, "too little")],
)
def test_the_comparison_is_paired(shift, rows, words):
    bootstrap, errors = Bootstrap(np.arange(rows), 0), np.random.default_rng(0).random(rows) * 99
    systems = {"ours": errors + shift, "weak": 2 * errors, "best": errors}
    scored = {name: {"mae": bootstrap.mean(own)} for name, own in systems.items()}
    (verdict,) = compare("", "", scored, ["ours"], ["weak", "best"], "mae", bootstrap).verdicts
    assert words in verdict.text
    assert "best" in verdict.text


def test_forecast_scores_agree_with_utilsforecast(forecaster):
    y = airline.load()
    table = pd.concat([y.assign(unique_id="a"), y.assign(unique_id="b", y=y.y[::-1].to_numpy())])
    past, future = table[table.ds < "1960"], table[table.ds >= "1960"]
    panel, series = forecaster.read(past), np.arange(2)
    quantiles = {"m": forecaster.predictor(panel)(series, panel.ends, 12)}
    trials = Trials(panel, series, panel.ends, future.y.to_numpy().reshape(2, 12))
    result = score_forecasts("", "", quantiles, trials, 0)
    names = {"m forecast": "m", "m lo_80": "m-lo-80", "m hi_80": "m-hi-80"}
    said = pd.concat(result.predictions()).drop(columns="cutoff").rename(columns=names)
    expected = {
        "mae": losses.mae(said, ["m"]).m.mean(),
        "rmse": losses.mse(said, ["m"]).m.mean() ** 0.5,
        "smape": 200 * losses.smape(said, ["m"]).m.mean(),
        "mase": losses.mase(said, ["m"], 12, past).m.mean(),
        "coverage_80": 100 * losses.coverage(said, ["m"], 80).m.mean(),
    }
    assert {name: result.rows["m"][name] for name in expected} == pytest.approx(expected)
