"""The named endpoints. `docs/page.md` lists them."""

from __future__ import annotations

import html
import inspect
import json
from collections.abc import Callable
from dataclasses import asdict
from inspect import Parameter
from pathlib import Path
from typing import Any

import gradio as gr

from demo.guard import visitor_id
from demo.jobs import JobResult
from demo.service import (
    DEFAULT_HORIZON,
    DEFAULT_TRAIN_SECONDS,
    FaqOptions,
    Service,
    Values,
    visitor_options,
)
from demo.store import EXAMPLES, Dataset
from eval import EvaluateOptions
from nlp import DEFAULT_POET, DedupeOptions, GenerateOptions, PoemOptions
from rnnkit import InputError, Options, check
from timeseries import BacktestOptions

File = gr.FileData


def add_endpoints(service: Service) -> dict[str, list[Any]]:
    """Give each endpoint's defaults, with None for an argument that has none."""
    defaults: dict[str, list[Any]] = {}

    def endpoint(names: str, options_class: type[Options] = Options, **overrides: Any) -> Callable:
        """`names` are its arguments in order: the function's, and fields of `options_class`."""

        def add(function: Callable) -> None:
            name = function.__name__
            parameters = _parameters(function, names, options_class, overrides)
            defaults[name] = [None if p.default is p.empty else p.default for p in parameters]
            gr.api(_handler(function, parameters, service), api_name=name)

        return add

    def dataset(file: File) -> Dataset:
        return Dataset(service.store.uploaded(file))

    @endpoint("a b model")
    def match(visitor: str, values: Values, a: str, b: str, model: str = "") -> dict:
        """Say whether two texts mean the same."""
        matcher = service.matcher(visitor, model, a, b)
        return vars(matcher.match(a, b)) | {"threshold": matcher.threshold}

    @endpoint("file model options")
    def score(visitor: str, values: Values, file: File, model: str = "") -> tuple[dict, File]:
        """Add a probability and a verdict to each pair in a file."""
        result, out = service.score(visitor, model, dataset(file), values)
        return _summary(result, "rows", "matches"), _download(out)

    @endpoint("file query k model options", FaqOptions)
    def search(visitor: str, values: Values, file: File, query: str, model: str = "") -> list:
        """Find the entries of an FAQ that answer a query."""
        hits, _ = service.search(visitor, model, dataset(file), query, values)
        return list(map(asdict, hits))

    @endpoint("file threshold model options against", DedupeOptions)
    def dedupe(
        visitor: str, values: Values, file: File, model: str = ""
    ) -> tuple[dict, File, File]:
        """Split a file into the rows that are kept and their duplicates."""
        result, kept, removed = service.dedupe(visitor, model, dataset(file), values)
        return _summary(result, "kept", "removed"), _download(kept), _download(removed)

    @endpoint("prompt length temperature seed model top_k top_p stop", GenerateOptions, stop="")
    def generate(visitor: str, values: Values, prompt: str = "", model: str = "") -> str:
        """Continue a text."""
        return service.generate(visitor, model, prompt, values)

    @endpoint("first_line acrostic width lines seed model", PoemOptions)
    def poem(visitor: str, values: Values, first_line: str = "", model: str = DEFAULT_POET) -> str:
        """Write a classical Chinese poem."""
        return service.poem(visitor, model, first_line, values)

    @endpoint("file horizon model options", BacktestOptions, horizon=DEFAULT_HORIZON)
    def forecast(
        visitor: str, values: Values, file: File | None = None, model: str = ""
    ) -> tuple[dict, File]:
        """Forecast a table's series; with no file, the airline series."""
        data = dataset(file) if file else EXAMPLES["airline"]
        result, out = service.forecast(visitor, model, data, values)
        return _summary(result, "verdict", "beats_baselines", "scores", "forecast"), _download(out)

    @endpoint("file kind seconds base horizon name options")
    def train(
        visitor: str,
        values: Values,
        file: File,
        kind: str = "matcher",
        seconds: float = DEFAULT_TRAIN_SECONDS,
        base: str = "",
        horizon: int = DEFAULT_HORIZON,
        name: str = "",
    ) -> tuple[dict, File]:
        """Train a matcher, a generator or a forecaster, for this client to use by its name."""
        if kind == "matcher" and not base:
            base = service.store.find(visitor, kind, None).name
        start = {"base": None if base == "none" else base}
        named = {"horizon": horizon} if kind == "forecaster" else start
        values = {"seconds": seconds, **named, **values}
        *_, result = service.train(visitor, kind, dataset(file), name, values)
        assert isinstance(result, JobResult)
        archive = service.pack(visitor, result.value["name"])
        return _summary(result, "name", "summary", "scores", "steps"), _download(archive)

    @endpoint("file")
    def add_model(visitor: str, values: Values, file: File) -> str:
        """Take a model's zip file, and give the name by which this client can use it."""
        return service.unpack(visitor, service.store.uploaded(file)).name

    @endpoint("")
    def models(visitor: str, values: Values) -> dict:
        """The names of the models that this client can use, by kind."""
        names: dict[str, list[str]] = {}
        for model in service.store.models(visitor):
            names.setdefault(model.task, []).append(model.name)
        return names

    @endpoint("file kind model horizon train options faq", EvaluateOptions)
    def evaluate(
        visitor: str, values: Values, file: File, kind: str = "matcher", model: str = ""
    ) -> tuple[dict, File, File]:
        """Score models, named with commas between, on a file. Gives the report and predictions."""
        names = model.replace(",", " ").split()
        result, report, predictions = service.evaluate(visitor, kind, names, dataset(file), values)
        return _summary(result, "verdicts", "scores"), _download(report), _download(predictions)

    return defaults


