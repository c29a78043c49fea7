"""The Forecast tab: a plot with ranges, the backtest and its verdict."""

from __future__ import annotations

import html
from typing import Any

import gradio as gr

from demo.i18n import Say
from demo.reading import SERIES_FIELDS
from demo.tabs.view import Form, View, offer

EXAMPLES = {
    "airline": "Airline passengers",
    "weather": "Seattle's temperature",
    "rain": "Rain tomorrow",
}
_ACCENT, _GREY, _AMBER = "#0d9488", "#7d8ba1", "#d97706"


def forecast_tab(view: View) -> None:
    say, service = view.say, view.service
    view.heading(
        "Forecast a table",
        "With ranges, and a test on the table's own past that says whether to trust it.",
    )
    with gr.Row():
        with gr.Column(scale=2):
            horizon = gr.Number(12, label=say("Steps ahead"), precision=0, render=False)
            presets: dict[str, Form] = {
                name: {horizon: steps} for name, steps in zip(EXAMPLES, (24, 30, 1), strict=True)
            }
            table = view.picker("Upload a table with dates", EXAMPLES, "series", presets)
            with gr.Row():
                horizon.render()
                model = view.models("forecaster")
            run = gr.Button(say("Forecast"), variant="primary")
            download = view.download("Download the forecast")
        with gr.Column(scale=3):
            card = view.card("Upload a table, or pick an example.", "backtest")
    plot = gr.Plot(visible=False, show_label=False, elem_id="plot")
    with view.settings():
        boxes = view.reading(*SERIES_FIELDS)

    def forecast(who: str, form: Form) -> Form:
        done, out = service.forecast(
            who, form[model], view.given(form, table, boxes), form[horizon]
        )
        picture = gr.update(value=_figure(done.value["curves"], say), visible=True)
        return {
            card: view.cards.backtest(done.value, done.notes),
            plot: picture,
            download: offer(out),
        }

    inputs = [table.chosen, horizon, model, *boxes.values()]
    view.on(
        [*table.events, run.click, horizon.submit],
        forecast,
        inputs,
        card,
        [plot, download],
        slow=True,
    )


def _figure(curves: list[dict[str, Any]], say: Say) -> Any:
    """One series at a time, with a menu where there are several."""
    from plotly import graph_objects as go

    traces, owners = [], []
    for i, curve in enumerate(curves):
        past, ahead, tried = curve["past"], curve["ahead"], curve["tried"]
        own = [
            go.Scatter(x=past.ds, y=past.y, name=say("Actual"), line={"color": _GREY, "width": 1.5})
        ]
        own.append(
            go.Scatter(
                x=tried.ds,
                y=tried.forecast,
                name=say("Backtest"),
                mode="markers",
                marker={"color": _AMBER, "size": 4},
            )
        )
        for level, alpha in ((95, 0.13), (80, 0.24)) if "lo_80" in ahead else ():
            edge = {
                "x": ahead.ds,
                "mode": "lines",
                "line_width": 0,
                "legendgroup": str(level),
                "name": say(f"{level}% range"),
            }
            own.append(go.Scatter(y=ahead[f"hi_{level}"], showlegend=False, **edge))
            own.append(
                go.Scatter(
                    y=ahead[f"lo_{level}"],
                    fill="tonexty",
                    fillcolor=f"rgba(13,148,136,{alpha})",
                    **edge,
                )
            )
        mode = "lines" if len(ahead) > 3 else "lines+markers"
        own.append(
            go.Scatter(
                x=ahead.ds,
                y=ahead.forecast,
                name=say("Forecast"),
                mode=mode,
                marker_size=10,
                line={"color": _ACCENT, "width": 2.5},
            )
        )
        traces += [trace.update(visible=not i) for trace in own]
        owners += [i] * len(own)

    def span(curve: dict[str, Any]) -> list[Any]:
        dates = [*curve["past"].ds[-max(6 * len(curve["ahead"]), 60) :], *curve["ahead"].ds]
        return [dates[0], dates[-1] + (dates[-1] - dates[-2])]

    menu = [
        {
            "label": html.escape(curve["name"][:40]),
            "method": "update",
            "args": [{"visible": [owner == i for owner in owners]}, {"xaxis.range": span(curve)}],
        }
        for i, curve in enumerate(curves)
    ]
    axis = {"gridcolor": "rgba(128,128,128,.18)", "zeroline": False}
    return go.Figure(traces).update_layout(
        template="none", height=400, margin={"l": 50, "r": 10, "t": 30, "b": 30}, font_color=_GREY,
        paper_bgcolor="rgba(0,0,0,0)", plot_bgcolor="rgba(0,0,0,0)", hovermode="x",
        legend={"orientation": "h", "traceorder": "normal"},
        xaxis=axis | {"range": span(curves[0])}, yaxis=axis,
        updatemenus=[{"buttons": menu, "x": 0, "xanchor": "left", "y": 1.15}] * (len(menu) > 1),
    )  # fmt: skip
