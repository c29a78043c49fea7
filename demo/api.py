"""The named endpoints. `docs/page.md` lists them."""

from __future__ import annotations

import functools
import html
import inspect
import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import gradio as gr

from demo.guard import visitor
from demo.jobs import Done
from demo.reading import EXAMPLES
from demo.service import Service
from nlp import DEFAULT_POET, GenerateOptions, SearchOptions
from rnnkit import InputError

Options = dict[str, Any] | None
File = str | None  # a path on the way in and out


class Endpoints:
    """Each method is an endpoint. A parameter's type says which component carries it."""

    def __init__(self, service: Service) -> None:
        self.service = service

    def match(self, request: gr.Request, a: str, b: str, model: str = "") -> dict:
        """Say whether two texts mean the same."""
        matcher = self.service.matcher(visitor(request), model, a, b)
        return vars(matcher.match(a, b)) | {"threshold": matcher.threshold}

    def score(
        self, request: gr.Request, file: File, model: str = "", options: Options = None
    ) -> tuple[dict, File]:
        """Add a probability and a verdict to each pair in a file."""
        given = self.service.upload(file).read_as(options)
        done, out = self.service.score(visitor(request), model, given)
        return _summary(done, "rows", "matches"), str(out)

    def search(
        self, request: gr.Request, file: File, query: str, k: int = SearchOptions.k,
        model: str = "", options: Options = None,
    ) -> list:  # fmt: skip
        """Find the entries of an FAQ that answer a query."""
        given = self.service.upload(file).read_as(options)
        return list(map(asdict, self.service.search(visitor(request), model, given, query, k)[0]))

    def dedupe(
        self, request: gr.Request, file: File, threshold: float | None = None, model: str = "",
        options: Options = None,
    ) -> tuple[dict, File, File]:  # fmt: skip
        """Split a file into the rows that are kept and their duplicates."""
        given = self.service.upload(file).read_as(options)
        done, kept, removed = self.service.dedupe(visitor(request), model, given, threshold)
        return _summary(done, "kept", "removed"), str(kept), str(removed)

    def generate(
        self, request: gr.Request, prompt: str = "", length: int = GenerateOptions.length,
        temperature: float = GenerateOptions.temperature, seed: int | None = None, model: str = "",
        top_k: int = GenerateOptions.top_k, top_p: float = GenerateOptions.top_p, stop: str = "",
    ) -> str:  # fmt: skip
        """Continue a text."""
        self.service.caps.check_text("sentence", stop)
        generator = self.service.generator(visitor(request), model, prompt, length)
        return generator.generate(
            prompt, length, temperature, seed, top_k=top_k, top_p=top_p, stop=stop or ()
        )

    def poem(
        self, request: gr.Request, first_line: str = "", acrostic: str = "",
        width: int | None = None, lines: int | None = None, seed: int | None = None,
        model: str = DEFAULT_POET,
    ) -> str:  # fmt: skip
        """Write a classical Chinese poem."""
        generator = self.service.generator(visitor(request), model, first_line + acrostic)
        return generator.poem(first_line, acrostic=acrostic, width=width, lines=lines, seed=seed)

    def forecast(
        self, request: gr.Request, file: File = None, horizon: int = 12, model: str = "",
        options: Options = None,
    ) -> tuple[dict, File]:  # fmt: skip
        """Forecast a table's series; with no file, the airline series."""
        given = (self.service.upload(file) if file else EXAMPLES["airline"]).read_as(options)
        done, out = self.service.forecast(visitor(request), model, given, horizon)
        summary = _summary(done, "verdict", "beats_baselines", "scores")
        return summary | {"forecast": done.value["head"]}, str(out)

    def train(
        self, request: gr.Request, file: File, kind: str = "matcher", seconds: float = 20,
        base: str = "", horizon: int = 12, name: str = "", options: Options = None,
    ) -> tuple[dict, File]:  # fmt: skip
        """Train a matcher, a generator or a forecaster, for this client to use by its name."""
        who, given = visitor(request), self.service.upload(file).read_as(options)
        usual = (
            self.service.store.find(who, kind, base).name
            if kind == "matcher" and base != "none"
            else ""
        )
        start = None if base == "none" else base or usual
        *_, done = self.service.train(who, kind, given, seconds, start, horizon, name)
        assert isinstance(done, Done)
        summary = _summary(done, "name", "summary", "scores", "steps")
        return summary, str(self.service.pack(who, done.value["name"]))

    def add_model(self, request: gr.Request, file: File) -> str:
        """Take a model's zip file, and give the name by which this client can use it."""
        return self.service.unpack(visitor(request), self.service.upload(file)).name

    def models(self, request: gr.Request) -> dict:
        """The names of the models that this client can use, by kind."""
        names: dict[str, list[str]] = {}
        for model in self.service.store.models(visitor(request)):
            names.setdefault(model.task, []).append(model.name)
        return names

    def evaluate(
        self, request: gr.Request, file: File, kind: str = "matcher", model: str = "",
        horizon: int | None = None, train: File = None, options: Options = None,
    ) -> tuple[dict, File, File]:  # fmt: skip
        """Score models, named with commas between, on a file. Gives the report and predictions."""
        given, names = self.service.upload(file).read_as(options), model.replace(",", " ").split()
        learned = self.service.upload(train) if train else None
        done, report, rows = self.service.evaluate(
            visitor(request), kind, names, given, learned, horizon
        )
        return _summary(done, "verdicts", "scores"), str(report), str(rows)


def _summary(done: Done, *names: str) -> dict:
    """NaN becomes None, which JSON can carry."""
    summary = {name: done.value[name] for name in names} | {"notes": done.notes}
    return json.loads(json.dumps(summary), parse_constant=lambda _: None)


def _carrier(kind: str, label: str | None = None, default: Any = None) -> Any:
    options = {"label": label, "visible": False, "value": default}
    if kind.startswith(("int", "float")):
        return gr.Number(precision=0 if kind.startswith("int") else None, **options)
    return {"str": gr.Textbox, "File": gr.File}.get(kind, gr.JSON)(**options)


def _handler(method: Callable[..., Any], service: Service) -> Callable[..., Any]:
    kinds = [given.annotation for given in inspect.signature(method).parameters.values()]

    @functools.wraps(method)
    def handle(*arguments: Any) -> Any:
        texts = zip(kinds, arguments, strict=True)
        try:
            return method(*("" if k == "str" and given is None else given for k, given in texts))
        except InputError as error:
            # Gradio renders a message as HTML, and this one may quote the visitor's text.
            message = html.escape(service.store.without_paths(str(error)), quote=False)
            raise gr.Error(message, print_exception=False) from None

    return handle


def add_endpoints(service: Service) -> None:
    endpoints, trigger = Endpoints(service), gr.Button(visible=False)
    for name in (name for name in vars(Endpoints) if name[0] != "_"):
        signature = inspect.signature(method := getattr(endpoints, name))
        inputs = [
            _carrier(
                given.annotation,
                given.name,
                None if given.default is given.empty else given.default,
            )
            for given in list(signature.parameters.values())[1:]
        ]
        results = signature.return_annotation.removeprefix("tuple[").rstrip("]").split(", ")
        trigger.click(
            _handler(method, service), inputs, [_carrier(r) for r in results], api_name=name
        )
