"""Run a job in a process of its own, so that the peak memory is that job's."""

from __future__ import annotations

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import TypeVar

Given = TypeVar("Given")
Made = TypeVar("Made")


def in_fresh_process(job: Callable[[Given], Made], given: Given) -> Made:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, given).result()


def memory(process: int | None = None, field: str = "VmHWM") -> float | None:
    """A process's peak in GB, or with `VmRSS` its present size, where Linux tells it."""
    try:
        status = Path(f"/proc/{process or os.getpid()}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) / 2**20
    except (OSError, IndexError):
        return None


def peak_memory(process: int | None = None) -> dict[str, float]:
    return {"peak_gb": peak} if (peak := memory(process)) else {}


def run_python(*arguments: object) -> dict[str, float]:
    """The seconds and peak memory of Python with these arguments, from start to exit."""
    started, peak = time.perf_counter(), dict[str, float]()
    command = [sys.executable, *map(str, arguments)]
    with tempfile.TemporaryFile() as said:
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=said) as process:
            while process.poll() is None:
                peak = peak_memory(process.pid) or peak
                time.sleep(0.005)
        if process.returncode:
            said.seek(0)
            raise RuntimeError(
                f"{command[1:3]} failed: {said.read()[-500:].decode(errors='replace')}"
            )
    return {"seconds": time.perf_counter() - started, **peak}
