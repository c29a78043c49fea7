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

from demo.caps import Caps
from rnnkit import InputError, Progress, collect_notes, cpu_threads
from rnnkit.limits import limited

_AT_ONCE, _WAITING = 2, 8
_NICENESS = 4  # requests come first, but a busy page does not stop a training run
_FAILED = "The work failed, or needed more memory than this page allows."


@dataclass(frozen=True)
class Done:
    value: Any
    notes: list[str]


class Jobs:
    def __init__(self, caps: Caps) -> None:
        self.caps = caps
        self._context: Any = multiprocessing.get_context(
            "forkserver" if sys.platform == "linux" else "spawn"
        )
        self._places = threading.Semaphore(_AT_ONCE + _WAITING)
        self._turns, self._training = threading.Semaphore(_AT_ONCE), threading.Lock()

    def warm_up(self) -> None:
        """Where it can be, each job is forked from a process that has imported everything."""
        if sys.platform == "linux":
            from multiprocessing import forkserver

            forkserver.set_forkserver_preload(["demo.preload"])
            try:
                forkserver.ensure_running()
            except OSError:  # its socket's path is too long where TMPDIR is deep
                self._context = multiprocessing.get_context("spawn")

    def call(self, work: Callable[..., Any], *arguments: Any) -> Done:
        with _held(self._places, "The page is busy. Try again in a minute."), self._turns:
            *_, done = self._run(work, arguments, self.caps.job_seconds, None)
        assert isinstance(done, Done)
        return done

    def train(
        self, work: Callable[..., Any], *arguments: Any, seconds: float, stop: threading.Event
    ) -> Iterator[Progress | Done]:
        """`work` is also given a progress callback, which ends the run once `stop` is set."""
        with _held(self._training, "Another model is being trained. Try again in a minute."):
            yield from self._run(work, arguments, seconds + self.caps.job_seconds, stop)

    def _run(
        self,
        work: Callable[..., Any],
        arguments: tuple,
        seconds: float,
        stop: threading.Event | None,
    ) -> Iterator[Progress | Done]:
        ours, theirs = self._context.Pipe()
        given = theirs, self.caps, work, arguments, stop is not None
        process = self._context.Process(target=_main, args=given, daemon=True)
        process.start()
        theirs.close()
        # A timer, because nothing here runs while a visitor who has left is not asking for more.
        timer = threading.Timer(seconds, process.kill)
        timer.daemon, deadline = True, time.monotonic() + seconds
        timer.start()
        try:
            while True:
                message = ours.recv()
                while isinstance(message, Progress) and not message.sample and ours.poll():
                    message = ours.recv()  # a slow reader skips to the newest
                if isinstance(message, InputError):
                    raise message
                if isinstance(message, Done):
                    break
                if stop and stop.is_set():
                    stop.clear()
                    ours.send("stop")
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
            ours.close()
        yield message


@contextmanager
def _held(lock: Any, refusal: str) -> Iterator[None]:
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
        with limited(caps.limits), collect_notes() as notes:
            pipe.send(Done(work(*arguments, *[progress] * training), notes))
    except InputError as error:
        pipe.send(error)
    except Exception:
        traceback.print_exc()
        pipe.send(InputError(_FAILED))
    pipe.poll(caps.job_seconds)  # a request to stop may still come, and must find the pipe open
