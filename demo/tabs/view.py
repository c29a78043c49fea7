"""What the tabs of one language share: wording, cards, and the usual controls."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import gradio as gr
import jinja2

from demo.guard import visitor
from demo.i18n import translator
from demo.reading import EXAMPLES, Given
from demo.service import Service
from rnnkit import InputError
from rnnkit.stats import format_score as figure, metric_label as label

_FIELDS = {
    "a": "Column of text A (--a)",
    "b": "Column of text B (--b)",
    "text": "Column of texts (--text)",
    "label": "Column of labels (--label)",
    "answer": "Column of answers (--answer)",
    "target": "Column to forecast (--target)",
    "date": "Column of dates (--date)",
    "id": "Column of series names (--id)",
    "season": "Steps in a season (--season)",
    "encoding": "Encoding (--encoding)",
}
_DAY_ORDERS = {
    "Recognised": "",
    "Day first (--day-first)": "true",
    "Month first (--month-first)": "false",
}
_PRIVATE: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}

Form = dict[Any, Any]  # by component: what is in it, or what to put there


@dataclass(frozen=True)
class Picker:
    """An upload button and its examples. `chosen` holds the `Given`, on the server."""

    chosen: gr.State
    events: list[Any]  # each fires once a choice has been made; the first, an upload


class View:
    def __init__(self, service: Service, language: str) -> None:
        self.service, self.language, self.say = service, language, translator(language)
        pages = jinja2.Environment(loader=jinja2.PackageLoader("demo"), autoescape=True)
        pages.globals |= {"say": self.say, "label": label, "figure": figure}
        self.cards: Any = pages.get_template("cards.html").module
        self.lists: dict[Any, str | None] = {}  # each list of models: its task, or None for own
        self.changes: list[Any] = []  # events after which a visitor may have other models

    def on(
        self, triggers: Sequence[Any], handle: Callable[[str, Form], Any], inputs: Sequence[Any],
        card: gr.HTML, outputs: Sequence[Any] = (), slow: bool = False,
    ) -> list[Any]:  # fmt: skip
        """`handle` takes the visitor and the form, and returns or yields changes to it.

        Bad input is shown in `card`. While `slow` work goes on, its old downloads are hidden.
        """
        stale = [out for out in outputs if isinstance(out, gr.DownloadButton | gr.Plot)]

        def run(form: Form, request: gr.Request) -> Iterator[Form]:
            if slow:
                yield {card: self.cards.working()} | {
                    out: gr.update(visible=False) for out in stale
                }
            try:
                changes = handle(visitor(request), form)
                yield from changes if inspect.isgenerator(changes) else [changes]
            except InputError as error:
                yield {card: self.cards.error(self.service.store.without_paths(str(error)))}

        shared = {"concurrency_id": "slow" if slow else "quick", "concurrency_limit": 12}
        return [
            trigger(run, {*inputs}, [card, *outputs], **shared, **_PRIVATE) for trigger in triggers
        ]

    def set(
        self,
        trigger: Any,
        changes: Callable[..., Any],
        inputs: Sequence[Any],
        outputs: Iterable[Any],
    ) -> Any:
        """A change to the form that cannot fail."""
        return trigger(changes, list(inputs), list(outputs), **_PRIVATE)

    def heading(self, title: str, text: str) -> None:
        gr.HTML(self.cards.heading(title, text), padding=False)

    def card(self, hint: str, name: str) -> gr.HTML:
        return gr.HTML(self.cards.hint(hint), padding=False, elem_id=name)

    def chips(self, labels: Sequence[str]) -> list[gr.Button]:
        with gr.Row(elem_classes="chips"):
            gr.HTML(self.cards.note("Try"), padding=False, scale=0, min_width=0)
            return [gr.Button(text, size="sm", scale=0, min_width=0) for text in labels]

    def examples(self, rows: dict[str, Form]) -> list[Any]:
        """Buttons that fill in the form. Each event fires once it has been."""
        buttons = zip(self.chips(list(rows)), rows.values(), strict=True)
        return [self.set(button.click, _constant(row), [], row).then for button, row in buttons]

    def picker(
        self,
        prompt: str,
        examples: dict[str, str],
        name: str,
        presets: dict[str, Form] | None = None,
        optional: bool = False,
    ) -> Picker:
        """`examples` gives the label of each; `presets` what else one fills in."""
        chosen, say = gr.State(), self.say
        button = gr.UploadButton(say(prompt), elem_classes="upload", elem_id=name)

        def take(path: str) -> tuple[Given, Any]:
            given = self.service.upload(path)
            return given, gr.update(label=given.name)

        events = [self.set(button.upload, take, [button], [chosen, button]).success]
        if optional:
            cleared = {chosen: None, button: gr.update(label=say(prompt))}
            self.set(gr.Button(say("Clear"), size="sm").click, _constant(cleared), [], cleared)
        labels = [say(text) for text in examples.values()]
        chips = dict(zip(examples, self.chips(labels) if labels else [], strict=True))
        for example, chip in chips.items():
            filled = {chosen: EXAMPLES[example], button: gr.update(label=say(prompt))}
            filled |= (presets or {}).get(example, {})
            events.append(self.set(chip.click, _constant(filled), [], filled).then)
        return Picker(chosen, events)

    def models(
        self, task: str, title: str = "Model", first: str | None = None, several: bool = False
    ) -> gr.Dropdown:
        names = [model.name for model in self.service.store.models("", task)]
        value = first if first in names else names[0]
        box = gr.Dropdown(
            names,
            value=[value] if several else value,
            multiselect=several,
            label=self.say(title),
            filterable=False,
        )
        self.lists[box] = task
        return box

    def settings(self) -> gr.Accordion:
        return gr.Accordion(self.say("Settings"), open=False)

    def reading(self, *names: str) -> dict[str, Any]:
        """Boxes that overrule how a file is read."""
        say, boxes = self.say, dict[str, Any]()
        with gr.Row():
            for name in (*names, "encoding"):
                if name == "day_first":
                    orders = [(say(text), value) for text, value in _DAY_ORDERS.items()]
                    boxes[name] = gr.Dropdown(orders, value="", label=say("Order of dates"))
                else:
                    boxes[name] = gr.Textbox(
                        label=say(_FIELDS[name]), placeholder=say("Recognised"), max_lines=1
                    )
        return boxes

    def given(self, form: Form, picker: Picker, boxes: dict[str, Any]) -> Given:
        if (given := form[picker.chosen]) is None:
            raise InputError("Choose a file first, or pick an example.")
        if given in EXAMPLES.values():  # what was typed for another file is not about this one
            return given
        self.service.store.upload(given.source)
        return given.read_as({name: form[box] for name, box in boxes.items()})

    def download(self, title: str) -> gr.DownloadButton:
        return gr.DownloadButton(self.say(title), visible=False, size="md")

    def refresh_lists(self, load: Any) -> None:
        """Keep each list of models in step with the visitor's own, on loading and on a change."""

        def refresh(request: gr.Request, *values: Any) -> list[Any]:
            changes, who, store = [], visitor(request), self.service.store
            for task, value in zip(self.lists.values(), values, strict=True):
                names = [
                    m.name for m in (store.models(who, task) if task else store.owned(who)[::-1])
                ]
                if isinstance(value, list):
                    value = [name for name in value if name in names]
                elif value not in names or not task:
                    value = next(iter(names), None)
                changes.append(gr.update(choices=names, value=value))
            return changes

        for trigger in (load, *self.changes):
            trigger(refresh, [*self.lists], [*self.lists], preprocess=False, **_PRIVATE)


def _constant(changes: Form) -> Callable[[], Form]:
    """Gradio takes an update apart as it applies it, so each call gets copies."""
    return lambda: {
        box: dict(new) if isinstance(new, dict) else new for box, new in changes.items()
    }


def offer(path: object) -> Any:
    return gr.update(value=str(path), visible=True)
