"""Forecasts as a table."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from timeseries.panel import Panel
from timeseries.settings import BANDS

_ORDER = ("forecast", "lo_80", "hi_80", "lo_95", "hi_95")


def as_frame(
    panel: Panel, series: np.ndarray, stamps: np.ndarray, quantiles: np.ndarray
) -> pd.DataFrame:
    """For yes/no, `forecast` is the probability of yes, and there are no ranges."""
    names = pd.Series(panel.names).infer_objects().array
    columns = {
        "unique_id": names.take(series.repeat(stamps.shape[1])),
        "ds": panel.calendar.shown(stamps).ravel(),
    }
    for name in _ORDER[: 1 if panel.is_yes_no else None]:
        columns[name] = quantiles[..., BANDS.index(name)].ravel()
    frame = pd.DataFrame(columns)
    frame.attrs = {"repairs": panel.repairs, "failed": panel.failed}
    return frame


def for_writing(frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """In pieces, with dates as short as they can be, and numbers to seven figures."""
    dates = {name: frame[name].astype(str) for name in frame.select_dtypes("datetime")}
    frame = frame.assign(**dates)
    for start in range(0, len(frame), 50_000):
        piece = frame.iloc[start : start + 50_000]
        yield piece.assign(
            **{
                n: [float(f"{x:.7g}") for x in piece[n].tolist()]
                for n in piece.select_dtypes(float)
                if n not in ("y", "unique_id")
            }
        )
