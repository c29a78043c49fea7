"""The chart of a forecast, which the command, the evaluator and the page all show."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rnnkit.charts import Band, Chart, Line
from rnnkit.errors import InputError
from rnnkit.messages import Message
from timeseries.panel import Panel


def forecast_chart(
    panel: Panel,
    series: int,
    row: int,
    forecasts: Mapping[str, pd.DataFrame],
    history: int = 0,
    backtest: pd.DataFrame | None = None,
) -> Chart:
    """A series up to `row`, and each model's forecast from there, with its ranges.

    A forecast's `y` column, if it has one, continues the series. `history` is how many steps of
    the past to keep for a viewer that can pan, beyond those that are in view.
    """
    first = next(iter(forecasts.values()))
    in_view = max(5 * len(first), 3 * panel.periods[0], 40)
    dates, values = panel.history(series, max(in_view, history), row)
    x_start = Line.x_values([dates[-in_view:][0]])[0]
    if "y" in first:
        dates, values = np.append(dates, first.ds), np.append(values, first.y)
    lines = [Line.of(Message("Actual"), dates, values, style="reference")]
    for name, frame in forecasts.items():
        levels = (95, 80) if "lo_80" in frame else ()
        bands = [
            Band(Message("{level}% range", level=n), [*frame[f"lo_{n}"]], [*frame[f"hi_{n}"]])
            for n in levels
        ]
        lines.append(Line.of(name, frame.ds, frame.forecast, bands=bands))
    if backtest is not None:
        shown = backtest[backtest.ds >= dates[0]].drop_duplicates("ds").sort_values("ds")
        lines.append(Line.of(Message("Backtest"), shown.ds, shown.forecast, style="points"))
    return Chart(str(panel.names[series]), "", "", lines, wide=True, x_start=x_start)


def forecast_charts(
    panel: Panel,
    forecast: pd.DataFrame,
    count: int,
    history: int = 0,
    backtest: pd.DataFrame | None = None,
) -> list[Chart]:
    """One for each of the first `count` series in `forecast`."""
    if not isinstance(forecast, pd.DataFrame) or {"unique_id", "ds", "forecast"} - {*forecast}:
        raise InputError("{--forecast} must be the table that `Forecaster.forecast` gives.")
    label = Message("Probability") if panel.is_yes_no else Message("Forecast")
    charts = []
    if not len(present := np.flatnonzero(pd.Series(panel.names).isin(forecast.unique_id.unique()))):
        raise InputError("{--forecast} has none of this table's series.")
    for series, name in zip(present[:count], panel.names[present], strict=False):
        rows, end = forecast[forecast.unique_id == name], panel.series_ends[series]
        past = None if backtest is None else backtest[backtest.unique_id == name]
        charts.append(forecast_chart(panel, series, end, {label: rows}, history, past))
    return charts
