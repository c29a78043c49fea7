"""Collect what the library says on the way: how a file was read, and what was left out."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_NOTES: ContextVar[list[str] | None] = ContextVar("notes", default=None)


class _Collector(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notes, message = _NOTES.get(), record.getMessage()
        if notes is not None and message not in notes:
            notes.append(message)


_COLLECTOR = _Collector()


@contextmanager
def collected() -> Iterator[list[str]]:
    """The notes that this thread makes meanwhile, each once, and none of another thread's."""
    log = logging.getLogger("rnnkit")
    log.setLevel(logging.INFO)
    log.addHandler(_COLLECTOR)
    notes: list[str] = []
    before = _NOTES.set(notes)
    try:
        yield notes
    finally:
        _NOTES.reset(before)
