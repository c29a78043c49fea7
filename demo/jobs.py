"""Work on a visitor's file runs in a process of its own, with a cap on its time and memory.

So a bad file cannot take the page down, and training does not hold up matching.
"""

from __future__ import annotations

import multiprocessing
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

from demo.guard import Caps
from rnnkit import InputError, Message, Progress, collect_notes, cpu_threads
from rnnkit.limits import limited

_AT_ONCE, _WAITING = 2, 8
_NICENESS = 4  # requests come first, but a busy page does not stop a training run
_FAILED = Message("The work failed, or needed more memory than this page allows.")
_BUSY = Message("The page is busy. Try again in a minute.")
_TRAINING = Message("Another model is being trained. Try again in a minute.")


@dataclass(frozen=True)
class JobResult:
    value: Any
    notes: list[str]  # what the library logged, such as how it read a file


class Jobs:
    def __init__(self, caps: Caps) -> None:
        self.caps = caps
        self._context: Any = multiprocessing.get_context(
            "forkserver" if sys.platform == "linux" else "spawn"
        )
        self._context.set_forkserver_preload(["demo.preload"])  # a job may come before `warm_up`
        self._admitted = threading.Semaphore(_AT_ONCE + _WAITING)
        self._running, self._training = threading.Semaphore(_AT_ONCE), threading.Lock()

    def warm_up(self) -> None:
        """Where it can be, each job is forked from a process that has imported everything."""
        if sys.platform == "linux":
            from multiprocessing import forkserver

            try:
                forkserver.ensure_running()
            except OSError:  # its socket's path is too long where TMPDIR is deep
                self._context = multiprocessing.get_context("spawn")

    def run(self, work: Callable[..., Any], *arguments: Any) -> JobResult:
        with _acquired_or_refused(self._admitted, _BUSY), self._running:
            *_, result = self._spawn(work, arguments, self.caps.job_seconds, None)
        assert isinstance(result, JobResult)
        return result

    def train(
        self, work: Callable[..., Any], *arguments: Any, seconds: float, stop: threading.Event
    ) -> Iterator[Progress | JobResult]:
        """`work` is also given a progress callback, which ends the run once `stop` is set."""
        with _acquired_or_refused(self._training, _TRAINING):
            yield from self._spawn(work, arguments, seconds + self.caps.job_seconds, stop)

    def _spawn(
        self,
        work: Callable[..., Any],
        arguments: tuple,
        seconds: float,
        stop: threading.Event | None,
    ) -> Iterator[Progress | JobResult]:
        pipe, child_end = self._context.Pipe()
        job = child_end, self.caps, work, arguments, stop is not None
        process = self._context.Process(target=_main, args=job, daemon=True)
        process.start()
        child_end.close()
        # A timer, because nothing here runs while a visitor who has left is not asking for more.
        timer = threading.Timer(seconds, process.kill)
        timer.daemon, deadline = True, time.monotonic() + seconds
        timer.start()
        try:
            while True:
                message = pipe.recv()
                while isinstance(message, Progress) and not message.sample and pipe.poll():
                    message = pipe.recv()  # a slow reader skips to the newest
                if isinstance(message, InputError):
                    raise message
                if isinstance(message, JobResult):
                    break
                if stop and stop.is_set():
                    stop.clear()
                    pipe.send("stop")
                yield message
        except (EOFError, OSError):
            if time.monotonic() < deadline:
                raise InputError(_FAILED) from None
            raise InputError(
                "The work took over {seconds:.0f} s. Try a smaller file.", seconds=seconds
            ) from None
        finally:
            timer.cancel()
            process.kill()
            process.join()
            pipe.close()
        yield message


@contextmanager
def _acquired_or_refused(lock: Any, refusal: str) -> Iterator[None]:
    if not lock.acquire(blocking=False):
        raise InputError(refusal)
    try:
        yield
    finally:
        lock.release()


def _main(
    pipe: Connection, caps: Caps, work: Callable[..., Any], arguments: tuple, training: bool
) -> None:
    def progress(at: Progress) -> None:
        pipe.send(at)
        if pipe.poll():
            raise KeyboardInterrupt

    if sys.platform == "linux":
        import resource

        os.nice(_NICENESS)
        resource.setrlimit(resource.RLIMIT_DATA, (caps.memory_mb * 10**6,) * 2)
    os.environ["OMP_NUM_THREADS"] = str(max(1, cpu_threads() - 1))  # one core is left for requests
    cpu_threads.cache_clear()
    try:
        with limited(caps.file_limits), collect_notes() as notes:
            pipe.send(JobResult(work(*arguments, *[progress] * training), notes))
    except Exception as error:
        # Trouble with the device, such as a GPU out of memory, is for the owner to mend.
        if isinstance(error, InputError) and "{--device" not in error.message.id:
            pipe.send(error)
        else:
            traceback.print_exc()
            pipe.send(InputError(_FAILED))
    pipe.poll(caps.job_seconds)  # a request to stop may still come, and must find the pipe open
