"""Line charts as plain data, and as SVG that follows the page's colours and fonts."""

from __future__ import annotations

import io
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

_COLOURS = ("#0d9488", "#d97706", "#7c3aed", "#dc2626", "#2563eb", "#db2777")
_INK, _GREY = "#010203", "#94a3b8"  # the ink becomes the page's text colour
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none", "svg.hashsalt": "rnnkit", "text.parse_math": False, "font.size": 10,
    "text.color": _INK, "axes.labelcolor": _INK, "xtick.labelcolor": _INK, "ytick.labelcolor": _INK,
    "axes.edgecolor": _GREY, "xtick.color": _GREY, "ytick.color": _GREY,
    "axes.spines.top": False, "axes.spines.right": False, "font.family": "sans-serif",
    "date.converter": "concise",
}  # fmt: skip
_DRAWING = threading.Lock()  # Matplotlib's style is global


@dataclass(frozen=True)
class Line:
    name: str
    x: list[Any]  # numbers, or dates as ISO text
    y: list[float]
    reference: bool = False  # the truth or an ideal, drawn in grey
    band: list[list[float]] = field(default_factory=list)  # its lower and upper edge

    @classmethod
    def of(cls, name: str, x: Any, y: Any, reference: bool = False, band: Any = ()) -> Line:
        x = np.asarray(x)
        points = np.datetime_as_string(x, "s") if x.dtype.kind == "M" else x
        y, band = (np.asarray(values, float).tolist() for values in (y, band))
        return cls(name, points.tolist(), y, reference, band)


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    lines: list[Line]
    wide: bool = False

    @classmethod
    def ends_aligned(
        cls, title: str, x_label: str, y_label: str, curves: Mapping[str, Sequence[float]]
    ) -> Chart:
        """The first curve is the truth, and the longest."""
        steps = np.arange(max(map(len, curves.values()))) + 1
        lines = [
            Line.of(name, steps[-len(curve) :], curve, reference=not i)
            for i, (name, curve) in enumerate(curves.items())
        ]
        return cls(title, x_label, y_label, lines, wide=True)

    def svg(self, say: Callable[[str], str]) -> str:
        import matplotlib
        from matplotlib.figure import Figure

        # The browser sets the text, so it does not matter that Matplotlib's font lacks Chinese.
        with _DRAWING, matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
            figure = Figure((9.4 if self.wide else 4.6, 3.1), layout="constrained")
            axes, shown, colours = figure.subplots(), [], iter(_COLOURS * len(self.lines))
            for line in self.lines:
                x = np.array(line.x, "M8[s]" if line.x and isinstance(line.x[0], str) else float)
                colour, marker = _GREY if line.reference else next(colours), "o" * (len(x) < 16)
                shown += axes.plot(x, line.y, color=colour, lw=1.7, marker=marker, ms=3)
                if line.band:
                    axes.fill_between(x, line.band[0], line.band[1], color=colour, alpha=0.16, lw=0)
            axes.set(xlabel=say(self.x_label), ylabel=say(self.y_label))
            axes.grid(color=_GREY, alpha=0.2)
            names = [say(line.name)[:48] for line in self.lines]
            figure.legend(shown, names, loc="outside upper left", ncols=3, frameon=False)
            figure.savefig(text := io.StringIO(), format="svg", transparent=True, metadata=_BARE)
        drawn = text.getvalue()
        return drawn[drawn.index("<svg") :].replace(_INK, "currentColor")


_BARE = dict.fromkeys(("Creator", "Date", "Format", "Type"))
