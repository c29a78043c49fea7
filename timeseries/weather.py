"""Weather: loaders for Seattle and Jena, presets that train on them, and the tutorial recipes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor, nn
from torch.nn import functional

from rnnkit.errors import InputError
from rnnkit.nn.recurrent import Recurrent
from rnnkit.options import check
from rnnkit.settings import PathLike, Run, Source
from timeseries import airline
from timeseries.calendar import HOUR
from timeseries.forecaster import Forecaster
from timeseries.reading.panel import read_panel
from timeseries.settings import Layout
from timeseries.textbook import Textbook, fit

TEMPERATURE = "T (degC)"
JENA_INPUTS = ("p (mbar)", "Tdew (degC)", "rh (%)", "VPmax (mbar)", "wv (m/s)")


def load_seattle() -> pd.DataFrame:
    """NOAA's daily readings for 2012 to 2015, with `rain` as yes/no. It needs no network."""
    from vega_datasets import local_data

    days = local_data.seattle_weather().drop(columns="weather")
    return days.assign(rain=days.precipitation > 0)


def sample_table(name: str) -> pd.DataFrame | None:
    """The table of this name, if it is one of those that need no download."""
    return {"airline": airline.load, "seattle": load_seattle}.get(name, lambda: None)()


def load_jena(path: PathLike) -> pd.DataFrame:
    """One row an hour, repaired, from the original zip of ten-minute readings or a part of it."""
    panel = read_panel(path, Layout(target=TEMPERATURE), inputs=None)
    if panel.calendar.unit != "time" or HOUR % panel.calendar.step:
        raise InputError(
            "Jena's rows should be an hour apart or less, not {name}.", name=panel.calendar.name
        )
    rows = np.arange(0, panel.ends[0], HOUR // panel.calendar.step)
    hours = pd.DataFrame(panel.values[:, rows].T, columns=panel.columns)
    hours.insert(0, "Date Time", panel.calendar.dates(panel.stamps(np.array([0]), rows[None])[0]))
    return hours


def fit_jena(hours: pd.DataFrame, **options: Any) -> Forecaster:
    """A GRU for the next 24 hours from the last 120. Half the rows train; a quarter validate."""
    quarter = len(check("hours", hours, pd.DataFrame)) // 4
    preset = {
        "target": TEMPERATURE,
        "inputs": JENA_INPUTS,
        "lookback": 120,
        "cell": "gru",
        "validation": quarter,
        "holdout": quarter,
    }
    return Forecaster.fit(hours, 24, **(preset | options))


def fit_rain(days: Source, rain: str, inputs: Sequence[str], **options: Any) -> Forecaster:
    """The chance of rain tomorrow, from the last four days of `rain` (yes/no) and of `inputs`."""
    return Forecaster.fit(days, 1, **({"target": rain, "inputs": inputs, "lookback": 4} | options))


def fit_seattle_rain(**options: Any) -> Forecaster:
    """The last year is kept unseen, for a backtest."""
    inputs = ["precipitation", "temp_max", "temp_min", "wind"]
    return fit_rain(load_seattle(), "rain", inputs, **({"holdout": 365} | options))


def jena_recipe(readings: np.ndarray, temperature: np.ndarray, run: Run) -> np.ndarray:
    """Three GRU layers of 64 give the next temperature from one row. The last 20% is predicted."""
    split = len(readings) * 4 // 5
    x = _standardised(readings, readings[:split])[:, None]
    y = _standardised(temperature, temperature[:split])

    def loss(net: Textbook, step: int) -> Tensor:
        rows = np.random.default_rng([run.seed, step]).integers(split - 1, size=16)
        return functional.mse_loss(net(net.tensor(x[rows]))[0].flatten(), net.tensor(y[rows + 1]))

    def build() -> Textbook:
        return Textbook(Recurrent("gru", x.shape[2], 64, layers=3), nn.Linear(64, 1))

    network = fit(build, loss, 1e-2, Run(**run.keywords(steps=10 * split // 16)))
    mean, spread = np.nanmean(temperature[:split]), np.nanstd(temperature[:split])
    return network.last(x[split - 1 : -1]) * spread + mean


def rain_recipe(train: np.ndarray, rained: np.ndarray, test: np.ndarray, run: Run) -> np.ndarray:
    """A tanh RNN of 5 learns from (windows, 4, readings), and gives probabilities for `test`."""
    days = train.reshape(-1, train.shape[2])
    x = _standardised(train, days)

    def build() -> Textbook:
        return Textbook(Recurrent("rnn", x.shape[2], 5), nn.Linear(5, 1))

    def loss(net: Textbook, _: int) -> Tensor:
        logits = net(net.tensor(x))[0][:, -1, 0]
        return functional.binary_cross_entropy_with_logits(logits, net.tensor(rained))

    network = fit(build, loss, 1e-2, Run(**run.keywords(steps=400)))
    return 1 / (1 + np.exp(-network.last(_standardised(test, days))))


def _standardised(x: np.ndarray, train: np.ndarray) -> np.ndarray:
    return np.nan_to_num((x - np.nanmean(train, axis=0)) / (np.nanstd(train, axis=0) + 1e-9))
