"""The Forecast tab: a plot with ranges, the backtest and its verdict."""

from __future__ import annotations

import html
from collections.abc import Iterator
from typing import Any

import gradio as gr
from plotly import graph_objects as go

from demo.service import DEFAULT_HORIZON
from demo.tabs.view import Form, View, show_download
from rnnkit import Chart, Line, Renderer
from timeseries import BacktestOptions

_GREY = "#7d8ba1"
_STYLES: dict[str, dict[str, Any]] = {
    "line": {"line": {"color": "#0d9488", "width": 2.5}, "marker_size": 10},
    "reference": {"line": {"color": _GREY, "width": 1.5}},
    "points": {"mode": "markers", "marker": {"color": "#d97706", "size": 4}},
}
_AXIS = {"gridcolor": "rgba(128,128,128,.18)", "zeroline": False}
_LAYOUT = {
    "template": "none",
    "height": 400,
    "margin": {"l": 50, "r": 15, "t": 30, "b": 30},
    "font_color": _GREY,
    "paper_bgcolor": "rgba(0,0,0,0)",
    "plot_bgcolor": "rgba(0,0,0,0)",
    "hovermode": "x",
    "legend": {"orientation": "h", "traceorder": "normal"},
    "yaxis": _AXIS,
}


def forecast_tab(view: View) -> None:
    _, service = view.render.format, view.service
    view.heading(
        _("Forecast a table"),
        _("With ranges, and a test on the table's own past that says whether to trust it."),
    )
    examples = {
        "airline": _("Airline passengers"),
        "weather": _("Seattle's temperature"),
        "rain": _("Rain tomorrow"),
    }
    with gr.Row():
        with gr.Column(scale=2):
            horizon = view.control(
                BacktestOptions.options()["horizon"], value=DEFAULT_HORIZON, render=False
            )
            presets = {"airline": {horizon: 24}, "weather": {horizon: 30}, "rain": {horizon: 1}}
            file = view.file_input(_("Upload a table with dates"), "series", examples, presets)
            with gr.Row():
                horizon.render()
                model = view.models("forecaster")
            run = gr.Button(_("Forecast"), variant="primary")
            download = view.download(_("Download the forecast"))
        with gr.Column(scale=3):
            card = view.card(_("Upload a table, or pick an example."), "backtest")
    plot = gr.Plot(visible=False, show_label=False, elem_id="plot")
    with view.settings():
        controls = view.controls(BacktestOptions, horizon=horizon)

    def forecast(visitor: str, form: Form) -> Form:
        result, out = service.forecast(visitor, form[model], *view.read(form, file, controls))
        errors = {  # the verdict gives the coverage, for which a phone has no room
            system: {metric: row[metric] for metric in row if not metric.startswith("coverage")}
            for system, row in result.value["scores"].items()
        }
        return {
            card: view.cards.backtest(result.value | {"scores": errors}, result.notes),
            plot: gr.update(value=_figure(result.value["charts"], view.render), visible=True),
            download: show_download(out),
        }

    triggers = [*view.after_choice(file, controls), run.click, horizon.submit]
    inputs = [file.chosen, model, *controls.values()]
    view.on(triggers, forecast, inputs, card, [plot, download], slow=True)


def _traces(line: Line, render: Renderer) -> Iterator[dict[str, Any]]:
    for band in line.bands:
        name = render(band.name)
        edge = {"x": line.x, "mode": "lines", "line_width": 0, "name": name, "legendgroup": name}
        yield edge | {"y": band.high, "showlegend": False}
        yield edge | {"y": band.low, "fill": "tonexty", "fillcolor": "rgba(13,148,136,.16)"}
    mode = "lines" if len(line.x) > 3 else "lines+markers"
    trace = {"x": line.x, "y": line.y, "name": render(line.name), "mode": mode}
    yield trace | _STYLES[line.style] | {"cliponaxis": len(line.x) > 3}


def _figure(charts: list[Chart], render: Renderer) -> go.Figure:
    """One chart at a time, with a menu where there are several."""
    traces = [
        (chart, go.Scatter(visible=chart is charts[0], **trace))
        for chart in charts
        for line in chart.lines
        for trace in _traces(line, render)
    ]

    def x_range(chart: Chart) -> list[Any]:
        return [chart.x_start, max(line.x[-1] for line in chart.lines if line.x)]

    buttons = [
        {
            "label": html.escape(render(chart.title)[:40]),
            "method": "update",
            "args": [
                {"visible": [of is chart for of, _ in traces]},
                {"xaxis.range": x_range(chart)},
            ],
        }
        for chart in charts
    ]
    menu = {"buttons": buttons, "x": 0, "xanchor": "left", "y": 1.15}
    return go.Figure([trace for _, trace in traces]).update_layout(
        **_LAYOUT,
        xaxis=_AXIS | {"range": x_range(charts[0])},
        updatemenus=[menu] if len(charts) > 1 else [],
    )
