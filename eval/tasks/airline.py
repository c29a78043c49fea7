"""The airline series. It is one series: it is reported, and nothing is chosen by it."""

from __future__ import annotations

import numpy as np

from eval.results import Context, Result
from rnnkit import CELLS, Chart
from timeseries import Forecaster, airline, textbook

_CUTS = ((108, 36), (96, 24), (120, 24), (132, 12))
_SEEDS = 5


def _mae(forecast: np.ndarray, actual: np.ndarray) -> float:
    return float(np.abs(forecast - actual).mean())


def airline_cuts(context: Context) -> list[Result]:
    table, forecaster = airline.load(), Forecaster.load("general", context.device)
    y, rows = table.y.to_numpy(), dict[str, dict[str, float]]()
    for known, ahead in _CUTS:
        forecasts = {
            "general": forecaster.forecast(table[:known], ahead).forecast.to_numpy(),
            "Seasonal naive": np.resize(y[known - 12 : known], ahead),
        }
        for name, own in forecasts.items():
            rows.setdefault(name, {})[f"{known} + {ahead}"] = _mae(own, y[known : known + ahead])
    rows = {name: own | {"mean": float(np.mean(list(own.values())))} for name, own in rows.items()}
    curves = {
        "Passengers": y.tolist(),
        "general": forecaster.forecast(table[:108], 36).forecast.tolist(),
    }
    charts = [Chart.right_aligned("The last three years", "Month", "Thousands", curves)]
    return [Result("Airline", "MAE, by months known + months ahead.", rows, charts=charts)]


def airline_textbook(context: Context) -> list[Result]:
    table = airline.load()
    y, seeds = table.y.to_numpy(), range(context.seed, context.seed + _SEEDS)
    runs = {
        "general": [
            Forecaster.load("general", context.device).forecast(table[:108], 36).forecast.to_numpy()
        ]
    }
    runs["Airline LSTM"] = [
        airline.suffix_recipe(y, "lstm", seed, context.device) for seed in seeds
    ]
    runs["Airline GRU"] = [airline.suffix_recipe(y, "gru", seed, context.device) for seed in seeds]
    for name, smooth in (("MSE", False), ("SmoothL1", True)):
        own = [airline.look_back_recipe(y, smooth, seed, context.device) for seed in seeds]
        runs[f"Look-back LSTM, {name}, rolled out"] = [run.rolled_out for run in own]
        runs[f"Look-back LSTM, {name}, one step from true values"] = [run.one_step for run in own]
    middle = {
        name: sorted(own, key=lambda run: _mae(run, y[-len(run) :]))[len(own) // 2]
        for name, own in runs.items()
    }
    rows = {name: {"mae": _mae(run, y[-len(run) :])} for name, run in middle.items()}
    curves = {"Passengers": y.tolist()} | {
        name: run.tolist() for name, run in middle.items() if "one step" not in name
    }
    method = (
        f"The last 36 months (44 for the MSE look-back), at the median of {_SEEDS} seeds. A "
        "one-step row is given each true month in turn, so it is not a forecast of that stretch."
    )
    charts = [Chart.right_aligned("Forecasts", "Month", "Thousands", curves)]
    return [Result("Airline beside the textbook", method, rows, charts=charts)]


def hello(context: Context) -> list[Result]:
    rows = {}
    for cell in CELLS:
        predicted, difference = textbook.hello(cell, context.device, context.seed)
        right = sum(a == b for a, b in zip(predicted, "ohlol", strict=True))
        rows[f"{cell.upper()} says {predicted}"] = {
            "letters_right": float(right),
            "stepping_strays_by": difference,
        }
    return [Result("hello to ohlol", "A check of each cell on the chosen device.", rows)]
