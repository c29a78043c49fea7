"""Several processes, started by `torchrun`, sharing one job. Alone, each function here is a no-op.

Every process must make the same calls in the same order.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from rnnkit.errors import InputError

if TYPE_CHECKING:
    import numpy as np

Value = TypeVar("Value")

rank, count = 0, 1


@contextmanager
def joined() -> Iterator[None]:
    """Inside this, `fit`, `score_table`, `forecast` and `backtest` share their work by rank."""
    global rank, count
    if count > 1 or int(os.environ.get("WORLD_SIZE", 1)) < 2 or "RANK" not in os.environ:
        yield
        return
    import torch
    from torch import distributed

    if gpus := torch.cuda.device_count():
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % gpus)
    cuda = gpus >= int(os.environ.get("LOCAL_WORLD_SIZE", 1))  # NCCL needs a GPU a process
    rank, count = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    backend, address = "cpu:gloo,cuda:nccl" if cuda else "gloo", os.environ.get("RNNKIT_RENDEZVOUS")
    distributed.init_process_group(backend, address, world_size=count, rank=rank)
    try:
        yield
        all_gather(None)  # none leaves while another still needs it
    finally:
        rank, count = 0, 1
        distributed.destroy_process_group()


def shard(rows: Any) -> Any:
    """This process's part of a training batch. No part is empty."""
    return rows[rank % len(rows) :: count]


def all_gather(value: Value) -> list[Value]:
    """Every process's value, by rank."""
    if count == 1:
        return [value]
    from torch import distributed

    values: list[Any] = [None] * count
    distributed.all_gather_object(values, value)
    return values


def all_max(*numbers: float) -> list[float]:
    """Of each number, over the processes. This goes by the host, so a GPU need not catch up."""
    if count == 1:
        return list(numbers)
    import torch

    values = torch.tensor(numbers, dtype=torch.float64)
    torch.distributed.all_reduce(values, torch.distributed.ReduceOp.MAX)
    return values.tolist()


def _gather_results(work: Callable[[], Value], takes_part: bool) -> list[Any]:
    """Each process's result. Bad input that one of them meets is raised in all."""
    outcome: object = None
    try:
        outcome = work() if takes_part else None
    except InputError as error:
        outcome = error
    outcomes = all_gather(outcome)
    for error_or_result in outcomes:
        if isinstance(error_or_result, InputError):
            raise error_or_result
    return outcomes


def on_first(work: Callable[[], Value]) -> Value:
    """Only the first process does `work`, and all get its result."""
    return work() if count == 1 else _gather_results(work, rank == 0)[0]


def map_rows(work: Callable[[slice], np.ndarray], rows: int) -> np.ndarray:
    """Each process does `work` on its stretch of the rows, and all get the whole result."""
    if count == 1 or not rows:
        return work(slice(None))
    import numpy as np

    part = slice(rows * rank // count, rows * (rank + 1) // count)
    parts = _gather_results(lambda: work(part), part.stop > part.start)
    return np.concatenate([part for part in parts if part is not None])
