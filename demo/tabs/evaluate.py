"""The Evaluate tab: the evaluator's report on a visitor's file."""

from __future__ import annotations

import gradio as gr

from demo.i18n import TASKS
from demo.service import EVALUATE_OPTIONS
from demo.tabs.train import show_for_task, task_control
from demo.tabs.view import Controls, Form, View, show_download
from eval import EvaluateOptions


def evaluate_tab(view: View) -> None:
    _, service = view.render.format, view.service
    view.heading(
        _("How good is a model on your data?"),
        _("Labelled pairs, an FAQ, a text or a table with dates, beside the simple baselines."),
    )
    examples = {
        "pairs": _("Questions about loans"),
        "prose": _("A page of prose"),
        "airline": _("Airline passengers"),
    }
    with gr.Row():
        with gr.Column():
            task = task_control(view)
            presets = {name: {task: each} for name, each in zip(examples, TASKS, strict=True)}
            file = view.file_input(_("Upload a file to score on"), "test-file", examples, presets)
        with gr.Column():
            with gr.Group():
                models = {
                    each: view.models(each, _("Models to compare"), multiselect=True)
                    for each in TASKS
                }
                horizon = view.control(EvaluateOptions.options()["horizon"], value=6)
            run = gr.Button(_("Evaluate"), variant="primary")
    with view.settings():
        panels, controls = {}, dict[str, Controls]()
        for each, names in EVALUATE_OPTIONS.items():
            with gr.Column() as panels[each]:
                controls[each] = view.controls(EvaluateOptions, names, horizon=horizon)
    with gr.Row():
        report = view.download(_("Download the report"))
        predictions = view.download(_("Download the predictions"))
    card = view.card(_("Upload a file, or pick an example."), "report")

    def evaluate(visitor: str, form: Form) -> Form:
        data, values = view.read(form, file, controls[form[task]])
        result, report_file, predictions_file = service.evaluate(
            visitor, form[task], form[models[form[task]]] or [], data, values, view.language
        )
        return {
            card: view.cards.report(result.value["page"]),
            report: show_download(report_file),
            predictions: show_download(predictions_file),
        }

    inputs = [
        file.chosen,
        task,
        *models.values(),
        *(c for each in controls.values() for c in each.values()),
    ]
    _upload, *picked = view.after_choice(file, *controls.values())
    view.on([*picked, run.click], evaluate, inputs, card, [report, predictions], slow=True)
    show_for_task(view, task, [*models.items(), *panels.items(), ("forecaster", horizon)])
