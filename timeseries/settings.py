"""The forecaster's settings and limits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from rnnkit.errors import InputError

DEFAULT_FORECASTER = "general"
MAX_HORIZON = 10_000

QUANTILES = (0.025, 0.1, 0.5, 0.9, 0.975)
BANDS = ("lo_95", "lo_80", "forecast", "hi_80", "hi_95")
MEDIAN = 2

Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Layout:
    """How to read a table. Whatever is left as None is recognised."""

    target: Names = None
    date: str | None = None
    id: Names = None
    season: int | Sequence[int] | None = None
    day_first: bool | None = None
    signed: bool | None = None  # whether a series that has never been negative may become so
    missing: Sequence[float] | None = None  # numbers that stand for "no value"
    encoding: str | None = None


def as_list(names: Names) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(names)


def check_horizon(horizon: int) -> None:
    if not hasattr(horizon, "__index__") or not 1 <= horizon <= MAX_HORIZON:
        raise InputError(
            f"The horizon must be a whole number of steps from 1 to {MAX_HORIZON:,}, not {horizon}."
        )
