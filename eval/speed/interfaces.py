"""Every feature at three sizes through Python, the command and the page's API; and start-up."""

from __future__ import annotations

import statistics
import tempfile
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any

import pandas as pd

from eval.results import Context, Result, Rows
from eval.speed import inputs
from eval.speed.forecasting import chronos
from eval.speed.generation import sampling_peers
from eval.speed.harness import Runner, in_fresh_process, installed, peak_memory, run_python, timed
from eval.speed.matching import Encode, encoder_runner, minilm, plain_lstms
from eval.speed.page import Client, serving
from nlp import Generator, Matcher
from timeseries import Forecaster

_HORIZON, _BUDGET, _QUERY = 12, 2, "怎么退货"
_PAIRS, _QUESTIONS = (100, 5000, 50_000), (50, 2000, 20_000)
_CHARACTERS = (20_000, 1_000_000, 10_000_000)
_SERIES = ((1, 36), (500, 60), (5000, 60), (1, 200_000))  # how many, and how long
_PEER_TEXTS, _PEER_SERIES = 256, 100  # the part of a job that a peer is timed on
_HIGH_LIMITS = {"RNNKIT_MAX_ROWS": "1000000", "RNNKIT_MAX_SENTENCE": "5000"}
_METHOD = (
    "Made-up series, and Chinese and English texts of mixed length. Python has its model loaded; "
    "a command starts from nothing; an API call includes the upload. One run of each."
)
_START_UP_ROUNDS = 3
_START_UP_COMMANDS = {
    **{
        f"{name} --help": ["-m", name, "--help"]
        for name in ("nlp", "timeseries", "eval.run", "demo")
    },
    "match": ["-m", "nlp", "match", "怎么退货", "如何退货"],
    "generate": ["-m", "nlp", "generate", "The"],
    "forecast": ["-m", "timeseries", "forecast", "airline", "--horizon", "12"],
    "import torch": ["-c", "import torch"],
    "import torch, gradio": ["-c", "import torch, gradio"],
}


@dataclass(frozen=True)
class Case:
    """One job, as each interface is asked for it."""

    name: str  # as "Feature: size"
    python: Callable[[Any], object]  # given the loaded model, in another process
    command: list[Any]
    api: Callable[[Client], object]
    peer_seconds: Callable[[], float] | None = None
    model: Any = Matcher


def _endpoint(name: str, /, **arguments: Any) -> Callable[[Client], object]:
    return lambda client: client.direct(name, **arguments)


def _score(file: Path, matcher: Matcher) -> object:
    return deque(matcher.score_table(file))


def _search(file: Path, matcher: Matcher) -> object:
    return matcher.index(file).search(_QUERY)


def _save(folder: Path, table: pd.DataFrame) -> Path:
    path = Path(tempfile.mkdtemp(dir=folder), "table.csv")
    table.to_csv(path, index=False)
    return path


def _scaled_seconds(run: Runner, items: int) -> float:
    """What `run` would need for so many items, from its second call."""
    run()
    seconds, done = timed(run)
    return seconds * items / done


