"""Text for users that keeps its id and arguments, so that each interface can word it its own way.

An id is English text in `str.format` syntax, and is also the key of its gettext translation.
`{--encoding}` in it stands for that option, and `{--items=False}` for one of its values: Python
names the keyword, a command the flag, and the page the control.
"""

from __future__ import annotations

import functools
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

log = logging.getLogger("rnnkit")


def _keyword(name: str, value: str) -> str:
    return f"`{name}={value}`" if value else f"`{name}`"


@dataclass(frozen=True)
class Renderer:
    """How one interface words messages. Text that is not a `Message` passes through unchanged."""

    gettext: Callable[[str], str] = str
    name_option: Callable[[str, str], str] = _keyword  # given its name, and a value or ""

    def __call__(self, text: object) -> str:
        text = text if isinstance(text, str) else str(text)  # a report's `str` may be a message
        return self.format(text.id, **text.arguments) if isinstance(text, Message) else text

    def format(self, id: str, /, **arguments: Any) -> str:
        """The same as rendering `Message(id, **arguments)`."""
        return self.gettext(id).format_map(_Fields(self, arguments))


@dataclass(frozen=True)
class _Fields:
    render: Renderer
    arguments: dict[str, Any]

    def __getitem__(self, field: str) -> Any:
        if field.startswith("--"):
            name, _, value = field[2:].partition("=")
            return self.render.name_option(name, value)
        argument = self.arguments[field]
        return self.render(argument) if isinstance(argument, Message) else argument


class Message(str):
    """As a string, it is the English that Python shows. An argument may be a message too."""

    id: str
    arguments: dict[str, Any]

    def __new__(cls, id: str, /, **arguments: Any) -> Message:
        arguments = {
            name: str(value) if isinstance(value, os.PathLike | Exception) else value
            for name, value in arguments.items()
        }
        message = super().__new__(cls, Renderer().format(id, **arguments))
        message.id, message.arguments = id, arguments
        return message

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, Any]]:
        return (self.id,), self.arguments

    def __deepcopy__(self, memo: object) -> Message:
        return self  # it never changes, and pandas copies a frame's notes at every operation


def option_name(name: str) -> Message:
    """An option whose name is known only at run time."""
    placeholder = f"{{--{name}}}"
    return Message(placeholder)


def sentences(*messages: str) -> str:
    """One message after another, without those that are empty."""
    return functools.reduce(
        lambda first, second: Message("{first} {second}", first=first, second=second),
        [message for message in messages if message] or [""],
    )


def listed(*items: str) -> str:
    """With commas between."""
    return functools.reduce(
        lambda first, second: Message("{first}, {second}", first=first, second=second), items
    )


def edit_arguments(text: str, edit: Callable[[str], str]) -> str:
    """The same message with `edit` applied to each text in it, as to hide the folder of a file."""
    if not isinstance(text, Message):
        return edit(text)
    arguments = {
        name: edit_arguments(value, edit) if isinstance(value, str) else value
        for name, value in text.arguments.items()
    }
    return Message(text.id, **arguments)


_NOTES: ContextVar[list[str] | None] = ContextVar("notes", default=None)


class _Collector(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if (notes := _NOTES.get()) is not None and record.msg not in notes:
            notes.append(record.msg)


_COLLECTOR = _Collector()


@contextmanager
def collect_notes() -> Iterator[list[str]]:
    """The messages that this thread logs meanwhile, each once, and none of another thread's."""
    log.setLevel(logging.INFO)
    log.addHandler(_COLLECTOR)
    notes: list[str] = []
    before = _NOTES.set(notes)
    try:
        yield notes
    finally:
        _NOTES.reset(before)
