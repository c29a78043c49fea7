"""The one training loop: budget, precision, validation, early stop, checkpoints and ranks."""

from __future__ import annotations

import logging
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor, nn

from rnnkit import ranks
from rnnkit.device import choose_device, explain_oom, training_dtype
from rnnkit.errors import InputError
from rnnkit.nn import checkpoint
from rnnkit.nn.optimizers import Optimizers, Schedule
from rnnkit.nn.recurrent import Recurrent
from rnnkit.settings import Cell, Outcome, Progress, Run

log = logging.getLogger("rnnkit")

_REPORT_SECONDS = 0.25
_CHECKPOINT_SECONDS = 30.0


@dataclass(frozen=True)
class Task:
    """What a model gives the loop."""

    network: nn.Module  # already on the run's device
    loss: Callable[[int], Tensor]  # of a step's batch, which follows from the step number alone
    validate: Callable[[], float]  # higher is better
    schedule: Schedule
    fingerprint: str = ""  # of the data, so that a checkpoint resumes only its own run
    carry: dict[str, Tensor] = field(default_factory=dict)  # what `loss` keeps between steps
    sample: Callable[[], str] | None = None
    spares_weights: bool = False  # some steps leave some weights out of the loss


@dataclass
class _Tally:
    step: int = 0
    seconds: float = 0.0
    validations: int = 0
    stale: int = 0
    score: float | None = None
    best_score: float = -math.inf
    best_step: int = 0


@contextmanager
def seeded(run: Run) -> Iterator[torch.device]:
    """Build and train a network inside this; the caller's random state is put back afterwards."""
    device = choose_device(run.device)
    others = [] if device.type == "cpu" else [device]
    with explain_oom(), torch.random.fork_rng(others, device_type=device.type):
        torch.manual_seed(run.seed)
        yield device


def train(task: Task, run: Run) -> Outcome:
    """Train `task.network`, and leave in it the weights that scored best on validation."""
    return _Loop(task, run).finish()


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Hold Ctrl-C until the step ends, so that the checkpoint is exact. A second one is heard."""
    pressed = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield pressed
        return

    def note(*_: object) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, usual)

    usual = signal.signal(signal.SIGINT, note)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, usual)


class _Step(nn.Module):
    """A task's loss as a module, which is what DistributedDataParallel wraps."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.network, self.loss = task.network, task.loss

    def forward(self, step: int) -> Tensor:
        return self.loss(step)


