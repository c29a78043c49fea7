"""Each option that has a `help` reaches its command, its endpoint and its tab."""

import gradio as gr
import pytest
from typer.main import get_command

import eval.run
import nlp.cli
import timeseries.__main__
from demo.app import TABS, build
from demo.service import FIT_OPTIONS, visitor_options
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


@pytest.fixture(scope="module")
def endpoints(service):
    return build(service)[0].get_api_info()["named_endpoints"]


@pytest.mark.parametrize(("verb", "words", "endpoint", "tab"), VERBS)
def test_an_option_is_offered_everywhere(service, endpoints, verb, words, endpoint, tab):
    options = {name: option for name, option in verb.options().items() if option.help}
    package, *subcommands = words.split()
    command = get_command(APPS[package])
    for name in subcommands:
        command = command.commands[name]
    assert options.keys() <= {parameter.name for parameter in command.params}

    offered = options.keys() - WITHHELD
    assert visitor_options(verb).keys() == offered
    arguments = {parameter["parameter_name"] for parameter in endpoints[endpoint]["parameters"]}
    if missing := offered - arguments:
        assert "options" in arguments
        assert missing <= accepted_options(service, endpoint, verb)

    with gr.Blocks() as page:
        TABS[tab](View(service, "en"))
    labels = {getattr(block, "label", None) for block in page.blocks.values()}
    assert {options[name].label for name in offered} <= labels


def accepted_options(service, endpoint, verb):
    """Those that the service lists when it refuses an unknown one."""
    data, unknown = EXAMPLES["faq"], {"unknown": 1}
    task = {options: task for task, options in FIT_OPTIONS.items()}.get(verb, "matcher")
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
