"""How long a one-off command takes, beside the imports that it cannot be blamed for."""

from __future__ import annotations

import statistics

from eval.results import Context, Result
from eval.speed.process import run_python
from eval.speed.server import serving

_ROUNDS = 3
_COMMANDS = {
    "nlp --help": ["-m", "nlp", "--help"],
    "timeseries --help": ["-m", "timeseries", "--help"],
    "eval.run --help": ["-m", "eval.run", "--help"],
    "demo --help": ["-m", "demo", "--help"],
    "match": ["-m", "nlp", "match", "怎么退货", "如何退货"],
    "generate": ["-m", "nlp", "generate", "The"],
    "forecast": ["-m", "timeseries", "forecast", "airline", "--horizon", "12"],
    "import torch": ["-c", "import torch"],
    "import torch, gradio": ["-c", "import torch, gradio"],
}


def start_up(context: Context) -> list[Result]:
    times: dict[str, list[float]] = {name: [] for name in (*_COMMANDS, "The page, until it serves")}
    for _ in range(1 + _ROUNDS):
        for name, arguments in _COMMANDS.items():
            times[name].append(run_python(*arguments)["seconds"])
        with serving("-m", "demo") as server:
            times["The page, until it serves"].append(server.start_seconds)
    rows = {name: {"seconds": statistics.median(own[1:])} for name, own in times.items()}
    return [
        Result("Starting up", f"Whole processes: the median of {_ROUNDS}, after a first.", rows)
    ]
