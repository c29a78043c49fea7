"""Each option that has a `help` reaches its command, its endpoint and its tab."""

from contextlib import suppress
from itertools import product
from pathlib import Path

import gradio as gr
import pytest
from typer.main import get_command

import eval.run
import nlp.cli
import timeseries.__main__
from demo.app import TABS, build
from demo.service import FIT_OPTIONS
from demo.store import EXAMPLES
from demo.tabs.view import View
from eval import EvaluateOptions
from rnnkit import InputError
from timeseries import BacktestOptions, ForecasterFitOptions, ForecastOptions

WITHHELD = {"device", "steps"}  # from visitors
APPS = {"nlp": nlp.cli.app, "timeseries": timeseries.__main__.app, "eval": eval.run.app}
VERBS = [
    (nlp.ScoreOptions, "nlp score", "/score", "Match"),
    (nlp.IndexOptions, "nlp index", "/search", "Search"),
    (nlp.SearchOptions, "nlp search", "/search", "Search"),
    (nlp.DedupeOptions, "nlp dedupe", "/dedupe", "Search"),
    (nlp.GenerateOptions, "nlp generate", "/generate", "Continue"),
    (nlp.PoemOptions, "nlp poem", "/poem", "Continue"),
    (nlp.MatcherFitOptions, "nlp train matcher", "/train", "Train"),
    (nlp.GeneratorFitOptions, "nlp train generator", "/train", "Train"),
    (ForecasterFitOptions, "timeseries train", "/train", "Train"),
    (ForecastOptions, "timeseries forecast", "/forecast", "Forecast"),
    (BacktestOptions, "timeseries backtest", "/forecast", "Forecast"),
    (EvaluateOptions, "eval", "/evaluate", "Evaluate"),
]
LABELS = {
    option.label for options_class, *_ in VERBS for option in options_class.options().values()
}


@pytest.fixture(scope="module")
def endpoints(service):
    return build(service)[0].get_api_info()["named_endpoints"]


@pytest.mark.parametrize(("options_class", "words", "endpoint", "tab"), VERBS)
def test_an_option_is_offered_everywhere(
    service, endpoints, monkeypatch, options_class, words, endpoint, tab
):
    options = {name: option for name, option in options_class.options().items() if option.help}
    package, *subcommands = words.split()
    command = get_command(APPS[package])
    for name in subcommands:
        command = command.commands[name]
    assert options.keys() <= {parameter.name for parameter in command.params}

    offered = options.keys() - WITHHELD
    arguments = {parameter["parameter_name"] for parameter in endpoints[endpoint]["parameters"]}
    if missing := offered - arguments:
        assert "options" in arguments
        assert missing <= accepted_options(service, endpoint, options_class)

    (upload := service.store.new_folder(served=True) / "upload.csv").touch()
    sent = sent_by_tab(service, monkeypatch, tab, options_class, upload)
    for name in offered:
        assert (name, str(upload) if options[name].type is Path else options[name].label) in sent


def sent_by_tab(service, monkeypatch, tab, options_class, upload):
    """The names and values that reach the service when each control holds its own label."""
    view, handlers, sent = View(service, "en"), [], []

    def on(triggers, handle, inputs, *arguments, **keywords):
        handlers.append((handle, inputs))
        return View.on(view, triggers, handle, inputs, *arguments, **keywords)

    def parse(options_class, values):
        sent.extend(values.items() if issubclass(options_class, options_class) else [])
        raise InputError("Recorded.")

    def typed(control, task):
        if isinstance(control, gr.Radio):
            return task
        if control in view.model_lists and not view.model_lists[control].optional:
            return control.value
        return control.label or str(upload)

    monkeypatch.setattr(view, "on", on)
    monkeypatch.setattr(service, "_parse", parse)
    with gr.Blocks():
        TABS[tab](view)
    for (handle, inputs), task in product(handlers, FIT_OPTIONS):
        if any(getattr(control, "label", None) in LABELS for control in inputs):
            with suppress(InputError):
                list(handle("me", {control: typed(control, task) for control in inputs}))
    return sent


def accepted_options(service, endpoint, options_class):
    """Those that the service lists when it refuses an unknown one."""
    data, unknown = EXAMPLES["faq"], {"unknown": 1}
    task = {options: task for task, options in FIT_OPTIONS.items()}.get(options_class, "matcher")
    calls = {
        "/score": lambda: service.score("me", None, data, unknown),
        "/search": lambda: service.search("me", None, data, "", unknown),
        "/dedupe": lambda: service.dedupe("me", None, data, unknown),
        "/train": lambda: next(service.train("me", task, data, "", unknown)),
        "/forecast": lambda: service.forecast("me", None, data, unknown),
        "/evaluate": lambda: service.evaluate("me", task, [], data, unknown),
    }
    with pytest.raises(InputError) as raised:
        calls[endpoint]()
    return set(raised.value.message.arguments["known"].split(", "))
