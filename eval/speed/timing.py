"""Race several ways of doing one job."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from importlib.util import find_spec

ROUNDS = 5
Runner = Callable[[], int]  # does the job and says how many items that was


def has(*modules: str) -> bool:
    return all(map(find_spec, modules))


def peers_note() -> str:
    if has("sentence_transformers", "onnxruntime", "onnx"):
        return ""
    return ' Some peers are left out: pip install ".[peers]" adds them.'


def race(runners: dict[str, Runner], unit: str) -> dict[str, dict[str, float]]:
    """Median rates over rounds taken in turn, so that drift in the machine touches all alike."""
    rates: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(1 + ROUNDS):
        for name, run in runners.items():
            time.sleep(0.05)  # lets the last runner's threads stop spinning
            started = time.perf_counter()
            rates[name].append(run() / (time.perf_counter() - started))
    medians = {name: statistics.median(seen[1:]) for name, seen in rates.items()}  # after warm-up
    ours = next(iter(medians.values()))
    return {
        name: {f"{unit}_a_second": rate, "times_slower": ours / rate}
        for name, rate in medians.items()
    }
