"""The one training loop: budget, precision, validation, early stop, checkpoints and ranks."""

from __future__ import annotations

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from rnnkit import ranks
from rnnkit.device import choose_device, explain_oom, training_dtype
from rnnkit.errors import DivergedError, InputError
from rnnkit.messages import Message, log
from rnnkit.nn import checkpoint
from rnnkit.nn.optimizers import Optimizers, Schedule
from rnnkit.nn.recurrent import Recurrent
from rnnkit.settings import Cell, Ending, Outcome, Progress, Run

_REPORT_SECONDS = 0.25
_CHECKPOINT_SECONDS = 30.0


@dataclass(frozen=True)
class Task:
    """What a model gives the loop."""

    network: nn.Module  # already on the run's device
    loss: Callable[[int], Tensor]  # of a step's batch, which follows from the step number alone
    validate: Callable[[], float] | None  # higher is better; with None, the last weights are kept
    schedule: Schedule
    fingerprint: str = ""  # of the data, so that a checkpoint resumes only its own run
    carried: dict[str, Tensor] = field(default_factory=dict)  # what `loss` keeps between steps
    sample: Callable[[], str] | None = None
    unused_parameters: bool = False  # some steps leave some weights out of the loss


@contextmanager
def seeded(run: Run) -> Iterator[torch.device]:
    """Build and train a network inside this; the caller's random state is put back afterwards."""
    device = choose_device(run.device)
    accelerators = [] if device.type == "cpu" else [device]
    with explain_oom(), torch.random.fork_rng(accelerators, device_type=device.type):
        torch.manual_seed(run.seed)
        yield device


def train(task: Task, run: Run) -> Outcome:
    """Train `task.network`, and leave in it the weights that scored best on validation."""
    return _Loop(task, run).run_to_end()


