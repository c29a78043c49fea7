import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from rnnkit import InputError
from timeseries import airline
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
