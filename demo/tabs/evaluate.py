"""The Evaluate tab: the evaluator's report on a visitor's file."""

from __future__ import annotations

import gradio as gr

from demo.reading import EXAMPLES as SAMPLED, SERIES_FIELDS, TEXT_FIELDS
from demo.tabs.train import KINDS, kind_box
from demo.tabs.view import Form, View, offer

EXAMPLES = {
    "pairs": "Questions about loans",
    "prose": "A page of prose",
    "airline": "Airline passengers",
}


def evaluate_tab(view: View) -> None:
    say, service = view.say, view.service
    view.heading(
        "How good is a model on your data?",
        "Labelled pairs, an FAQ, a text or a table with dates, beside the simple baselines.",
    )
    with gr.Row():
        with gr.Column():
            kind = kind_box(view)
            presets: dict[str, Form] = {
                name: {kind: task} for name, task in zip(EXAMPLES, KINDS, strict=True)
            }
            file = view.picker("Upload a file to score on", EXAMPLES, "exam", presets)
        with gr.Column():
            with gr.Group():
                models = {
                    task: view.models(task, "Models to compare", several=True) for task in KINDS
                }
                horizon = gr.Number(6, label=say("Steps ahead"), precision=0, visible=False)
            run = gr.Button(say("Evaluate"), variant="primary")
    for task, box in models.items():
        box.visible = task == "matcher"
    with view.settings():
        train = view.picker(
            "Upload the training file, or the FAQ to search (--train, --faq)",
            {},
            "learned",
            optional=True,
        )
        boxes = view.reading(*TEXT_FIELDS, *SERIES_FIELDS)
    with gr.Row():
        page, rows = map(view.download, ("Download the report", "Download the predictions"))
    card = view.card("Upload a file, or pick an example.", "report")

    def evaluate(who: str, form: Form) -> Form:
        given, names = view.given(form, file, boxes), form[models[form[kind]]] or []
        learned = None if given in SAMPLED.values() else form[train.chosen]
        done, *files = service.evaluate(
            who, form[kind], names, given, learned, form[horizon], view.language
        )
        return {
            card: view.cards.report(done.value["page"]),
            page: offer(files[0]),
            rows: offer(files[1]),
        }

    def switch(chosen: str) -> list[object]:
        return [gr.update(visible=task == chosen) for task in (*KINDS, "forecaster")]

    inputs = [file.chosen, train.chosen, kind, horizon, *models.values(), *boxes.values()]
    view.on([*file.events[1:], run.click], evaluate, inputs, card, [page, rows], slow=True)
    view.set(kind.change, switch, [kind], [*models.values(), horizon])
