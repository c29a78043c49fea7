"""A picture of each series' recent past, its forecast and its ranges."""

from __future__ import annotations

from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib import dates, font_manager
from matplotlib.figure import Figure

from rnnkit.errors import InputError
from rnnkit.io.write import replacing
from rnnkit.settings import PathLike
from timeseries.panel import Panel

_MOST = 6
_CHINESE = ("Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Microsoft YaHei", "SimHei")
INK, ACCENT = "#334155", "#0d9488"


def check_picture(path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"Cannot tell what to draw in {path}. Use .png, .svg or .pdf.")


def plot(panel: Panel, forecast: pd.DataFrame, path: PathLike) -> None:
    check_picture(path)
    count = min(len(panel.block), _MOST)
    installed = {font.name for font in font_manager.fontManager.ttflist}
    fonts = ["DejaVu Sans", *(name for name in _CHINESE if name in installed)]
    with (
        matplotlib.rc_context({"font.family": fonts, "text.parse_math": False}),
        replacing(path) as new,
    ):
        figure = Figure((9, 1 + 2.6 * count), dpi=110, layout="constrained")
        for series, axes in enumerate(figure.subplots(count, squeeze=False)[:, 0]):
            own = forecast[forecast.unique_id == panel.names[series]]
            axes.plot(
                *panel.recent(series, max(5 * len(own), 3 * panel.periods[0], 40)),
                color=INK,
                lw=1.2,
                marker=".",
                ms=2,
                label="Past",
            )
            axes.plot(
                own.ds,
                own.forecast,
                color=ACCENT,
                lw=2,
                marker="o" if len(own) < 4 else "",
                label="Probability" if panel.is_yes_no else "Forecast",
            )
            for level, alpha in () if panel.is_yes_no else ((80, 0.28), (95, 0.12)):
                axes.fill_between(
                    own.ds,
                    own[f"lo_{level}"],
                    own[f"hi_{level}"],
                    color=ACCENT,
                    alpha=alpha,
                    lw=0 if len(own) > 1 else 8,
                    label=f"{level}% range",
                )
            if panel.calendar.unit != "count":
                axes.xaxis.set_major_formatter(
                    dates.ConciseDateFormatter(axes.xaxis.get_major_locator())
                )
            axes.set_title(str(panel.names[series]), loc="left")
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(axis="y", alpha=0.25)
        figure.legend(
            *axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
        )
        if count < len(panel.block):
            figure.suptitle(f"The first {count} of {len(panel.block):,} series")
        figure.savefig(new)
