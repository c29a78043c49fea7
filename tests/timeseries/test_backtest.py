import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, root_mean_squared_error

from timeseries import airline, metrics


def monthly(values, name="y"):
    return pd.DataFrame(
        {"ds": pd.date_range("2000-01", periods=len(values), freq="MS"), name: values}
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_random_walk_is_no_better_than_the_last_value(forecaster, seed):
    walk = 500 + np.random.default_rng(seed).normal(size=300).cumsum()
    result = forecaster.backtest(monthly(walk), 6)
    assert "no better than the last value" in result.verdict
    assert not result.beats_baselines


def test_backtest_scores_agree_with_a_plain_calculation(forecaster):
    table = airline.load()
    result, y = forecaster.backtest(table, 12, cuts=1), table.y.to_numpy()
    predicted, scores = forecaster.forecast(table[:132], 12).forecast, result.scores
    np.testing.assert_allclose(result.forecasts.forecast, predicted)
    assert scores.mae["Model"] == pytest.approx(mean_absolute_error(y[132:], predicted))
    assert scores.rmse["Last value"] == pytest.approx(
        root_mean_squared_error(y[132:], [y[131]] * 12)
    )
    assert scores.mase["Seasonal naive"] == pytest.approx(
        np.abs(y[132:] - y[120:132]).mean() / np.abs(y[12:132] - y[:120]).mean()
    )
    terms = metrics.error_terms(False, np.array([[0.0, 3]]), np.array([[0.0, 1]]), np.ones(1))
    assert metrics.averaged(terms, np.mean)["smape"] == 50


def test_a_wide_table_gets_the_verdict_of_the_same_series_in_a_long_one(forecaster):
    rng, months = np.random.default_rng(0), pd.date_range("2020", periods=48, freq="MS")
    values = 50 + np.arange(48)[:, None] + rng.normal(size=(48, 30))
    wide = pd.DataFrame(values).add_prefix("shop ").assign(ds=months)
    long = wide.melt("ds", var_name="unique_id", value_name="y")
    results = [forecaster.backtest(table, 12, cuts=1) for table in (wide, long)]
    assert results[0].beats_baselines
    assert results[0].verdict == results[1].verdict


def test_a_large_lead_on_little_data_is_not_called_no_better(forecaster):
    result = forecaster.backtest(airline.load(), 36)
    assert "leads the seasonal naive forecast, but that may be chance: MASE" in result.verdict
    assert not result.beats_baselines
