import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from timeseries import weather


@pytest.fixture(scope="session")
def simulated_jena():
    """A year of hourly readings in a climate like Jena's: seasons, fronts, and sun or cloud."""
    rng, hours = np.random.default_rng(0), pd.date_range("2020", periods=24 * 365, freq="h")

    def drift(memory):
        """An AR(1) process of unit variance that forgets in about `memory` hours."""
        ar = np.exp(-1 / memory)
        return lfilter([np.sqrt(1 - ar**2)], [1, -ar], rng.normal(size=len(hours)))

    def vapour_pressure(celsius):  # the Magnus formula
        return 6.112 * np.exp(17.62 * celsius / (243.12 + celsius))

    summer = -np.cos(2 * np.pi * (hours.day_of_year.to_numpy() - 15) / 365)
    afternoon = np.cos(2 * np.pi * (hours.hour.to_numpy() - 15) / 24)
    high_pressure = drift(80)
    swing = (3.2 + 1.8 * summer) * (1 + 0.6 * np.tanh(high_pressure))
    daily_mean = 9 + 9.5 * summer + 3 * drift(120)
    temperature = daily_mean + swing * afternoon + 0.3 * drift(3)
    dew_point = np.minimum(daily_mean - 1 - swing + 0.5 * drift(12), temperature)
    inputs = (
        989 + 8 * high_pressure,
        dew_point,
        100 * vapour_pressure(dew_point) / vapour_pressure(temperature),
        vapour_pressure(temperature),
        1.8 * np.exp(0.5 * drift(8) + 0.3 * afternoon),
    )
    columns = dict(zip(weather.JENA_INPUTS, inputs, strict=True))
    return pd.DataFrame({"Date Time": hours, weather.TEMPERATURE: temperature, **columns})
