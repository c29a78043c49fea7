"""The page's languages, through gettext. `python -m demo.i18n` brings the catalogue up to date."""

from __future__ import annotations

import ast
import functools
import gettext
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from babel.messages import Catalog
from babel.messages.extract import extract_from_dir
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

from eval import EvaluateOptions
from nlp import (
    DedupeOptions,
    GenerateOptions,
    GeneratorFitOptions,
    MatcherFitOptions,
    PoemOptions,
    SearchOptions,
)
from rnnkit import Message, Options, Renderer
from timeseries import ForecasterFitOptions

LANGUAGES = {"en": "English", "zh": "中文"}
CATALOGUE = Path(__file__).with_name("locale") / "zh.po"
CHOICES = {"True": Message("Yes"), "False": Message("No"), "None": Message("None")}
TASKS = {
    "matcher": Message("Matching"),
    "generator": Message("Writing"),
    "forecaster": Message("Forecasting"),
}
TASK_LABEL = Message("Kind of model")

_LABELS = {
    name: option.label
    for options in (
        ForecasterFitOptions,
        GeneratorFitOptions,
        MatcherFitOptions,
        EvaluateOptions,
        SearchOptions,
        DedupeOptions,
        GenerateOptions,
        PoemOptions,
    )
    for name, option in options.options().items()
    if option.label
} | {"kind": TASK_LABEL}
_HAN_BESIDE_LATIN = re.compile("[一-鿿][A-Za-z0-9]|[A-Za-z0-9][一-鿿]")


class _ChineseRenderer(Renderer):
    """Spaces a Latin name or a number from the Chinese round it. An argument may be either."""

    def format(self, id: str, /, **arguments: Any) -> str:
        text = ""
        for piece in filter(None, re.split(r"(\{[^{}]*\})", self.gettext(id))):
            shown = super().format(piece, **arguments) if piece[0] == "{" else piece
            text += f" {shown}" if _HAN_BESIDE_LATIN.match(text[-1:] + shown[:1]) else shown
        return text


def read_catalogue() -> Catalog:
    with CATALOGUE.open("rb") as file:
        return read_po(file)


@functools.cache
def _translations(language: str) -> gettext.NullTranslations:
    if language != "zh":
        return gettext.NullTranslations()
    write_mo(compiled := io.BytesIO(), read_catalogue())
    return gettext.GNUTranslations(io.BytesIO(compiled.getvalue()))


def renderer(language: str, options_class: type[Options] | None = None) -> Renderer:
    """It names an option by its control's label, which `options_class` decides where two differ."""
    translations = _translations(language)
    options = options_class.options() if options_class else {}
    labels = _LABELS | {name: option.label for name, option in options.items() if option.label}

    def name_control(name: str, value: str) -> str:
        label = translations.gettext(labels.get(name, name))
        if not value:
            return render(Message("“{label}”", label=label))
        choice = (CHOICES | TASKS).get(value, value)
        return render(Message("“{label}: {choice}”", label=label, choice=choice))

    renderer_class = _ChineseRenderer if language == "zh" else Renderer
    render = renderer_class(translations.gettext, name_control)
    return render


def _extract_python(
    file: IO[bytes], *_: Any, options: Any
) -> Iterator[tuple[int, str, str, list[str]]]:
    """An extractor for Babel, whose own cannot tell an option's `label=` from its `help=`."""
    for call in ast.walk(ast.parse(file.read())):
        match call:
            case (
                ast.Call(ast.Name("Message" | "InputError" | "_"), [ast.Constant(str(id)), *_])
                | ast.Call(ast.Name("option"), [_, ast.Constant(str(id)), *_])
                | ast.Call(ast.Name("option"), _, [ast.keyword("label", ast.Constant(str(id))), *_])
            ):
                yield call.lineno, "_", id, []


def extract_ids() -> set[str]:
    root = Path(__file__).parent.parent
    methods: Any = [("**.py", _extract_python), ("templates/*.html", "jinja2")]
    return {
        str(id)
        for package in ("demo", "eval", "nlp", "rnnkit", "timeseries")
        for _, _, id, *_ in extract_from_dir(root / package, methods)
    }


def update_catalogue() -> None:
    """A new id gets an empty translation, and one that is no longer used is dropped."""
    catalogue, ids = read_catalogue(), extract_ids()
    for id in {str(message.id) for message in catalogue if message.id} - ids:
        catalogue.delete(id)
    for id in ids:
        catalogue.add(id)
        catalogue[id].flags.clear()  # Babel would take "80% range" for a printf format
    with CATALOGUE.open("wb") as file:
        write_po(file, catalogue, width=0, no_location=True, sort_output=True)


if __name__ == "__main__":
    update_catalogue()
