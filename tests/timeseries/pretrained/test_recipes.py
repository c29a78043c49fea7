from dataclasses import replace

import numpy as np
import pytest

from rnnkit import InputError
from rnnkit.nn.recurrent import get_weights
from rnnkit.settings import Run
from timeseries import Forecaster, airline, weather
from timeseries.pretrained.__main__ import build


def reloaded(model, name, folder):
    """The model as saved and loaded, which must be built like the bundled one of this name."""
    model.save(folder)
    loaded, bundled = Forecaster.load(folder), Forecaster.load(name)
    shapes, expected = (
        {key: values.shape for key, values in get_weights(each.network).items()}
        for each in (loaded, bundled)
    )
    assert shapes == expected
    assert (loaded.layout, loaded.horizon) == (bundled.layout, bundled.horizon)
    assert loaded.card == bundled.card
    return loaded


def test_general_learns_from_synthetic_series(tmp_path):
    reports = []
    model = build("general", None, Run(steps=20, progress=reports.append))
    first_score = next(report.score for report in reports if report.score is not None)
    assert model.outcome.steps == 20
    assert model.outcome.score > first_score
    forecasts = reloaded(model, "general", tmp_path / "m").forecast(airline.load(), 3)
    np.testing.assert_allclose(forecasts.forecast, 450, rtol=0.3)


def test_jena(simulated_jena, tmp_path):
    # Pressure foretells a day's warming here, so a short run is enough to win against `general`.
    readings, pressure = simulated_jena[:2000].copy(), weather.JENA_INPUTS[0]
    fronts = np.random.default_rng(0).normal(size=90).repeat(24)
    readings[weather.TEMPERATURE] += 8 * fronts[:2000]
    readings[pressure] = 989 + 8 * fronts[24:2024]
    readings.to_csv(tmp_path / "jena.csv", index=False)
    model = build("jena", tmp_path / "jena.csv", Run(steps=80))
    assert model.choice.startswith("Kept the trained")
    loaded, expected = reloaded(model, "jena", tmp_path / "m"), Forecaster.load("jena").config
    of_the_data = ("means", "spreads", "floors", "trained_until", "validated_until")
    assert (
        replace(loaded.config, **{key: getattr(expected, key) for key in of_the_data}) == expected
    )


def test_jena_needs_its_readings():
    with pytest.raises(InputError, match="--data"):
        build("jena", None, Run(steps=2))
