"""The forecaster's settings and limits."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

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

    def __post_init__(self) -> None:
        for name in ("target", "date", "id", "season", "missing", "encoding"):
            given = getattr(self, name)
            several = isinstance(given, Iterable) and not isinstance(given, str | dict)
            kind = {"season": Integral, "missing": Real, "encoding": str}.get(name, str | Integral)
            fits = all(isinstance(item, kind) for item in (given if several else [given]))
            fits = fits and not (several and name == "target" and not len(given))
            if given is not None and (not fits or (several and name in ("date", "encoding"))):
                raise InputError(f"{given!r:.40} is not something that {name} can be.")


def as_list(names: Names) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str | int) else list(names)


def check_horizon(horizon: int) -> None:
    if not hasattr(horizon, "__index__") or not 1 <= horizon <= MAX_HORIZON:
        raise InputError(
            f"The horizon must be a whole number of steps from 1 to {MAX_HORIZON:,}, not {horizon}."
        )
