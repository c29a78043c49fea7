"""The Train tab: learn a file, watch it happen, and keep the model."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import gradio as gr

from demo.guard import visitor
from demo.jobs import Done
from demo.reading import SERIES_FIELDS, TEXT_FIELDS
from demo.tabs.view import Form, View, offer
from nlp import DEFAULT_POET
from rnnkit import Progress

KINDS = {"matcher": "Matching", "generator": "Writing", "forecaster": "Forecasting"}
EXAMPLES = {
    "faq": "A shop's FAQ",
    "villages": "Made-up villages",
    "weather": "Seattle's temperature",
}
_HINT = "Upload a file to see how it is read, or pick an example."


def kind_box(view: View) -> gr.Radio:
    choices = [(view.say(title), task) for task, title in KINDS.items()]
    return gr.Radio(choices, value="matcher", label=view.say("Kind of model"))


def train_tab(view: View) -> None:
    say, service, most = view.say, view.service, view.service.caps.train_seconds
    view.heading(
        "Train on your own file",
        "Pairs or an FAQ for matching, a text for writing, a table with dates for forecasting.",
    )
    with gr.Row():
        with gr.Column(scale=2):
            kind = kind_box(view)
            presets: dict[str, Form] = {
                name: {kind: task} for name, task in zip(EXAMPLES, KINDS, strict=True)
            }
            file = view.picker("Upload a file to learn", EXAMPLES, "lesson", presets)
            seconds = gr.Slider(1, most, min(20, most), step=1, label=say("Seconds at most"))
            horizon = gr.Number(12, label=say("Steps ahead"), precision=0, visible=False)
            with gr.Row():
                start, stop = (
                    gr.Button(say("Start training"), variant="primary"),
                    gr.Button(say("Stop and keep")),
                )
        with gr.Column(scale=3):
            card = view.card(_HINT, "training")
    with view.settings():
        with gr.Row():
            name = gr.Textbox("", label=say("Name"), placeholder=say("The file's"), max_lines=1)
            bases = {
                "matcher": view.models("matcher", "Matcher to start from"),
                "generator": view.models("generator", "Generator to start from"),
            }
            tunes = {
                "matcher": gr.Checkbox(True, label=say("Start from that matcher")),
                "generator": gr.Checkbox(False, label=say("Start from that generator")),
            }
        boxes = view.reading(*TEXT_FIELDS, *SERIES_FIELDS)
        again = gr.Button(say("Read the file again"), size="sm")
    download = _own_models(view, card)

    def preview(who: str, form: Form) -> Form:
        if not form[file.chosen]:
            return {card: view.cards.hint(_HINT)}
        done = service.preview(form[kind], view.given(form, file, boxes))
        return {card: view.cards.preview(done.value, done.notes)}

    def train(who: str, form: Form) -> Iterator[Form]:
        task, seen = form[kind], list[Progress]()
        base = form[bases[task]] if task in tunes and form[tunes[task]] else None
        given = view.given(form, file, boxes)
        for news in service.train(
            who, task, given, form[seconds], base, form[horizon], form[name] or ""
        ):
            if isinstance(news, Done):
                new = news.value["name"]
                names = [model.name for model in service.store.models(who, task)]
                chosen = {
                    box: gr.update(choices=names, value=new)
                    for box in users
                    if view.lists[box] == task
                }
                yield chosen | {
                    card: view.cards.training(_curve(seen), news.value),
                    download: offer(service.pack(who, new)),
                }
            else:
                seen.append(news)
                yield {card: view.cards.training(_curve(seen))}

    def halt(request: gr.Request) -> None:
        service.stop(visitor(request))

    users = [box for box in view.lists if box.label == say("Model") and box.value != DEFAULT_POET]
    reading = [file.chosen, kind, *boxes.values()]
    view.on([*file.events, again.click, kind.input], preview, reading, card, slow=True)
    inputs = [*reading, seconds, horizon, name, *bases.values(), *tunes.values()]
    (run,) = view.on([start.click], train, inputs, card, [download, *users], slow=True)
    view.changes.append(run.then)
    view.set(stop.click, halt, [], [])
    view.set(kind.change, lambda task: gr.update(visible=task == "forecaster"), [kind], [horizon])


def _curve(seen: list[Progress]) -> dict[str, Any]:
    """The loss as points in a picture of 600 by 150, and the latest samples."""
    if not seen:
        return {}
    losses = [at.loss for at in seen[:: 1 + len(seen) // 200]]
    low, high, across = min(losses), max(losses), max(len(losses) - 1, 1)
    points = (
        f"{600 * i / across:.0f},{146 - 142 * (loss - low) / (high - low or 1):.0f}"
        for i, loss in enumerate(losses)
    )
    samples = [at for at in seen if at.sample][-3:]
    return {
        "points": " ".join(points),
        "now": seen[-1],
        "low": low,
        "high": high,
        "samples": samples,
    }


def _own_models(view: View, card: gr.HTML) -> gr.DownloadButton:
    say, service, minutes = view.say, view.service, view.service.caps.keep_minutes
    view.heading(
        "Your models",
        f"Only you can see them. One left unused for {minutes} minutes is deleted.",
    )
    with gr.Row(elem_id="shelf"):
        mine = gr.Dropdown(
            [],
            value=None,
            label=say("Your models"),
            container=False,
            filterable=False,
            elem_id="mine",
        )
        download = view.download("Download the model")
        delete = gr.Button(say("Delete"), size="md")
        archive = view.picker("Upload a model", {}, "archive")
    view.lists[mine] = None

    def pack(who: str, form: Form) -> Form:
        return {
            download: offer(service.pack(who, form[mine]))
            if form[mine]
            else gr.update(visible=False)
        }

    def remove(who: str, form: Form) -> Form:
        service.store.remove(who, form[mine])
        return {download: gr.update(visible=False)}

    def add(who: str, form: Form) -> Form:
        model = service.unpack(who, view.given(form, archive, {}))
        return {card: view.cards.ready(model.name)}

    view.on([mine.change], pack, [mine], card, [download])
    events = view.on([delete.click], remove, [mine], card, [download])
    events += view.on(archive.events, add, [archive.chosen], card, slow=True)
    view.changes += [event.then for event in events]
    return download
