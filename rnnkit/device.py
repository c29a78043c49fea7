"""Choose where a model runs, and in what precision. Torch is imported only when it is needed."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TypeVar

from rnnkit import ranks
from rnnkit.errors import InputError
from rnnkit.options import check
from rnnkit.settings import Cell

if TYPE_CHECKING:
    import numpy as np
    import torch

Part = TypeVar("Part")


def choose_device(request: str = "auto") -> torch.device:
    """CUDA, else MPS, else the CPU for `auto`. Any other request is met exactly or refused."""
    import torch

    limit_threads()
    available = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available() and ranks.count == 1),
        "cpu": 1,
    }
    if request == "auto":
        return torch.device(next(kind for kind, count in available.items() if count))
    kind, colon, index = request.lower().partition(":")
    if kind not in available or (colon and not index.isdecimal()):
        raise InputError(
            "Unknown device {request!r}. Use auto, cpu, cuda, cuda:N or mps.", request=request
        )
    if index and ranks.count > 1:
        raise InputError("With several processes, each takes its own GPU. Use {--device=cuda}.")
    if int(index or 0) >= available[kind]:
        raise InputError(
            "The device {request!r} was asked for, but PyTorch finds {count} {kind} "
            "device(s) here. Use auto or cpu.",
            request=request,
            count=available[kind],
            kind=kind.upper(),
        )
    return torch.device(kind, int(index)) if index else torch.device(kind)


def check_device(request: str) -> None:
    if check("device", request, str) not in ("auto", "cpu"):
        choose_device(request)


def accelerator(request: str, large_job: bool) -> torch.device | None:
    """The GPU for an inference job, or None for the CPU engine. `auto` moves only large jobs."""
    if request == "cpu" or (request == "auto" and not large_job):
        return None
    device = choose_device(request)
    return None if device.type == "cpu" else device


def training_dtype(device: torch.device, cell: Cell) -> torch.dtype | None:
    """The 16-bit type in which `device` trains faster than in float32, if it has one."""
    import torch

    if os.environ.get("RNNKIT_FLOAT32"):
        return None
    if device.type == "cuda":
        return torch.float16 if torch.cuda.get_device_capability(device)[0] >= 7 else None
    # On a CPU only the LSTM has a fused kernel, and emulated bfloat16 is slower than float32.
    native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native and cell == "lstm" else None


def to_device(values: np.ndarray, device: torch.device) -> torch.Tensor:
    """Floats become float32. A copy from pinned memory lets the host run ahead of a GPU."""
    import torch

    tensor = torch.from_numpy(
        values.astype("float32", copy=False) if values.dtype.kind == "f" else values
    )
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


@contextmanager
def explain_oom() -> Iterator[None]:
    """Turn a GPU's out-of-memory error into a message."""
    import torch

    try:
        yield
    except RuntimeError as error:
        if not isinstance(error, torch.OutOfMemoryError) and "out of memory" not in str(error):
            raise
        raise InputError("The GPU ran out of memory. Free some, or use {--device=cpu}.") from error


def split_on_oom(work: Callable[[np.ndarray], Part], rows: np.ndarray) -> list[Part]:
    """`work` on `rows` or, where a GPU has no room for that many, on each half in turn."""
    import torch

    with explain_oom(), suppress(*[torch.OutOfMemoryError] * (len(rows) > 1)):
        return [work(rows)]
    return split_on_oom(work, rows[: len(rows) // 2]) + split_on_oom(work, rows[len(rows) // 2 :])


@functools.cache
def cpu_threads() -> int:
    """The cores that this process may use, within a container's CPU limit and OMP_NUM_THREADS."""
    import joblib

    requested, cores = os.environ.get("OMP_NUM_THREADS", ""), int(joblib.cpu_count())
    return min(cores, int(requested) or 1) if requested.isdecimal() else cores


def limit_threads() -> None:
    """Torch counts the host's cores, and threads beyond a container's limit only wait for it."""
    import torch

    if torch.get_num_threads() > cpu_threads():
        torch.set_num_threads(cpu_threads())
