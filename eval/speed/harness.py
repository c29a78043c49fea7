"""What the benchmarks share: timing, peak memory and ONNX Runtime sessions."""

from __future__ import annotations

import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from eval.results import Rows
from rnnkit import cpu_threads

T = TypeVar("T")
Runner = Callable[[], int]  # does the job and says how many items that was

_ROUNDS = 5


def installed(*modules: str) -> bool:
    return all(map(find_spec, modules))


def peers_note() -> str:
    if installed("sentence_transformers", "onnxruntime", "onnx"):
        return ""
    return ' Some peers are left out: pip install ".[peers]" adds them.'


def timed(job: Callable[..., T], *arguments: Any, **keywords: Any) -> tuple[float, T]:
    """The seconds that a call takes, and its result."""
    started = time.perf_counter()
    result = job(*arguments, **keywords)
    return time.perf_counter() - started, result


def race(runners: dict[str, Runner], unit: str) -> Rows:
    """Median rates over rounds taken in turn, so that drift in the machine touches all alike."""
    rates: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(1 + _ROUNDS):
        for name, run in runners.items():
            time.sleep(0.05)  # lets the last runner's threads stop spinning
            seconds, items = timed(run)
            rates[name].append(items / seconds)
    medians = {name: statistics.median(seen[1:]) for name, seen in rates.items()}  # after warm-up
    ours = next(iter(medians.values()))
    return {
        name: {f"{unit}_a_second": rate, "times_slower": ours / rate}
        for name, rate in medians.items()
    }


def in_fresh_process(job: Callable[..., T], *arguments: Any) -> T:
    """Call `job` where `peak_memory` counts nothing else."""
    # A spawned process would inherit this one's peak; one from the fork server does not.
    start = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
    with ProcessPoolExecutor(1, start) as pool:
        return pool.submit(job, *arguments).result()


def peak_memory(children: bool = False) -> dict[str, float]:
    """The peak resident size of this process or of its largest child. Windows does not tell it."""
    if sys.platform == "win32":
        return {}
    import resource

    usage = resource.getrusage(resource.RUSAGE_CHILDREN if children else resource.RUSAGE_SELF)
    return {"peak_gb": usage.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)}


def run_python(*arguments: object) -> dict[str, float]:
    """The seconds and peak memory of Python with these arguments, from start to exit."""
    return in_fresh_process(_run, [sys.executable, *map(str, arguments)])


def _run(command: list[str]) -> dict[str, float]:
    seconds, done = timed(
        lambda: subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    )
    if done.returncode:
        raise RuntimeError(f"{command[1:3]} failed: {done.stderr[-500:].decode(errors='replace')}")
    return {"seconds": seconds} | peak_memory(children=True)


def onnx_session(
    module: Any, inputs: dict[str, Any], int8: bool = False, any_shape: bool = False
) -> Any:
    """A torch module in ONNX Runtime, traced on the tensors `inputs`."""
    import onnxruntime
    import torch
    from onnxruntime.quantization import quantize_dynamic

    def logaddexp(graph: Any, a: Any, b: Any) -> Any:
        return graph.op("Add", a, graph.op("Softplus", graph.op("Sub", b, a)))

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cpu_threads()
    options.log_severity_level = 3
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        path = Path(scratch, "model.onnx")
        torch.onnx.register_custom_op_symbolic("aten::logaddexp", logaddexp, 9)
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            path,
            input_names=list(inputs),
            dynamic_axes={name: {0: "batch", 1: "time"} for name in inputs if any_shape},
            dynamo=False,
        )
        if int8:
            quantize_dynamic(path, path)
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
