"""How large an input may be, and the check that refuses a larger one before it is read."""

from __future__ import annotations

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import IO

import numpy as np

from rnnkit.errors import InputError
from rnnkit.messages import Message
from rnnkit.options import Options, check, option


@dataclass(frozen=True)
class Limits(Options):
    size: int = option(4_000_000_000, low=1)  # bytes, once unpacked
    line: int = option(10_000_000, low=1)  # bytes in one line of a table
    rows: int = option(100_000_000, low=0)
    columns: int = option(200_000, low=0)
    cells: int = option(100_000_000, low=0)  # held at once: a table, its series, or a forecast

    def check(self, name: object, kind: str, amount: int) -> None:
        if amount <= (limit := getattr(self, kind)):
            return
        facts = {"name": name, "limit": limit / 1e6 if kind in ("size", "line") else limit}
        if kind == "size":
            raise InputError("{name} is past the limit of {limit:,g} MB, once unpacked.", **facts)
        if kind == "line":
            raise InputError("{name} has a line past the limit of {limit:,g} MB.", **facts)
        raise InputError(
            "{name} is past the limit of {limit:,} {things}. Split it.",
            **facts,
            things=_COUNTED[kind],
        )


_COUNTED = {"rows": Message("rows"), "columns": Message("columns"), "cells": Message("cells")}
_CURRENT = ContextVar("limits", default=Limits())  # noqa: B039 (it is frozen)
current = _CURRENT.get


@contextmanager
def limited(limits: Limits) -> Iterator[None]:
    """Hold this thread's reading to other limits."""
    before = _CURRENT.set(check("limits", limits, Limits))
    try:
        yield
    finally:
        _CURRENT.reset(before)


def check_archive(name: object, archive: zipfile.ZipFile) -> None:
    """The sizes that it declares can be trusted: `zipfile` reads no further."""
    current().check(name, "size", sum(member.file_size for member in archive.infolist()))


def count_lines(name: object, file: IO[bytes], any_length: bool = False) -> int:
    """Pass over `file` a piece at a time, and stop as soon as it is past a limit."""
    limits, size, line_start, feeds, returns = current(), 0, 0, 0, 0
    for piece in iter(partial(file.read, min(1 << 20, limits.line)), b""):
        codes = np.frombuffer(piece, np.uint8)
        feeds += int(np.count_nonzero(codes == 10))
        returns += int(np.count_nonzero(codes == 13))
        if (end := max(piece.rfind(b"\n"), piece.rfind(b"\r"))) >= 0:
            line_start = size + end + 1
        size += len(piece)
        limits.check(name, "size", size)
        if not any_length:
            limits.check(name, "line", size - line_start)
            limits.check(name, "rows", max(feeds, returns))
    return max(feeds, returns) + 1