@dataclass
class _State:
    """Where the loop stands. A checkpoint stores it as "tally"."""

    step: int = 0
    seconds: float = 0.0
    validations: int = 0
    stale: int = 0  # validations in a row without a gain
    score: float | None = None
    best_score: float = -math.inf
    best_step: int = 0


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Hold Ctrl-C until the step ends, so that the checkpoint is exact. A second acts at once."""
    pressed = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield pressed
        return

    def on_signal(*_: object) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, previous_handler)

    previous_handler = signal.signal(signal.SIGINT, on_signal)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, previous_handler)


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
                _Step(task),
                broadcast_buffers=False,
                find_unused_parameters=task.unused_parameters,
            )
        self.state = _State()
        self.best: dict[str, Tensor] = {}
        self.losses: list[Tensor] = []  # read only at a report, so that a GPU is not kept waiting
        self.reserved_seconds = 0.0  # kept for the last validation
        self.fingerprint = checkpoint.fingerprint(
            task.fingerprint, self.schedule, run.seed, run.steps, run.seconds, ranks.count
        )
        if len(set(ranks.all_gather(self.fingerprint))) > 1:
            raise InputError("The processes were given different data or settings.")

    def run_to_end(self) -> Outcome:
        state = self.state = self._resume()
        if self.schedule.keep_start and not state.step:
            self._validate()
        ended: Ending = "budget"
        try:
            with _deferred_interrupt() as interrupt:
                self._train(interrupt)
            if state.stale >= self.schedule.patience or state.step >= self.schedule.enough_steps:
                ended = "converged"
            self._save()
        except KeyboardInterrupt:
            ended = "interrupted"
            self._save()  # first, because an unbroken run would not validate here
            self._validate()
        except FloatingPointError:
            ended = "diverged"
            if self.best:
                note = Message(
                    "Training diverged: the loss stopped being finite at step {step}. The best "
                    "weights before that are kept. Another {--seed} may do better.",
                    step=state.step,
                )
                log.warning(note)
        if not self.best:
            raise DivergedError(
                "Training diverged before it gave a usable model. Try another {--seed}."
            )
        self.task.network.load_state_dict(self.best)
        self.task.network.eval()
        return Outcome(state.step, state.seconds, state.best_score, state.best_step, ended)

    def _train(self, interrupt: threading.Event) -> None:
        state, schedule = self.state, self.schedule
        origin = time.perf_counter() - state.seconds
        last_report = last_save = state.seconds

        def synchronize() -> bool:
            """Every rank goes by the same clock, and stops if one is asked to."""
            now = time.perf_counter() - origin
            state.seconds, self.reserved_seconds, stop = ranks.all_max(
                now, self.reserved_seconds, interrupt.is_set()
            )
            return bool(stop)

        synchronize()
        self.task.network.train()
        while state.validations < schedule.validations and state.stale < schedule.patience:
            self._step()
            stop = synchronize()
            due = int(self._fraction() * schedule.validations)
            if validating := due > state.validations:
                state.validations = due
                self._validate()
            if validating or state.seconds - last_report > _REPORT_SECONDS:
                try:
                    self._report(validating)
                except KeyboardInterrupt:
                    interrupt.set()
                stop, last_report = synchronize(), state.seconds
                if state.seconds - last_save > _CHECKPOINT_SECONDS:
                    last_save = state.seconds
                    self._save()
            if stop:
                raise KeyboardInterrupt

    def _fraction(self) -> float:
        """How much of the budget is spent."""
        by_steps = self.state.step / (self.run.steps or self.schedule.enough_steps)
        by_time = (self.state.seconds + self.reserved_seconds) / self.run.time_limit
        return min(1.0, max(by_steps, by_time))

    def _step(self) -> None:
        if ranks.count > 1:  # each rank gets its own dropout masks, and the same on resuming
            torch.manual_seed(self.run.seed + 1 + self.state.step * ranks.count + ranks.rank)
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype is not None):
            loss = self.loss(self.state.step)
        self.optimizers.step(loss, self._fraction())
        self.losses.append(loss.detach())
        self.state.step += 1

    def _validate(self) -> None:
        state, started, validate = self.state, time.perf_counter(), self.task.validate
        self.task.network.eval()
        with torch.no_grad():
            # Weights that have just diverged are not scored; the next report ends the run.
            finite = torch.stack([p.isfinite().all() for p in self.task.network.parameters()]).all()
            score = (float(validate()) if validate else 0.0) if finite else math.nan
        score = ranks.all_gather(score)[0]
        if validate:
            state.score = score
        elif finite:
            state.best_score = score  # a checkpoint may hold a real one
        self.task.network.train()
        # A tie goes to the later weights, and rounding must not decide whether it is one.
        state.stale = 0 if score >= state.best_score - 1e-12 else state.stale + 1
        if not state.stale:
            state.best_score, state.best_step = score, state.step
            self.best = {k: v.clone() for k, v in self.task.network.state_dict().items()}
        self.reserved_seconds = 1.2 * (time.perf_counter() - started)

    def _report(self, with_sample: bool) -> None:
        state, rank_loss = self.state, torch.stack(self.losses).mean().item()
        loss = sum(ranks.all_gather(rank_loss)) / ranks.count
        self.losses.clear()
        if not math.isfinite(loss):
            raise FloatingPointError
        if self.run.progress:
            sample = self.task.sample() if with_sample and self.task.sample else None
            spent = self._fraction()
            self.run.progress(Progress(state.step, state.seconds, spent, loss, state.score, sample))

    def _save(self) -> None:
        if self.run.checkpoint is None:
            return
        carried = {name: value.cpu() for name, value in self.task.carried.items()}
        saved: dict[str, Any] = {
            "tally": asdict(self.state),
            "network": self.task.network.state_dict(),
            "best": self.best,
            "carry": ranks.all_gather(carried),
            **self.optimizers.state(),
            "random": {"cpu": torch.get_rng_state()},
        }
        if self.device.type != "cpu":
            module = torch.get_device_module(self.device)
            saved["random"][self.device.type] = module.get_rng_state(self.device)
        try:
            ranks.on_first(partial(checkpoint.save, self.run.checkpoint, saved, self.fingerprint))
        except InputError as error:  # the model in memory is worth more than its checkpoint
            log.warning(Message("{why} Training goes on without it.", why=error.message))

    def _resume(self) -> _State:
        path = self.run.checkpoint
        saved = path and ranks.on_first(partial(checkpoint.load, path, self.fingerprint))
        if not saved:
            return _State()
        self.task.network.load_state_dict(saved["network"])
        self.best = saved["best"]
        for name, value in saved["carry"][ranks.rank].items():
            self.task.carried[name] = value.to(self.device)
        self.optimizers.restore(saved)
        rng = saved["random"]
        torch.set_rng_state(rng["cpu"])
        if self.device.type != "cpu" and self.device.type in rng:
            torch.get_device_module(self.device).set_rng_state(rng[self.device.type], self.device)
        return _State(**saved["tally"])
