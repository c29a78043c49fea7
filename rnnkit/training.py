"""The one training loop: schedule, budget, precision, validation, early stop and checkpoints."""

from __future__ import annotations

import logging
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import torch
from torch import Tensor, nn

from rnnkit import checkpoint
from rnnkit.device import choose_device, training_dtype
from rnnkit.errors import InputError
from rnnkit.muon import Muon
from rnnkit.recurrent import Recurrent
from rnnkit.settings import Cell, Outcome, Progress, Run

log = logging.getLogger("rnnkit")

_REPORT_SECONDS = 0.25
_CHECKPOINT_SECONDS = 30.0
_WARM_UP = 0.02  # of the budget


@dataclass(frozen=True)
class Schedule:
    """How a task wants to be optimised."""

    rate: float
    weight_decay: float = 0.01
    optimizer: Literal["adamw", "sgd"] = "adamw"
    anneal: bool = True  # a short warm-up, then a linear fall to zero
    clip: float = 1.0
    enough_steps: float = math.inf  # a budget in seconds ends here, as more would only overfit
    validations: int = 8
    patience: int = 4  # validations in a row without a gain
    keep_start: bool = False  # the starting weights compete too
    mixed_precision: bool = True
    rates: tuple[tuple[str, float], ...] = ()  # multiples of `rate`, by parameter name prefix
    orthogonal: tuple[str, ...] = ()  # prefixes of the weight matrices that Muon updates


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
    with torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type):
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


def _optimizers(
    network: nn.Module, schedule: Schedule, dtype: torch.dtype
) -> list[torch.optim.Optimizer]:
    tables = [m.weight for m in network.modules() if isinstance(m, nn.Embedding) and m.sparse]
    dense: list[dict[str, Any]] = []
    sparse: list[dict[str, Any]] = []
    matrices: list[dict[str, Any]] = []
    for name, parameter in network.named_parameters():
        multiple = next((m for prefix, m in schedule.rates if name.startswith(prefix)), 1.0)
        groups = sparse if any(parameter is table for table in tables) else dense
        if parameter.ndim == 2 and name.startswith(schedule.orthogonal):
            groups = matrices
        peak = schedule.rate * multiple
        group = next((group for group in groups if group["peak"] == peak), None)
        if group is None:
            groups.append(group := {"params": [], "peak": peak})
        group["params"].append(parameter)
    kind = torch.optim.SGD if schedule.optimizer == "sgd" else torch.optim.AdamW
    return [
        kind(dense, weight_decay=schedule.weight_decay, fused=True),
        *([Muon(matrices, schedule.weight_decay, dtype)] if matrices else []),
        *([torch.optim.SparseAdam(sparse)] if sparse else []),
    ]


class _Loop:
    def __init__(self, task: Task, run: Run) -> None:
        self.task, self.run, self.schedule = task, run, task.schedule
        self.device = next(task.network.parameters()).device
        cells = [m.cell for m in task.network.modules() if isinstance(m, Recurrent)]
        cell: Cell = cells[0] if cells else "rnn"
        self.dtype = training_dtype(self.device, cell) if self.schedule.mixed_precision else None
        self.scaler = torch.GradScaler("cuda", enabled=self.dtype == torch.float16)
        self.optimizers = _optimizers(task.network, self.schedule, self.dtype or torch.float32)
        self.dense = [o for o in self.optimizers if not isinstance(o, torch.optim.SparseAdam)]
        self.clipped = [p for o in self.dense for group in o.param_groups for p in group["params"]]
        self.tally = _Tally()
        self.best: dict[str, Tensor] = {}
        self.losses: list[Tensor] = []  # read only at a report, so that a GPU is not kept waiting
        self.reserve = 0.0  # seconds held back for the last validation
        self.identity = checkpoint.fingerprint(
            task.fingerprint, self.schedule, run.seed, run.steps, run.seconds
        )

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
        self.task.network.train()
        while tally.validations < schedule.validations and tally.stale < schedule.patience:
            self._step()
            tally.seconds = time.perf_counter() - origin
            due = int(self._fraction() * schedule.validations)
            if validating := due > tally.validations:
                tally.validations = due
                self._validate()
                tally.seconds = time.perf_counter() - origin
            if validating or tally.seconds - reported > _REPORT_SECONDS:
                reported = tally.seconds
                self._report(validating)
                if tally.seconds - saved > _CHECKPOINT_SECONDS:
                    saved = tally.seconds
                    self._save()
            if interrupt.is_set():
                raise KeyboardInterrupt

    def _fraction(self) -> float:
        by_steps = self.tally.step / (self.run.steps or self.schedule.enough_steps)
        return min(1.0, max(by_steps, (self.tally.seconds + self.reserve) / self.run.time_limit))

    def _step(self) -> None:
        fraction = self._fraction()
        slope = max(0.02, min(fraction / _WARM_UP, 1 - fraction)) if self.schedule.anneal else 1.0
        for optimizer in self.optimizers:
            optimizer.zero_grad()
            for group in optimizer.param_groups:
                group["lr"] = group["peak"] * slope
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype is not None):
            loss = self.task.loss(self.tally.step)
        self.scaler.scale(loss).backward()
        for optimizer in self.dense:
            self.scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(self.clipped, self.schedule.clip)
        for optimizer in self.optimizers:
            self.scaler.step(optimizer)
        self.scaler.update()
        self.losses.append(loss.detach())
        self.tally.step += 1

    def _validate(self) -> None:
        tally, started = self.tally, time.perf_counter()
        self.task.network.eval()
        with torch.no_grad():
            tally.score = score = float(self.task.validate())
        self.task.network.train()
        tally.stale = 0 if score >= tally.best_score else tally.stale + 1
        if not tally.stale:
            tally.best_score, tally.best_step = score, tally.step
            self.best = {k: v.clone() for k, v in self.task.network.state_dict().items()}
        self.reserve = 1.2 * (time.perf_counter() - started)

    def _report(self, with_sample: bool) -> None:
        tally, loss = self.tally, torch.stack(self.losses).mean().item()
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
            "carry": self.task.carry,
            "optimizers": [optimizer.state_dict() for optimizer in self.optimizers],
            "scaler": self.scaler.state_dict(),
            "random": {"cpu": torch.get_rng_state()},
        }
        if self.device.type != "cpu":
            dice = torch.get_device_module(self.device).get_rng_state(self.device)
            state["random"][self.device.type] = dice
        checkpoint.save(self.run.checkpoint, state, self.identity)

    def _resume(self) -> _Tally:
        state = self.run.checkpoint and checkpoint.load(self.run.checkpoint, self.identity)
        if not state:
            return _Tally()
        self.task.network.load_state_dict(state["network"])
        self.best = state["best"]
        self.task.carry.update({k: v.to(self.device) for k, v in state["carry"].items()})
        for optimizer, saved in zip(self.optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])
        dice = state["random"]
        torch.set_rng_state(dice["cpu"])
        if self.device.type != "cpu" and self.device.type in dice:
            torch.get_device_module(self.device).set_rng_state(dice[self.device.type], self.device)
        return _Tally(**state["tally"])
