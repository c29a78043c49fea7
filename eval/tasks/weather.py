"""Forecasters trained on weather tables, from every point of a stretch that they have not seen."""

from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd

from eval.results import Context, Result
from eval.scoring.forecasts import score_forecasts
from rnnkit import Bootstrap, Chart, Comparison
from timeseries import MEDIAN, Cutoffs, Forecaster, Panel, weather

_SECONDS = 240
_HOURLY, _ORIGINAL = "series/jena_2009_2016_hourly.csv", "series/jena_climate_2009_2016.csv.zip"


def _origins(
    panel: Panel, first_back: int, horizon: int, stride: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Every series at each of its last `first_back` rows that has a whole horizon after it."""
    back = np.arange(first_back, horizon - 1, -stride)
    series = np.arange(len(panel.block)).repeat(len(back))
    return series, panel.ends[panel.block[series]] - np.tile(back, len(panel.block))


def _forecasts(
    models: dict[str, Forecaster], panel: Panel, series: np.ndarray, rows: np.ndarray, horizon: int
) -> dict[str, np.ndarray]:
    ours = {
        name: model.predictor(panel)(series, rows, horizon)[..., MEDIAN]
        for name, model in models.items()
    }
    return (
        ours
        | Cutoffs(panel, series, rows, panel.window(series, rows, np.arange(horizon))).baselines
    )


def _compared(
    title: str,
    method: str,
    errors: dict[str, dict[str, np.ndarray]],
    models: list[str],
    stretches: np.ndarray,
    context: Context,
) -> Result:
    """The mean of each error, resampled by stretches of time. The first error is the headline."""
    bootstrap = Bootstrap(stretches, context.seed)
    scored = {name: {k: bootstrap.mean(v) for k, v in own.items()} for name, own in errors.items()}
    baselines = [name for name in errors if name not in models]
    headline = next(iter(errors[models[0]]))
    return Result.of(title, method, Comparison(scored, models, baselines, headline, bootstrap))


def jena(context: Context) -> list[Result]:
    folder = context.data.folder
    hours = weather.load_jena(
        context.data.file(_HOURLY if folder and (folder / _HOURLY).is_file() else _ORIGINAL)
    )
    models = {name: Forecaster.load(name, context.device) for name in ("jena", "general")}
    panel = models["jena"].read(hours)
    series, rows = _origins(panel, len(hours) // 4, 24)
    actual, found = (
        panel.window(series, rows, np.array([23]))[:, 0],
        _forecasts(models, panel, series, rows, 24),
    )
    found.pop("Last value")  # at 24 hours it is the seasonal naive forecast
    errors = {name: {"mae": np.abs(own[:, -1] - actual)} for name, own in found.items()}
    method = "°C, from each hour of the last quarter of 2009 to 2016."
    result = _compared("Jena, 24 hours ahead", method, errors, [*models], rows // 168, context)
    week = np.flatnonzero(np.isfinite(actual))[-240:]
    curves = {"Actual": actual[week].tolist(), "jena": found["jena"][week, -1].tolist()}
    result.charts = [Chart.right_aligned("The last ten days", "Hour", "°C", curves)]
    return [result]


def jena_textbook(context: Context) -> list[Result]:
    readings = (
        pd.read_csv(context.data.file("series/weather.csv")).iloc[:, 1:15].replace(-9999, np.nan)
    )
    y = readings[weather.TEMPERATURE].to_numpy()
    predicted = weather.jena_recipe(readings.to_numpy(), y, context.run())
    forecasts = {"Textbook Jena GRU": predicted, "Last value": y[-len(predicted) - 1 : -1]}
    errors = {name: {"mae": np.abs(own - y[-len(predicted) :])} for name, own in forecasts.items()}
    method = "°C, ten minutes ahead, on the last 20% of Jena's 14 variables for 2020."
    days = np.arange(len(predicted)) // 144
    result = _compared("The textbook Jena GRU", method, errors, [*errors][:1], days, context)
    curves = {"Actual": y[-432:].tolist(), "Textbook": predicted[-432:].tolist()}
    result.charts = [Chart.right_aligned("The last three days", "Reading", "°C", curves)]
    return [result]


def rain(context: Context) -> list[Result]:
    days, inputs = (
        pd.read_csv(context.data.file("series/weatherAUS_5stations.csv")),
        ["Temp3pm", "Pressure3pm"],
    )
    tested = (pd.Timestamp(days.Date.max()) - pd.Timestamp("2014-12-31")).days
    model = weather.fit_rain(
        days, "RainToday", inputs, holdout=tested, **context.run(_SECONDS).keywords()
    )
    panel = model.read(days)
    series, rows = _origins(panel, int(np.diff(panel.offsets).max()), 1)
    windows, actual = (
        panel.window(series, rows, np.arange(-4, 0), np.arange(3)),
        panel.window(series, rows, np.arange(1)),
    )
    whole = np.isfinite(windows.sum(axis=(1, 2)) + actual[:, 0])
    late = panel.stamps(series, rows[:, None])[:, 0] >= np.datetime64("2015", "ms").astype(int)
    train, test = whole & ~late, whole & late
    ours = {"Forecaster.fit": model.predictor(panel)(series[test], rows[test], 1)}
    textbook = weather.rain_recipe(windows[train], actual[train, 0], windows[test], context.run())
    how = (
        "Rain tomorrow at five Australian stations from 2015 on, from four days of temperature, "
        "pressure and rain. Forecaster.fit also knows the station and date."
    )
    cutoffs = Cutoffs(panel, series[test], rows[test], actual[test])
    peers = {"Textbook rain RNN": textbook[:, None]}
    return [score_forecasts("Rain", how, ours, cutoffs, context.seed, peers)]


def _long_horizon(
    title: str, file: str, step: str, parts: tuple[int, int, int], context: Context
) -> list[Result]:
    """The rows are taken as published: evenly spaced, with -9999 left in."""
    table = pd.read_csv(context.data.file(file)).iloc[: sum(parts)]
    table["date"] = pd.date_range(table.date[0], periods=len(table), freq=step)
    model = Forecaster.fit(
        table, 96, lookback=720, validation=parts[1], holdout=parts[2], missing=[], signed=True,
        cell="gru", **context.run(_SECONDS).keywords(),
    )  # fmt: skip
    panel = model.read(table)
    series, rows = _origins(panel, parts[2], 96, stride=7)
    actual, spread = (
        panel.window(series, rows, np.arange(96)),
        panel.values[:, : parts[0]].std(axis=1)[series, None],
    )
    found = _forecasts({"Forecaster.fit": model}, panel, series, rows, 96)
    off = {name: np.abs(own - actual) / spread for name, own in found.items()}
    errors = {name: {"mse": own**2, "mae": own} for name, own in off.items()}
    method = (
        f"All columns, standardised, 96 steps from 720, from every seventh row of the test part, "
        f"after at most {_SECONDS} s of training. {model.choice}"
    )
    return [_compared(title, method, errors, ["Forecaster.fit"], rows // 192, context)]


weather_96 = partial(
    _long_horizon, "Weather, long horizon", "series/weather.csv", "10min", (36887, 5270, 10539)
)
etth1_96 = partial(
    _long_horizon, "ETTh1, long horizon", "series/ETTh1.csv", "h", (8640, 2880, 2880)
)
