import pathlib

from . import airline as airline, textbook as textbook, weather as weather
from .backtest import Backtest as Backtest, Cutoffs as Cutoffs
from .forecaster import Forecaster as Forecaster
from .panel import Panel as Panel, rounded_chunks as rounded_chunks
from .plot import forecast_chart as forecast_chart, forecast_charts as forecast_charts
from .settings import (
    BANDS as BANDS,
    DEFAULT_FORECASTER as DEFAULT_FORECASTER,
    MEDIAN as MEDIAN,
    BacktestOptions as BacktestOptions,
    ForecasterFitOptions as ForecasterFitOptions,
    ForecastOptions as ForecastOptions,
    Layout as Layout,
)
from .weather import sample_table as sample_table

PRETRAINED_DIR: pathlib.Path