class _Loop:
    def __init__(self, task: Task, run: Run) -> None:
        self.task, self.run, self.schedule = task, run, task.schedule
        self.device = next(task.network.parameters()).device
        cells = [m.cell for m in task.network.modules() if isinstance(m, Recurrent)]
        cell: Cell = cells[0] if cells else "rnn"
        self.dtype = training_dtype(self.device, cell) if self.schedule.mixed_precision else None
        self.optimizers = Optimizers(task.network, self.schedule, self.dtype)
        self.loss = task.loss
        if ranks.count > 1:
            self.loss = nn.parallel.DistributedDataParallel(
                _Step(task), broadcast_buffers=False, find_unused_parameters=task.spares_weights
            )
        self.tally = _Tally()
        self.best: dict[str, Tensor] = {}
        self.losses: list[Tensor] = []  # read only at a report, so that a GPU is not kept waiting
        self.reserve = 0.0  # seconds held back for the last validation
        self.identity = checkpoint.fingerprint(
            task.fingerprint, self.schedule, run.seed, run.steps, run.seconds, ranks.count
        )
        if len(set(ranks.gathered(self.identity))) > 1:
            raise InputError("The processes were given different data or settings.")

    def finish(self) -> Outcome:
        tally = self.tally = self._resume()
        if self.schedule.keep_start and not tally.step:
            self._validate()
        ended: Literal["budget", "converged", "interrupted"] = "budget"
        try:
            with _deferred_interrupt() as interrupt:
                self._work(interrupt)
            if tally.stale >= self.schedule.patience or tally.step >= self.schedule.enough_steps:
                ended = "converged"
            self._save()
        except KeyboardInterrupt:
            ended = "interrupted"
            self._save()  # first, because an unbroken run would not validate here
            self._validate()
        except FloatingPointError:
            log.warning("The loss stopped being finite at step %d.", tally.step)
            ended = "interrupted"
        if not self.best:
            raise InputError("Training diverged before it gave a usable model. Try another seed.")
        self.task.network.load_state_dict(self.best)
        self.task.network.eval()
        return Outcome(tally.step, tally.seconds, tally.best_score, tally.best_step, ended)

    def _work(self, interrupt: threading.Event) -> None:
        tally, schedule = self.tally, self.schedule
        origin = time.perf_counter() - tally.seconds
        reported = saved = tally.seconds

        def take_stock() -> bool:
            """Every rank goes by the same clock, and stops if one is asked to."""
            now = time.perf_counter() - origin
            tally.seconds, self.reserve, stop = ranks.largest(now, self.reserve, interrupt.is_set())
            return bool(stop)

        take_stock()
        self.task.network.train()
        while tally.validations < schedule.validations and tally.stale < schedule.patience:
            self._step()
            stop = take_stock()
            due = int(self._fraction() * schedule.validations)
            if validating := due > tally.validations:
                tally.validations = due
                self._validate()
            if validating or tally.seconds - reported > _REPORT_SECONDS:
                try:
                    self._report(validating)
                except KeyboardInterrupt:
                    interrupt.set()
                stop, reported = take_stock(), tally.seconds
                if tally.seconds - saved > _CHECKPOINT_SECONDS:
                    saved = tally.seconds
                    self._save()
            if stop:
                raise KeyboardInterrupt

    def _fraction(self) -> float:
        by_steps = self.tally.step / (self.run.steps or self.schedule.enough_steps)
        return min(1.0, max(by_steps, (self.tally.seconds + self.reserve) / self.run.time_limit))

    def _step(self) -> None:
        if ranks.count > 1:  # each rank gets its own dropout masks, and the same on resuming
            torch.manual_seed(self.run.seed + 1 + self.tally.step * ranks.count + ranks.rank)
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype is not None):
            loss = self.loss(self.tally.step)
        self.optimizers.step(loss, self._fraction())
        self.losses.append(loss.detach())
        self.tally.step += 1

    def _validate(self) -> None:
        tally, started = self.tally, time.perf_counter()
        self.task.network.eval()
        with torch.no_grad():
            tally.score = score = ranks.gathered(float(self.task.validate()))[0]
        self.task.network.train()
        tally.stale = 0 if score >= tally.best_score else tally.stale + 1
        if not tally.stale:
            tally.best_score, tally.best_step = score, tally.step
            self.best = {k: v.clone() for k, v in self.task.network.state_dict().items()}
        self.reserve = 1.2 * (time.perf_counter() - started)

    def _report(self, with_sample: bool) -> None:
        tally, own = self.tally, torch.stack(self.losses).mean().item()
        loss = sum(ranks.gathered(own)) / ranks.count
        self.losses.clear()
        if not math.isfinite(loss):
            raise FloatingPointError
        if self.run.progress:
            sample = self.task.sample() if with_sample and self.task.sample else None
            at = Progress(tally.step, tally.seconds, self._fraction(), loss, tally.score, sample)
            self.run.progress(at)

    def _save(self) -> None:
        if self.run.checkpoint is None:
            return
        state: dict[str, Any] = {
            "tally": asdict(self.tally),
            "network": self.task.network.state_dict(),
            "best": self.best,
            "carry": ranks.gathered({name: own.cpu() for name, own in self.task.carry.items()}),
            **self.optimizers.state(),
            "random": {"cpu": torch.get_rng_state()},
        }
        if self.device.type != "cpu":
            rng = torch.get_device_module(self.device).get_rng_state(self.device)
            state["random"][self.device.type] = rng
        try:
            ranks.by_first(partial(checkpoint.save, self.run.checkpoint, state, self.identity))
        except InputError as error:  # the model in memory is worth more than its checkpoint
            log.warning("%s Training goes on without it.", error)

    def _resume(self) -> _Tally:
        path = self.run.checkpoint
        state = path and ranks.by_first(partial(checkpoint.load, path, self.identity))
        if not state:
            return _Tally()
        self.task.network.load_state_dict(state["network"])
        self.best = state["best"]
        self.task.carry.update(
            {k: v.to(self.device) for k, v in state["carry"][ranks.rank].items()}
        )
        self.optimizers.restore(state)
        rng = state["random"]
        torch.set_rng_state(rng["cpu"])
        if self.device.type != "cpu" and self.device.type in rng:
            torch.get_device_module(self.device).set_rng_state(rng[self.device.type], self.device)
        return _Tally(**state["tally"])
