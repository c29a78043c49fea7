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


def _cutoffs(panel: Panel, first_back: int, horizon: int, stride: int = 1) -> Cutoffs:
    """Every series at each of its last `first_back` rows that has a whole horizon after it."""
    back = np.arange(first_back, horizon - 1, -stride)
    series = np.arange(len(panel.block)).repeat(len(back))
    rows = panel.ends[panel.block[series]] - np.tile(back, len(panel.block))
    return Cutoffs(panel, series, rows, panel.window(series, rows, np.arange(horizon)))


def _quantiles(model: Forecaster, cutoffs: Cutoffs) -> np.ndarray:
    return model.predictor(cutoffs.panel)(cutoffs.series, cutoffs.rows, cutoffs.horizon)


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
    scored = {name: {k: bootstrap.mean(v) for k, v in row.items()} for name, row in errors.items()}
    baselines = [name for name in errors if name not in models]
    headline = next(iter(errors[models[0]]))
    return Result.of(title, method, Comparison(scored, models, baselines, headline, bootstrap))


def jena(context: Context) -> list[Result]:
    folder = context.data.folder
    file = _HOURLY if folder and (folder / _HOURLY).is_file() else _ORIGINAL
    hours = weather.load_jena(context.data.file(file))
    models = {name: Forecaster.load(name, context.device) for name in ("jena", "general")}
    cutoffs = _cutoffs(models["jena"].read(hours), len(hours) // 4, 24)
    points = {name: _quantiles(model, cutoffs)[..., MEDIAN] for name, model in models.items()}
    points |= cutoffs.baselines
    del points["Last value"]  # at 24 hours it is the seasonal naive forecast
    actual = cutoffs.actual[:, -1]
    errors = {name: {"mae": np.abs(point[:, -1] - actual)} for name, point in points.items()}
    method = "°C, from each hour of the last quarter of 2009 to 2016."
    weeks = cutoffs.rows // 168
    result = _compared("Jena, 24 hours ahead", method, errors, [*models], weeks, context)
    drawn = np.flatnonzero(np.isfinite(actual))[-240:]
    curves = {"Actual": actual[drawn].tolist(), "jena": points["jena"][drawn, -1].tolist()}
    result.charts = [Chart.right_aligned("The last ten days", "Hour", "°C", curves)]
    return [result]


def jena_textbook(context: Context) -> list[Result]:
    table = pd.read_csv(context.data.file("series/weather.csv"))
    readings = table.iloc[:, 1:15].replace(-9999, np.nan)
    y = readings[weather.TEMPERATURE].to_numpy()
    predicted = weather.jena_recipe(readings.to_numpy(), y, context.run())
    points = {"Textbook Jena GRU": predicted, "Last value": y[-len(predicted) - 1 : -1]}
    errors = {name: {"mae": np.abs(point - y[-len(point) :])} for name, point in points.items()}
    method = "°C, ten minutes ahead, on the last 20% of Jena's 14 variables for 2020."
    days = np.arange(len(predicted)) // 144
    result = _compared("The textbook Jena GRU", method, errors, [*errors][:1], days, context)
    curves = {"Actual": y[-432:].tolist(), "Textbook": predicted[-432:].tolist()}
    result.charts = [Chart.right_aligned("The last three days", "Reading", "°C", curves)]
    return [result]


def rain(context: Context) -> list[Result]:
    days = pd.read_csv(context.data.file("series/weatherAUS_5stations.csv"))
    tested = (pd.Timestamp(days.Date.max()) - pd.Timestamp("2014-12-31")).days
    run = context.run(_SECONDS).keywords()
    model = weather.fit_rain(days, "RainToday", ["Temp3pm", "Pressure3pm"], holdout=tested, **run)
    panel = model.read(days)
    cutoffs = _cutoffs(panel, int(np.diff(panel.offsets).max()), 1)
    series, rows, actual = cutoffs.series, cutoffs.rows, cutoffs.actual[:, 0]
    windows = panel.window(series, rows, np.arange(-4, 0), np.arange(3))
    whole = np.isfinite(windows.sum(axis=(1, 2)) + actual)
    late = panel.stamps(series, rows[:, None])[:, 0] >= np.datetime64("2015", "ms").astype(int)
    train, test = whole & ~late, whole & late
    textbook = weather.rain_recipe(windows[train], actual[train], windows[test], context.run())
    how = (
        "Rain tomorrow at five Australian stations from 2015 on, from four days of temperature, "
        "pressure and rain. Forecaster.fit also knows the station and date."
    )
    cutoffs = cutoffs.take(test)
    ours = {"Forecaster.fit": _quantiles(model, cutoffs)}
    peers = {"Textbook rain RNN": textbook[:, None]}
    return [score_forecasts("Rain", how, ours, cutoffs, context.seed, peers)]


def _long_horizon(
    title: str, file: str, step: str, split: tuple[int, int, int], context: Context
) -> list[Result]:
    """The rows are taken as published: evenly spaced, with -9999 left in."""
    train, validation, test = split
    table = pd.read_csv(context.data.file(file)).iloc[: sum(split)]
    table["date"] = pd.date_range(table.date[0], periods=len(table), freq=step)
    model = Forecaster.fit(
        table,
        96,
        lookback=720,
        validation=validation,
        holdout=test,
        missing=[],
        signed=True,
        cell="gru",
        **context.run(_SECONDS).keywords(),
    )
    cutoffs = _cutoffs(model.read(table), test, 96, stride=7)
    spread = cutoffs.panel.values[:, :train].std(axis=1)[cutoffs.series, None]
    points = {"Forecaster.fit": _quantiles(model, cutoffs)[..., MEDIAN]} | cutoffs.baselines
    gaps = {name: np.abs(point - cutoffs.actual) / spread for name, point in points.items()}
    errors = {name: {"mse": gap**2, "mae": gap} for name, gap in gaps.items()}
    method = (
        f"All columns, standardised, 96 steps from 720, from every seventh row of the test part, "
        f"after at most {_SECONDS} s of training. {model.choice}"
    )
    return [_compared(title, method, errors, ["Forecaster.fit"], cutoffs.rows // 192, context)]


weather_96 = partial(
    _long_horizon, "Weather, long horizon", "series/weather.csv", "10min", (36887, 5270, 10539)
)
etth1_96 = partial(
    _long_horizon, "ETTh1, long horizon", "series/ETTh1.csv", "h", (8640, 2880, 2880)
)
