"""Line charts as plain data, and their drawing with Matplotlib, to a file or as SVG for a page."""

from __future__ import annotations

import io
import itertools
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from rnnkit.errors import InputError
from rnnkit.io.write import atomic_write
from rnnkit.options import check
from rnnkit.settings import PathLike

_COLOURS = ("#0d9488", "#d97706", "#7c3aed", "#dc2626", "#2563eb", "#db2777")
_INK, _GREY = "#010203", "#7d8ba1"  # in SVG, the ink becomes the page's text colour
_CHINESE_FONTS = {
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "PingFang SC",
    "Microsoft YaHei",
    "SimHei",
}
_STYLE: dict[Any, Any] = {
    **dict.fromkeys(
        ("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), _INK
    ),
    **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), _GREY),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "text.parse_math"), False),
    "date.converter": "concise",
}
_DRAWING = threading.Lock()  # Matplotlib's style is global

Style = Literal["line", "reference", "points"]  # a reference is the truth or an ideal, in grey


@dataclass(frozen=True)
class Band:
    name: str
    low: list[float]
    high: list[float]


@dataclass(frozen=True)
class Line:
    name: str
    x: list[Any]  # numbers, or dates as ISO text
    y: list[float]
    style: Style = "line"
    bands: list[Band] = field(default_factory=list)  # around it, the widest first

    @classmethod
    def of(cls, name: str, x: Any, y: Any, **details: Any) -> Line:
        return cls(name, cls.x_values(x), np.asarray(y, float).tolist(), **details)

    @staticmethod
    def x_values(x: Any) -> list[Any]:
        x = np.asarray(x)
        return (np.datetime_as_string(x, "ms") if x.dtype.kind == "M" else x).tolist()


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    lines: list[Line]
    wide: bool = False
    x_start: Any = None  # where a viewer that can pan starts its view

    @classmethod
    def right_aligned(
        cls, title: str, x_label: str, y_label: str, curves: Mapping[str, Sequence[float]]
    ) -> Chart:
        """Curves that end together. The first is the truth, and the longest."""
        steps = np.arange(max(map(len, curves.values()))) + 1
        lines = [
            Line.of(name, steps[-len(curve) :], curve, style="line" if i else "reference")
            for i, (name, curve) in enumerate(curves.items())
        ]
        return cls(title, x_label, y_label, lines, wide=True)

    def coloured_lines(self) -> list[tuple[Line, str]]:
        colours = itertools.cycle(_COLOURS)
        return [
            (line, _GREY if line.style == "reference" else next(colours)) for line in self.lines
        ]

    def svg(self, render: Callable[[str], str]) -> str:
        """The browser sets the text, so it follows the page's colour and fonts."""
        import matplotlib
        from matplotlib.figure import Figure

        style: Any = _STYLE | {"svg.fonttype": "none", "svg.hashsalt": "rnnkit"}
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        with _DRAWING, matplotlib.rc_context(style), warnings.catch_warnings(action="ignore"):
            figure = Figure((9.4 if self.wide else 4.6, 3.1), layout="constrained")
            legend = self._draw(figure.subplots(), render)
            columns = 5 if self.wide else 3
            figure.legend(*legend, loc="outside upper left", ncols=columns, frameon=False)
            figure.savefig(text := io.StringIO(), format="svg", transparent=True, metadata=metadata)
        svg = text.getvalue()
        return svg[svg.index("<svg") :].replace(_INK, "currentColor")

    def _draw(self, axes: Any, render: Callable[[str], str]) -> tuple[list[Any], list[str]]:
        """Give the legend's handles and labels."""
        legend: dict[str, Any] = {}
        for line, colour in self.coloured_lines():
            x = np.array(line.x, "M8[ms]" if line.x and isinstance(line.x[0], str) else float)
            present = np.pad(np.isfinite(np.array(line.y, float)), 1)
            alone = ~(present[:-2] | present[2:])  # a point between two gaps has no line to show it
            marked = alone | (line.style == "points" or len(x) < 16)
            form = "o" if line.style == "points" else "o-"
            axes.plot(x, line.y, form, color=colour, markersize=3, markevery=marked)
            legend[render(line.name)[:48]] = axes.lines[-1]
            for depth, band in enumerate(line.bands, 1):
                width = 0 if len(x) > 1 else 8  # one step has no area to fill
                style = {"color": colour, "alpha": 0.12 * depth, "linewidth": width}
                area = axes.fill_between(x, band.low, band.high, **style)
                legend.setdefault(render(band.name), area)
        axes.set(xlabel=render(self.x_label), ylabel=render(self.y_label))
        axes.grid(color=_GREY, alpha=0.2)
        return list(legend.values()), list(legend)


def check_image_name(path: PathLike) -> None:
    if Path(check("path", path, PathLike)).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError("Cannot tell what to draw in {path}. Use .png, .svg or .pdf.", path=path)


def save_charts(charts: Sequence[Chart], path: PathLike, title: str = "") -> None:
    """One above another, with the last one's legend."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.font_manager import fontManager

    check_image_name(path)
    fonts = ["DejaVu Sans", *sorted(_CHINESE_FONTS & {font.name for font in fontManager.ttflist})]
    with (
        _DRAWING,
        matplotlib.rc_context(_STYLE | {"font.family": fonts}),
        atomic_write(path) as new,
    ):
        figure = Figure((9, 1 + 2.6 * len(charts)), dpi=110, layout="constrained")
        for chart, axes in zip(
            charts, figure.subplots(len(charts), squeeze=False).flat, strict=True
        ):
            legend = chart._draw(axes, str)
            axes.set_title(chart.title, loc="left")
        figure.legend(*legend, loc="outside lower center", ncols=4, frameon=False)
        if title:
            figure.suptitle(title)
        figure.savefig(new)
