"""The forecaster's limits, and the options of each of its verbs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from rnnkit.errors import InputError
from rnnkit.options import option
from rnnkit.settings import FileOptions, FitOptions

DEFAULT_FORECASTER = "general"
MAX_HORIZON, MAX_LOOKBACK = 10_000, 5000

QUANTILES = (0.025, 0.1, 0.5, 0.9, 0.975)
BANDS = ("lo_95", "lo_80", "forecast", "hi_80", "hi_95")  # the quantiles' columns
MEDIAN = 2

Names = str | int | Sequence[str | int] | None  # of columns; a number is a position from 1


def as_list(names: Names) -> list[str]:
    names = [] if names is None else [names] if isinstance(names, str | int) else names
    return list(map(str, names))


@dataclass(frozen=True, kw_only=True)
class Layout(FileOptions):
    """How to read a table of series. Whatever is left as None is recognised."""

    target: Names = option(None, "Column to forecast", "A column to forecast; all unless given.")
    date: str | int | None = option(None, "Column of dates", "The date column.")
    id: Names = option(None, "Column of series names", "A column that tells the series apart.")
    season: int | Sequence[int] | None = option(
        None,
        "Steps in a season",
        "The period in steps; twice for two, and 1 for none.",
        low=1,
        high=100_000,
    )
    day_first: bool | None = option(
        None, "Day before month", "How to read 01/02/2024.", flags="--day-first/--month-first"
    )
    signed: bool | None = option(
        None, "May go below zero", "May a forecast be below zero?", flags="--signed/--unsigned"
    )
    missing: float | Sequence[float] | None = option(
        None, "Numbers that mean no value", "A number that stands for no value.", finite=False
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.target == []:
            raise InputError("{--target} names no column.")
        if isinstance(self.season, list) and not 1 <= len(self.season) <= 2:
            raise InputError("{--season} is one period or two.")


@dataclass(frozen=True)
class ForecastOptions(Layout):
    horizon: int | None = option(
        None,
        "Steps ahead",
        "Steps to forecast; a trained model's unless given.",
        low=1,
        high=MAX_HORIZON,
    )


@dataclass(frozen=True)
class BacktestOptions(ForecastOptions):
    cuts: int | None = option(
        None, "Cuts", "Points to forecast from; up to 30 unless given.", low=1
    )


@dataclass(frozen=True)
class ForecasterFitOptions(Layout, FitOptions):
    horizon: int = option(
        label="Steps ahead", help="The most steps that it will forecast.", low=1, high=MAX_HORIZON
    )
    _: KW_ONLY
    inputs: Names = option(
        None, "Input columns", "A column whose past it reads; all unless given.", flags="--input"
    )
    known: Names = option(None, "Inputs known in advance", "An input whose future is known.")
    lookback: int | None = option(
        None, "Steps to look back", "Steps of the past to read.", low=1, high=MAX_LOOKBACK
    )
    validation: int | None = option(
        None, "Steps to validate on", "Steps to validate on; 15% unless given.", low=1
    )
    holdout: int = option(0, "Steps to keep unseen", "Last steps to keep for a backtest.", low=0)
