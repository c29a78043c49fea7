import zipfile

import numpy as np
import pandas as pd

from rnnkit.settings import Run
from timeseries import weather


def test_the_weather_recipes_learn():
    y = np.sin(np.arange(400) / 20)
    assert np.abs(weather.jena_recipe(y[:, None], y, Run()) - y[320:]).mean() < 0.2
    days = np.random.default_rng(0).normal(size=(200, 4, 3))
    wet = days[:, -1, 0] > 0
    assert ((weather.rain_recipe(days, wet, days, Run()) > 0.5) == wet).mean() > 0.9


def test_rain_in_seattle_is_a_probability_that_beats_the_base_rate():
    days = weather.load_seattle()
    model = weather.fit_rain(days, "rain", ["temp_max", "wind"], holdout=365, steps=80)
    result = model.forecast(days)
    assert list(result) == ["unique_id", "ds", "forecast"]
    assert 0 < result.forecast[0] < 1
    brier = model.backtest(days, cuts=365).scores.brier
    assert brier["Model"] < brier["Base rate"]


def test_jena_in_its_original_form(tmp_path):
    times = pd.date_range("2009-01-12 00:10", periods=600, freq="10min")
    names = [weather.TEMPERATURE, *weather.JENA_INPUTS, *(f"other {i}" for i in range(8))]
    readings = pd.DataFrame(
        {name: np.arange(600) / 100 for name in names}, times.strftime("%d.%m.%Y %H:%M:%S")
    )
    readings.iloc[12, 5] = -9999
    text = pd.concat([readings[:400], readings[390:]]).to_csv(index_label="Date Time")
    with zipfile.ZipFile(tmp_path / "jena.zip", "w") as archive:
        archive.writestr("jena.csv", text)
    hours = weather.load_jena(tmp_path / "jena.zip")
    assert hours.shape == (100, 15)
    assert hours["Date Time"].tolist() == times[::6].tolist()
    assert np.flatnonzero(hours["wv (m/s)"].isna()).tolist() == [2]
