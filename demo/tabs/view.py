"""What the tabs of one language share: wording, cards, controls and event handling.

A tab keeps no state on the server. All of it is in the form, and is checked when it comes back.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import gradio as gr
import jinja2

from demo.guard import visitor_id
from demo.i18n import CHOICES, renderer
from demo.service import READING_OPTIONS, Service, visitor_options
from demo.store import EXAMPLES, Dataset
from rnnkit import InputError, Message, Option, Options, score_cells

Form = dict[Any, Any]  # by component: what is in it, or what to put there
Controls = dict[str, Any]  # components, by the name of their option

# Gradio would check a list's value against choices that it keeps in a session, and may forget.
_EVENT: dict[str, Any] = {
    "preprocess": False,
    "api_visibility": "private",
    "show_progress": "hidden",
}
# These, and any second file, are about one file and do not suit the next.
_ABOUT_THE_FILE = {*READING_OPTIONS, "inputs", "known", "validation", "items"}
_AUTOMATIC = Message("Automatic")


@dataclass(frozen=True)
class FileInput:
    """An upload button and its examples."""

    chosen: gr.Textbox  # hidden: the name of an example, or the path of an upload
    events: list[Any]  # each fires once a choice has been made; the first, an upload
    button: gr.UploadButton


@dataclass(frozen=True)
class ModelList:
    task: str | None  # None lists the visitor's own models, of every task
    optional: bool = False


class View:
    def __init__(self, service: Service, language: str) -> None:
        self.service, self.language, self.render = service, language, renderer(language)
        pages = jinja2.Environment(loader=jinja2.PackageLoader("demo"), autoescape=True)
        pages.globals |= {"_": self.render.format, "render": self.render, "cells": score_cells}
        self.cards: Any = pages.get_template("cards.html").module
        self.model_lists: dict[gr.Dropdown, ModelList] = {}
        self.model_events: list[Any] = []  # after which a visitor may have other models
        self._clear_file: dict[gr.Textbox, Form] = {}  # for each optional file

    def on(
        self,
        triggers: Sequence[Any],
        handle: Callable[[str, Form], Any],
        inputs: Sequence[Any],
        card: gr.HTML,
        outputs: Sequence[Any] = (),
        slow: bool = False,
        options_in: Callable[[Form], type[Options]] | None = None,
    ) -> list[Any]:
        """`handle` takes the visitor and the form, and returns or yields changes to it.

        Bad input is shown in `card`, with the labels of the class that `options_in` gives. While
        `slow` work goes on, its old downloads are hidden.
        """
        stale = [out for out in outputs if isinstance(out, gr.DownloadButton | gr.Plot)]

        def run(form: Form, request: gr.Request) -> Iterator[Form]:
            if slow:
                hidden = {out: gr.update(visible=False) for out in stale}
                yield {card: self.cards.working()} | hidden
            try:
                changes = handle(visitor_id(request), form)
                yield from changes if inspect.isgenerator(changes) else [changes]
            except InputError as error:
                render = renderer(self.language, options_in(form) if options_in else None)
                message = self.service.store.without_paths(error.message)
                yield {card: self.cards.error(render(message))}

        pool = {"concurrency_id": "slow" if slow else "quick", "concurrency_limit": 12}
        return [trigger(run, {*inputs}, [card, *outputs], **pool, **_EVENT) for trigger in triggers]

    def set(self, trigger: Any, changes: Callable, inputs: Iterable, outputs: Iterable) -> Any:
        """A change to the form that cannot fail."""
        return trigger(changes, list(inputs), list(outputs), **_EVENT)

    def fill(self, trigger: Any, changes: Form) -> Any:
        return self.set(trigger, lambda: _copy(changes), [], changes)

    def heading(self, title: str, text: str) -> None:
        gr.HTML(self.cards.heading(title, text), padding=False)

    def card(self, hint: str, id: str) -> gr.HTML:
        return gr.HTML(self.cards.hint(hint), padding=False, elem_id=id)

    def settings(self) -> gr.Accordion:
        return gr.Accordion(self.render(Message("Settings")), open=False)

    def download(self, title: str) -> gr.DownloadButton:
        return gr.DownloadButton(title, visible=False, size="md")

    def examples(self, forms: dict[str, Form]) -> list[Any]:
        """Buttons, by their labels, that fill in the form. Each event fires once it has been."""
        with gr.Row(elem_classes="chips"):
            gr.HTML(self.cards.try_these(), padding=False, scale=0, min_width=0)
            return [
                self.fill(gr.Button(label, size="sm", scale=0, min_width=0).click, form).then
                for label, form in forms.items()
            ]

    def file_input(
        self,
        label: str,
        id: str,
        examples: dict[str, str] | None = None,
        presets: dict[str, Form] | None = None,
    ) -> FileInput:
        """`examples` has the label of each, and `presets` what else one fills in."""
        button = gr.UploadButton(label, elem_classes="upload", elem_id=id)
        chosen = gr.Textbox("", visible=False, container=False)

        def choose(upload: dict) -> tuple[str, Any]:
            file = self.service.store.uploaded(upload)
            return str(file), gr.update(label=f"{label} · {file.name}")

        uploaded = self.set(button.upload, choose, [button], [chosen, button]).success
        forms = {
            title: {chosen: name, button: gr.update(label=label)} | (presets or {}).get(name, {})
            for name, title in (examples or {}).items()
        }
        return FileInput(chosen, [uploaded, *(self.examples(forms) if forms else [])], button)

    def optional_file(self, label: str, id: str) -> gr.Textbox:
        with gr.Row(elem_classes="optional"):
            file = self.file_input(label, id)
            clear = gr.Button(self.render(Message("Clear")), size="sm", scale=0, min_width=70)
        self._clear_file[file.chosen] = {file.chosen: "", file.button: gr.update(label=label)}
        self.fill(clear.click, self._clear_file[file.chosen])
        return file.chosen

    def after_choice(self, file: FileInput, *controls: Controls) -> list[Any]:
        """The events of `file`, once the settings that were about another file are cleared.

        An upload keeps those that were made ahead of it, while no upload was chosen.
        """
        previous = gr.Textbox("", visible=False, container=False)
        blank: Form = {}
        for name, control in (item for each in controls for item in each.items()):
            blank |= self._clear_file.get(control, {control: ""} if name in _ABOUT_THE_FILE else {})

        def clear(chosen: str, before: str) -> Form:
            stale = chosen in EXAMPLES or before not in ("", chosen, *EXAMPLES)
            return {previous: chosen} | (_copy(blank) if stale else {})

        inputs, outputs = [file.chosen, previous], [previous, *blank]
        return [self.set(event, clear, inputs, outputs).then for event in file.events]

    def control(self, option: Option, slider_to: float | None = None, **changes: Any) -> Any:
        """The component for an option, with its label, default and bounds."""
        label, automatic = self.render.gettext(option.label), self.render(_AUTOMATIC)
        shown: dict[str, Any] = {"label": label, "value": option.default} | changes
        if option.type is Path:
            return self.optional_file(label, f"option-{option.name}")
        if option.type is bool and option.default is not None:
            return gr.Checkbox(**shown)
        if option.type is bool or get_origin(option.type) is Literal:
            choices = [
                (self.render(CHOICES.get(str(value), value)), value)
                for value in get_args(option.type) or ("True", "False")
            ]
            shown["value"] = shown["value"] or ""
            return gr.Dropdown([(automatic, ""), *choices], filterable=False, **shown)
        if option.type is str or shown["value"] is None:  # a `gr.Number` would show None as 0
            is_text = option.type is str and option.name not in READING_OPTIONS
            return gr.Textbox(placeholder="" if is_text else automatic, max_lines=1, **shown)
        step = shown.setdefault("step", 1 if option.type is int else 0.05)
        low = option.low if option.above is None else option.above + step
        if slider_to:
            return gr.Slider(low or 0, slider_to, **shown)
        return gr.Number(minimum=low, maximum=option.high, **shown)

    def controls(
        self, options_class: type[Options], only: Collection[str] = (), /, **existing: Any
    ) -> Controls:
        """One for each option, or `only` for some. Those that are not `existing` are made here."""
        options = {n: o for n, o in visitor_options(options_class).items() if not only or n in only}
        missing = [option for name, option in options.items() if name not in existing]
        with gr.Row():
            existing |= {
                o.name: self.control(o, min_width=220) for o in missing if o.type is not Path
            }
        existing |= {o.name: self.control(o) for o in missing if o.type is Path}
        return {name: existing[name] for name in options}

    def read(self, form: Form, file: FileInput, controls: Controls) -> tuple[Dataset, dict]:
        """The chosen file, and the options."""
        values = values_of(form, controls)
        if example := EXAMPLES.get(form[file.chosen]):  # which another file's columns do not suit
            return example, {k: v for k, v in values.items() if k not in READING_OPTIONS}
        return Dataset(self.service.store.uploaded(form[file.chosen])), values

    def models(
        self,
        task: str,
        label: str = "",
        first: str | None = None,
        optional: bool = False,
        multiselect: bool = False,
    ) -> gr.Dropdown:
        """A list of models. An `optional` one has the choice of none, whose value is empty."""
        contents = ModelList(task, optional)
        choices = self.model_choices("", contents)
        value = first if first in [name for _, name in choices] else choices[0][1]
        box = gr.Dropdown(
            choices,
            value=[value] if multiselect else value,
            label=label or self.render(Message("Model")),
            filterable=False,
            multiselect=multiselect,
        )
        self.model_lists[box] = contents
        return box

    def model_choices(self, visitor: str, contents: ModelList) -> list[tuple[str, str]]:
        store = self.service.store
        models = (
            store.models(visitor, contents.task) if contents.task else store.owned(visitor)[::-1]
        )
        none = [(self.render(CHOICES["None"]), "")] if contents.optional else []
        return [(model.name, model.name) for model in models] + none

    def refresh_model_lists(self, load: Any) -> None:
        """Keep each list of models in step with the visitor's own, on loading and on a change."""

        def refresh(request: gr.Request, *values: Any) -> list[Any]:
            changes = []
            for contents, value in zip(self.model_lists.values(), values, strict=True):
                choices = self.model_choices(visitor_id(request), contents)
                names = [name for _, name in choices]
                if isinstance(value, list):
                    value = [name for name in value if name in names]
                elif value not in names or not contents.task:
                    value = next(iter(names), None)
                changes.append(gr.update(choices=choices, value=value))
            return changes

        for trigger in (load, *self.model_events):
            self.set(trigger, refresh, self.model_lists, self.model_lists)


def _copy(changes: Form) -> Form:
    """Gradio takes an update apart when it applies it."""
    return {box: dict(new) if isinstance(new, dict) else new for box, new in changes.items()}


def values_of(form: Form, controls: Controls) -> dict[str, Any]:
    return {name: form[control] for name, control in controls.items()}


def show_download(path: Path) -> Any:
    return gr.update(value=str(path), visible=True)