def _summary(result: JobResult, *names: str) -> dict:
    """NaN becomes None, which JSON can carry."""
    summary = {name: result.value[name] for name in names} | {"notes": result.notes}
    return json.loads(json.dumps(summary), parse_constant=lambda _: None)


def _download(path: Path) -> Any:
    return File(path=str(path), orig_name=path.name).model_dump()


def _parameters(
    function: Callable, order: str, options_class: type[Options], defaults: dict[str, Any]
) -> list[Parameter]:
    """The other options go in the `options` dictionary or, where there is none, last."""
    names, kind = order.split(), Parameter.POSITIONAL_OR_KEYWORD
    options = {} if options_class is Options else visitor_options(options_class)
    parameters = {"options": Parameter("options", kind, default=None, annotation=dict | None)}
    for name, option in options.items():
        hint = File | None if option.type is Path else option.hint
        default = defaults.get(name, option.default)
        parameters[name] = Parameter(name, kind, default=default, annotation=hint)
    parameters |= inspect.signature(function, eval_str=True).parameters
    others = [] if "options" in names else [name for name in options if name not in names]
    return [parameters[name] for name in names + others]


def _handler(function: Callable, parameters: list[Parameter], service: Service) -> Callable:
    """What Gradio calls. It reads the endpoint's arguments from the signature."""
    signature = inspect.signature(function, eval_str=True)

    def handle(request: gr.Request, *sent: Any) -> Any:
        try:
            arguments, values, options = {}, {}, None
            for parameter, value in zip(parameters, sent, strict=False):
                if (name := parameter.name) == "options":
                    options = value
                elif name not in signature.parameters:
                    values[name] = value
                elif parameter.annotation is str:
                    arguments[name] = check(name, "" if value is None else value, str)
                else:
                    arguments[name] = value
            if not isinstance(options := options or {}, dict):
                raise InputError("The options must be a dictionary.")
            return function(visitor_id(request), values | options, **arguments)
        except InputError as error:
            # Gradio renders a message as HTML, and this one may quote the visitor's text.
            message = html.escape(service.store.without_paths(error.message), quote=False)
            raise gr.Error(message, print_exception=False) from None

    declared = [Parameter("request", Parameter.POSITIONAL_ONLY, annotation=gr.Request), *parameters]
    handle.__signature__ = signature.replace(parameters=declared)  # type: ignore[attr-defined]
    handle.__annotations__ = {parameter.name: parameter.annotation for parameter in declared}
    handle.__doc__ = function.__doc__
    return handle