def _text_cases(folder: Path, seed: int, encode: Encode, generate: Runner) -> Iterator[Case]:
    def peer(texts: list[str]) -> Callable[[], float]:
        part = texts[:: 1 + len(texts) // _PEER_TEXTS]
        return partial(_scaled_seconds, encoder_runner(encode, part), len(texts))

    for n in (10, 100, 1000):
        a, b = (" ".join(inputs.sentences(200, seed + side))[:n] for side in range(2))
        yield Case(
            f"Match: {n:,} characters",
            methodcaller("match", a, b),
            ["nlp", "match", "--", a, b],
            _endpoint("match", a=a, b=b),
            peer([a, b]),
        )
    for n in _PAIRS:
        file = _save(folder, pairs := inputs.pairs(n, seed))
        yield Case(
            f"Score: {n:,} pairs",
            partial(_score, file),
            ["nlp", "score", file],
            _endpoint("score", file=file),
            peer([*pairs.text_a, *pairs.text_b]),
        )
    for n in _QUESTIONS:
        file = _save(folder, faq := inputs.faq(n, seed))
        yield Case(
            f"Search: {n:,} questions",
            partial(_search, file),
            ["nlp", "search", file, _QUERY],
            _endpoint("search", file=file, query=_QUERY),
            peer([*faq.question]),
        )
        yield Case(
            f"Dedupe: {n:,} questions",
            methodcaller("dedupe", file),
            ["nlp", "dedupe", file],
            _endpoint("dedupe", file=file),
            peer([*faq.question]),
        )
    for n in (50, 500, 5000):
        yield Case(
            f"Generate: {n:,} characters",
            methodcaller("generate", "", n),
            ["nlp", "generate", "--length", n],
            _endpoint("generate", length=n, seed=0),
            partial(_scaled_seconds, generate, n),
            Generator,
        )


def _series_cases(folder: Path, seed: int) -> Iterator[Case]:
    def chronos_seconds(file: Path, count: int) -> float:
        reading, table = timed(pd.read_csv, file, parse_dates=["ds"])
        return reading + _scaled_seconds(chronos(table[table.unique_id < _PEER_SERIES]), count)

    for count, length in _SERIES:
        file = _save(folder, inputs.series(count, length, seed))
        peer = partial(chronos_seconds, file, count) if installed("chronos") else None
        for verb in ("forecast", "backtest"):
            yield Case(
                f"{verb.capitalize()}: {count:,} series of {length:,}",
                methodcaller(verb, file, _HORIZON),
                ["timeseries", verb, file, "--horizon", _HORIZON],
                _endpoint("forecast", file=file, horizon=_HORIZON),  # the endpoint does both
                peer if verb == "forecast" else None,
                Forecaster,
            )


def _training_case(name: str, model: Any, file: Path) -> Case:
    kind, options = model.__name__.lower(), {"seconds": _BUDGET}
    command = ["nlp", "train", kind, file]
    if model is Forecaster:
        command = ["timeseries", "train", file, "--horizon", _HORIZON]
        options["horizon"] = _HORIZON
    return Case(
        f"Train on {name}",
        methodcaller("fit", file, **options),
        [*command, "--seconds", _BUDGET, "--out", f"{file}.model"],
        _endpoint("train", file=file, kind=kind, **options),
        model=model,
    )


def _training_cases(folder: Path, seed: int) -> Iterator[Case]:
    for n in _PAIRS:
        yield _training_case(f"pairs: {n:,} pairs", Matcher, _save(folder, inputs.pairs(n, seed)))
    for n in _QUESTIONS:
        file = _save(folder, inputs.faq(n, seed))
        yield _training_case(f"an FAQ: {n:,} questions", Matcher, file)
    for n in _CHARACTERS:
        (file := folder / f"{n}.txt").write_text(inputs.prose(n, seed), "utf-8")
        yield _training_case(f"text: {n:,} characters", Generator, file)
    for count, length in _SERIES[1:]:
        file = _save(folder, inputs.series(count, length, seed))
        yield _training_case(f"series: {count:,} series of {length:,}", Forecaster, file)


def _in_python(kind: Any, calls: list[Callable[[Any], object]]) -> list[dict[str, float]]:
    """One feature's calls, smallest first, after a first call that pays for the imports."""
    model, rows = kind.load(), []
    for call in (calls[0], *calls):
        times: list[float] = []
        while len(times) < 3 and sum(times) < 0.5:  # a short one can be all noise
            times.append(timed(call, model)[0])
        rows.append({"seconds": min(times)} | peak_memory())
    return rows[1:]


def _measure(*cases: Case) -> Rows:
    features = defaultdict(list)
    for case in cases:
        features[case.name.partition(":")[0]].append(case)
    rows = {}
    with serving("-m", "demo", **_HIGH_LIMITS) as server, Client(server) as client:
        client.direct("forecast", horizon=_HORIZON)  # waits for the page's workers
        for sizes in features.values():
            in_python = in_fresh_process(_in_python, sizes[0].model, [c.python for c in sizes])
            for case, python in zip(sizes, in_python, strict=True):
                command = run_python("-m", *case.command)
                rows[case.name] = row = {
                    "python_ms": 1000 * python["seconds"],
                    "command_ms": 1000 * command["seconds"],
                    "api_ms": 1000 * timed(case.api, client)[0],
                }
                if "peak_gb" in python:
                    row["python_peak_gb"] = python["peak_gb"]
                    row["command_peak_gb"] = command["peak_gb"]
                if case.peer_seconds:
                    row["peer_ms"] = 1000 * case.peer_seconds()
                    row["times_faster"] = row["peer_ms"] / row["python_ms"]
    return rows


def speed_interfaces(context: Context) -> list[Result]:
    if installed("sentence_transformers"):
        encoder, encode = minilm().popitem()
    else:
        encoder, encode = next(iter(plain_lstms(Matcher.load(device="cpu")).items()))
    generator, generate = sampling_peers(Generator.load("wells", "cpu")).popitem()
    with tempfile.TemporaryDirectory() as scratch:
        rows = _measure(
            *_text_cases(Path(scratch), context.seed, encode, generate),
            *_series_cases(Path(scratch), context.seed),
        )
    forecaster = "Chronos-Bolt small" if installed("chronos") else "none that is installed"
    method = (
        f"{_METHOD} A short one in Python is the best of three. The forecast command and endpoint "
        "also backtest. The peer is timed on part of the job, against Python. For texts it is "
        f"{encoder}, only encoding them, and MiniLM cuts a long one short; for generating, "
        f"{generator}; for forecasts, {forecaster}."
    )
    return [Result("Every feature through every interface", method, rows)]


def speed_training(context: Context) -> list[Result]:
    with tempfile.TemporaryDirectory() as scratch:
        rows = _measure(*_training_cases(Path(scratch), context.seed))
    method = (
        f"{_METHOD} The budget of {_BUDGET} s is the baseline: the rest is reading and scoring."
    )
    return [Result("Training through every interface", method, rows)]


def start_up(context: Context) -> list[Result]:
    """One-off commands, beside the imports that they cannot be blamed for."""
    times: dict[str, list[float]] = defaultdict(list)
    for _ in range(1 + _START_UP_ROUNDS):
        for name, arguments in _START_UP_COMMANDS.items():
            times[name].append(run_python(*arguments)["seconds"])
        with serving("-m", "demo") as server:
            times["The page, until it serves"].append(server.start_seconds)
    rows = {name: {"seconds": statistics.median(seen[1:])} for name, seen in times.items()}
    method = f"Whole processes: the median of {_START_UP_ROUNDS}, after a first."
    return [Result("Starting up", method, rows)]
