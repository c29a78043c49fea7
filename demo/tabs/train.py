"""The Train tab: learn a file, watch it happen, and keep the model."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import gradio as gr

from demo.guard import visitor_id
from demo.i18n import TASK_LABEL, TASKS
from demo.jobs import JobResult
from demo.service import DEFAULT_HORIZON, DEFAULT_TRAIN_SECONDS, FIT_OPTIONS
from demo.tabs.view import Controls, Form, ModelList, View, show_download
from nlp import DEFAULT_POET
from rnnkit import Options, Progress
from timeseries import ForecasterFitOptions


def task_control(view: View) -> gr.Radio:
    choices = [(view.render(title), task) for task, title in TASKS.items()]
    return gr.Radio(choices, value="matcher", label=view.render(TASK_LABEL))


def show_for_task(view: View, task: gr.Radio, components: list[tuple[str, Any]]) -> None:
    """Show each component only while its task is chosen."""

    def switch(chosen: str) -> list[Any]:
        return [gr.update(visible=each == chosen) for each, _ in components]

    for each, component in components:
        component.visible = each == task.value
    view.set(task.change, switch, [task], [component for _, component in components])


def train_tab(view: View) -> None:
    _, service, max_seconds = view.render.format, view.service, view.service.caps.train_seconds
    options = ForecasterFitOptions.options()
    # A new model is chosen in the lists of the tabs before this one, but it may be no poet.
    in_use = {box: kind for box, kind in view.model_lists.items() if box.value != DEFAULT_POET}
    view.heading(
        _("Train on your own file"),
        _("Pairs or an FAQ for matching, a text for writing, a table with dates for forecasting."),
    )
    examples = {
        "faq": _("A shop's FAQ"),
        "villages": _("Made-up villages"),
        "weather": _("Seattle's temperature"),
    }
    hint = _("Upload a file to see how it is read, or pick an example.")
    with gr.Row():
        with gr.Column(scale=2):
            task = task_control(view)
            presets = {name: {task: each} for name, each in zip(examples, TASKS, strict=True)}
            file = view.file_input(_("Upload a file to learn"), "train-file", examples, presets)
            seconds = view.control(
                options["seconds"],
                max_seconds,
                value=min(DEFAULT_TRAIN_SECONDS, max_seconds),
                step=1,
            )
            horizon = view.control(options["horizon"], value=DEFAULT_HORIZON)
            with gr.Row():
                start = gr.Button(_("Start training"), variant="primary")
                stop = gr.Button(_("Stop and keep"))
        with gr.Column(scale=3):
            card = view.card(hint, "training")
    with view.settings():
        name = gr.Textbox("", label=_("Name"), placeholder=_("The file's"), max_lines=1)
        panels, controls = {}, dict[str, Controls]()
        for each, options_class in FIT_OPTIONS.items():
            with gr.Column() as panels[each]:
                existing = {"seconds": seconds, "horizon": horizon}
                if base := options_class.options().get("base"):
                    label, first = view.render.gettext(base.label), None if base.default else ""
                    existing["base"] = view.models(each, label, first, optional=True)
                controls[each] = view.controls(options_class, **existing)
        again = gr.Button(_("Read the file again"), size="sm")
    download = _visitor_models(view, card)

    def preview(visitor: str, form: Form) -> Form:
        if not form[file.chosen]:
            return {card: view.cards.hint(hint)}
        result = service.preview(form[task], *view.read(form, file, controls[form[task]]))
        return {card: view.cards.preview(result.value, result.notes)}

    def train(visitor: str, form: Form) -> Iterator[Form]:
        data, values = view.read(form, file, controls[form[task]])
        history: list[Progress] = []
        for update in service.train(visitor, form[task], data, form[name] or "", values):
            if isinstance(update, JobResult):
                new = update.value["name"]
                lists = {
                    box: gr.update(choices=view.model_choices(visitor, contents), value=new)
                    for box, contents in in_use.items()
                    if contents.task == form[task]
                }
                yield lists | {
                    card: view.cards.training(_loss_curve(history), update.value),
                    download: show_download(service.pack(visitor, new)),
                }
            else:
                history.append(update)
                yield {card: view.cards.training(_loss_curve(history))}

    def options_in(form: Form) -> type[Options]:
        return FIT_OPTIONS[form[task]]

    def stop_training(request: gr.Request) -> None:
        service.stop_training(visitor_id(request))

    inputs = [file.chosen, task, name, *(c for each in controls.values() for c in each.values())]
    triggers = [*view.after_choice(file, *controls.values()), again.click, task.input]
    view.on(triggers, preview, inputs, card, slow=True, options_in=options_in)
    outputs = [download, *in_use]
    (run,) = view.on([start.click], train, inputs, card, outputs, slow=True, options_in=options_in)
    view.model_events.append(run.then)
    view.set(stop.click, stop_training, [], [])
    show_for_task(view, task, [*panels.items(), ("forecaster", horizon)])


def _loss_curve(history: list[Progress]) -> dict[str, Any]:
    """The loss as points in a picture of 600 by 150, and the latest samples."""
    if not history:
        return {}
    losses = [progress.loss for progress in history[:: 1 + len(history) // 200]]
    low, high, across = min(losses), max(losses), max(len(losses) - 1, 1)
    points = (
        f"{600 * i / across:.0f},{146 - 142 * (loss - low) / (high - low or 1):.0f}"
        for i, loss in enumerate(losses)
    )
    return {
        "points": " ".join(points),
        "now": history[-1],
        "low": low,
        "high": high,
        "samples": [progress for progress in history if progress.sample][-3:],
    }


def _visitor_models(view: View, card: gr.HTML) -> gr.DownloadButton:
    _, service, minutes = view.render.format, view.service, view.service.caps.keep_minutes
    view.heading(
        _("Your models"),
        _("Only you can see them. One left unused for {count} minutes is deleted.", count=minutes),
    )
    with gr.Row(elem_id="your-models"):
        model = gr.Dropdown(
            [], value=None, label=_("Your models"), container=False, filterable=False
        )
        download = view.download(_("Download the model"))
        delete = gr.Button(_("Delete"), size="md")
        archive = view.file_input(_("Upload a model"), "archive")
    view.model_lists[model] = ModelList(None)

    def pack(visitor: str, form: Form) -> Form:
        if not form[model]:
            return {download: gr.update(visible=False)}
        return {download: show_download(service.pack(visitor, form[model]))}

    def remove(visitor: str, form: Form) -> Form:
        service.store.remove(visitor, form[model])
        return {download: gr.update(visible=False)}

    def add(visitor: str, form: Form) -> Form:
        added = service.unpack(visitor, service.store.uploaded(form[archive.chosen]))
        return {card: view.cards.training({}, {"name": added.name})}

    view.on([model.change], pack, [model], card, [download])
    events = view.on([delete.click], remove, [model], card, [download])
    events += view.on(archive.events, add, [archive.chosen], card, slow=True)
    view.model_events += [event.then for event in events]
    return download
