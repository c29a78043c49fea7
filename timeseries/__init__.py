"""Forecasts with honest ranges, from small recurrent networks."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from timeseries.forecaster import Forecaster

__all__ = ["Forecaster"]

PRETRAINED_DIR = Path(__file__).parent / "pretrained"


def __getattr__(name: str) -> Any:
    """Import on first use, so that `--help` answers at once."""
    if name != "Forecaster":
        raise AttributeError(f"module 'timeseries' has no attribute {name!r}")
    from timeseries.forecaster import Forecaster

    return Forecaster


INSTALLED = {"airline": ("airline", "load"), "seattle": ("weather", "load_seattle")}


def installed(name: str) -> Any:
    """One of the tables that need no download."""
    module, function = INSTALLED[name]
    return getattr(import_module(f"timeseries.{module}"), function)()
