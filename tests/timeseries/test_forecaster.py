import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from sklearn.metrics import mean_absolute_error, root_mean_squared_error

from rnnkit import InputError
from rnnkit.settings import CELLS, Run
from timeseries import airline, metrics, textbook, weather
from timeseries.settings import BANDS


def monthly(values, name="y"):
    return pd.DataFrame(
        {"ds": pd.date_range("2000-01", periods=len(values), freq="MS"), name: values}
    )


def test_airline_keeps_its_summer_peak_and_beats_the_baselines(forecaster):
    result = forecaster.forecast(airline.load(), 12)
    assert list(result) == ["unique_id", "ds", "forecast", "lo_80", "hi_80", "lo_95", "hi_95"]
    assert result.ds[result.forecast.idxmax()].month in (7, 8)
    assert forecaster.backtest(airline.load(), 12).beats_baselines


def test_sales_stop_at_zero_and_temperatures_do_not(forecaster):
    falling = np.arange(1000, 100, -100)
    assert forecaster.forecast(monthly(falling, "sales"), 12)[list(BANDS)].min().min() >= 0
    assert forecaster.forecast(monthly(falling / 50, "Temperature"), 12).forecast.min() < 0


def test_a_line_keeps_rising_and_a_constant_stays(forecaster):
    rising = forecaster.forecast(monthly(np.arange(10, 70)), 12).forecast
    assert rising.is_monotonic_increasing
    assert rising.iloc[-1] == pytest.approx(81, abs=3)
    assert (forecaster.forecast(monthly([0.1] * 30), 12)[list(BANDS)] == 0.1).all().all()


def test_ten_rows_get_a_range_that_widens(forecaster):
    result = forecaster.forecast(monthly([50, 54, 49, 57, 52, 60, 55, 58, 53, 61]), 12)
    width = result.hi_95 - result.lo_95
    assert 10 < width.iloc[0] < width.iloc[-1]


@given(
    st.lists(st.just(0.0) | st.just(np.nan) | st.floats(-1e6, 1e9, width=32), max_size=60),
    st.integers(1, 3000),
    st.sampled_from([1, 2, 7, (3, 9)]),
)
def test_quantiles_are_finite_and_never_cross(forecaster, values, horizon, season):
    bands = forecaster.forecast(pd.DataFrame({"y": [0, 3, *values]}), horizon, season=season)[
        list(BANDS)
    ].to_numpy()
    assert np.isfinite(bands).all()
    assert (np.diff(bands) >= 0).all()


def test_two_seasons_at_once(forecaster):
    hours = pd.date_range("2024-01-01", periods=24 * 7 * 5, freq="h")
    y = 100 + 20 * np.sin(hours.hour / 24 * 2 * np.pi) - 30 * (hours.day_of_week >= 5)
    frame = pd.DataFrame({"ds": hours, "y": y + np.random.default_rng(0).normal(size=len(y))})
    assert np.abs(forecaster.forecast(frame[:-72], 72).forecast - y[-72:]).mean() < 4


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
    terms = metrics.terms(False, np.array([[0.0, 3]]), np.array([[0.0, 1]]), np.ones(1))
    assert metrics.averaged(terms, np.mean)["smape"] == 50


def test_one_bad_series_among_2000(command, tmp_path):
    frame = pd.DataFrame(
        {"unique_id": np.arange(2000).repeat(6), "ds": np.tile(range(6), 2000), "y": 5.0}
    )
    frame.loc[frame.unique_id == 77, "y"] = np.nan
    frame.to_csv(tmp_path / "x.csv", index=False)
    done = command(
        "timeseries", "forecast", tmp_path / "x.csv", "--horizon", 2, "--out", tmp_path / "out.csv"
    )
    assert done.returncode == 1
    assert "Cannot forecast 77" in done.stderr
    assert pd.read_csv(tmp_path / "out.csv").unique_id.nunique() == 1999


def test_the_commands(command, tmp_path):
    done = command(
        "timeseries", "forecast", "airline", "--horizon", 2, "--plot", tmp_path / "x.png"
    )
    assert (done.returncode, done.stdout.splitlines()[1].split("\t")[1]) == (0, "1961-01-01")
    assert "The model beat" in done.stderr
    assert (tmp_path / "x.png").read_bytes().startswith(b"\x89PNG")
    done = command(
        "timeseries", "backtest", "seattle", "--target", "temp_max", "--horizon", 7, "--json"
    )
    assert "Last value" in json.loads(done.stdout)["scores"]
    done = command(
        "timeseries", "train", "airline", "--horizon", 6, "--steps", 3, "--out", tmp_path / "m"
    )
    assert done.stdout.startswith("Kept general")
    done = command("timeseries", "forecast", "airline", "--model", tmp_path / "m")
    assert len(done.stdout.splitlines()) == 1 + 6  # the horizon was saved with the model


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 0}, "`horizon` must"),
        ({"horizon": 10**6}, "`horizon` must"),
        ({}, "Give `horizon`"),
        ({"horizon": 2, "season": 0}, "season"),
        ({"horizon": 2, "target": "gone"}, "no column 'gone'"),
    ],
)
def test_bad_input(forecaster, options, message):
    with pytest.raises(InputError, match=message):
        forecaster.forecast(airline.load(), **options)


@pytest.mark.parametrize("cell", CELLS)
def test_hello_becomes_ohlol(cell):
    predicted, difference = textbook.hello(cell)
    assert predicted == "ohlol"
    assert difference < 1e-5


def test_the_airline_recipes_never_see_the_months_they_forecast():
    y = airline.load().y.to_numpy()
    changed = np.append(y[:108], 1000 * y[108:])
    predicted = airline.suffix_recipe(y, "lstm")
    np.testing.assert_array_equal(airline.suffix_recipe(changed, "lstm"), predicted)
    assert np.abs(predicted - y[108:]).mean() < np.abs(y[107] - y[108:]).mean()
    original, altered = (airline.look_back_recipe(values, smooth=True) for values in (y, changed))
    np.testing.assert_array_equal(original.rolled_out, altered.rolled_out)
    assert original.one_step[0] == pytest.approx(original.rolled_out[0])


def test_the_weather_recipes_learn():
    y = np.sin(np.arange(400) / 20)
    assert np.abs(weather.jena_recipe(y[:, None], y, Run()) - y[320:]).mean() < 0.2
    days = np.random.default_rng(0).normal(size=(200, 4, 3))
    wet = days[:, -1, 0] > 0
    assert ((weather.rain_recipe(days, wet, days, Run()) > 0.5) == wet).mean() > 0.9
