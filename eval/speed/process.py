"""Run a job in a process of its own, so that the peak memory is that job's."""

from __future__ import annotations

import multiprocessing
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import TypeVar

Given = TypeVar("Given")
Made = TypeVar("Made")


def in_fresh_process(job: Callable[[Given], Made], given: Given) -> Made:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, given).result()


def peak_memory() -> dict[str, float]:
    """This process's, where Linux tells it."""
    if sys.platform != "linux":
        return {}
    return {
        "peak_gb": int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 2**20
    }
