"""Options as dataclasses that check their own values.

Each verb that has options, such as `generate` or `forecast`, has one. Its Python method, its
command, its endpoint and its controls on the page all take names, limits and defaults from it.
"""

from __future__ import annotations

import functools
import inspect
import math
import os
from collections import abc
from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from types import NoneType, UnionType
from typing import (
    Any,
    ClassVar,
    Literal,
    Self,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from rnnkit.errors import InputError
from rnnkit.messages import Message, option_name

Result = TypeVar("Result")

_WRONG = object()  # what `_convert` gives for a value of another type
_TYPE_NAMES: dict[Any, Message] = {
    bool: Message("true or false"),
    int: Message("a whole number"),
    float: Message("a number"),
    str: Message("a text"),
    os.PathLike: Message("a path"),
    abc.Iterable: Message("a table"),
    abc.Callable: Message("a function"),
}


@dataclass(frozen=True)
class Option:
    """One field of an options dataclass."""

    name: str
    hint: Any  # its type annotation
    default: Any  # MISSING where a value must be given
    label: str = ""  # of its control on the page
    help: str = ""  # without this, only Python offers the option
    low: float | None = None
    above: float | None = None  # a lower bound that is itself refused
    high: float | None = None
    finite: bool = True
    read_as: Any = None  # overrules `type`
    flags: str = ""  # of the command, where they are not the name with dashes

    @functools.cached_property
    def members(self) -> list[Any]:
        """The types that it allows, with a list's items in place of the list."""
        return [
            member
            for outer in _alternatives(self.hint)
            for member in (_alternatives(get_args(outer)[0]) if _is_list(outer) else [outer])
            if member is not NoneType
        ]

    @property
    def type(self) -> Any:
        """What one typed value is read as: bool, int, float, str, Path or a Literal."""
        return self.read_as or (Path if os.PathLike[str] in self.members else self.members[0])

    @property
    def repeatable(self) -> bool:
        return any(map(_is_list, _alternatives(self.hint)))

    def check(self, value: object) -> Any:
        """`value` in plain Python types, or an error that says what is allowed."""
        converted = _convert(value, self.hint)
        if converted is _WRONG or not self._in_range(converted):
            raise InputError(
                "{name} must be {allowed}, not {value!r:.40}.",
                name=option_name(self.name),
                allowed=self._allowed(),
                value=value if converted is _WRONG else converted,
            )
        return converted

    def _in_range(self, value: Any) -> bool:
        if isinstance(value, list | dict) and Iterable[Any] not in self.members:  # not a table
            return all(map(self._in_range, value.values() if isinstance(value, dict) else value))
        return not isinstance(value, int | float) or (
            (not self.finite or abs(value) < math.inf)
            and (self.low is None or value >= self.low)
            and (self.above is None or value > self.above)
            and (self.high is None or value <= self.high)
        )

    def _allowed(self) -> Message:
        if get_origin(self.type) is Literal:
            return Message("one of {choices}", choices=", ".join(map(str, get_args(self.type))))
        types = [get_origin(member) or member for member in self.members]
        names = [
            _TYPE_NAMES.get(kind) or Message("a {name}", name=kind.__name__)
            for kind in dict.fromkeys(types)
            if kind is not str or os.PathLike not in types
        ]
        kind = functools.reduce(lambda a, b: Message("{a} or {b}", a=a, b=b), names)
        if self.low is not None and self.high is not None:
            kind = Message("{kind} from {low} to {high:,}", kind=kind, low=self.low, high=self.high)
        elif self.low is not None:
            kind = Message("{kind} from {low} up", kind=kind, low=self.low)
        elif self.above is not None:
            kind = Message("{kind} above {low}", kind=kind, low=self.above)
            if self.high is not None:
                kind = Message("{kind} and at most {high}", kind=kind, high=self.high)
        return Message("{kind}, or a list of those", kind=kind) if self.repeatable else kind


def option(default: Any = MISSING, label: str = "", help: str = "", **details: Any) -> Any:
    """A dataclass field. `details` are the bounds and the flags of `Option`."""
    return field(default=default, metadata={"label": label, "help": help, **details})


def check(name: str, value: object, hint: Any, **bounds: Any) -> Any:
    """Check one argument, as a field of an options dataclass is checked."""
    return Option(name, hint, MISSING, **bounds).check(value)


class Options:
    """The base of a frozen dataclass whose fields are checked against their types and bounds."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __post_init__(self) -> None:
        for name, declared in self.options().items():
            if (value := getattr(self, name)) is not declared.default:
                object.__setattr__(self, name, declared.check(value))

    @classmethod
    @functools.cache
    def options(cls) -> dict[str, Option]:
        hints = get_type_hints(cls)
        return {
            field.name: Option(field.name, hints[field.name], field.default, **field.metadata)
            for field in fields(cls)
        }

    @classmethod
    def field(cls, name: str) -> Any:
        """One of this class's fields, for another class to have too."""
        original = cls.__dataclass_fields__[name]
        return option(original.default, **original.metadata)

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """From names that have not been checked, as in a request or a file."""
        check_names(values, cls.options())
        for name, declared in cls.options().items():
            if declared.default is MISSING and name not in values:
                raise InputError("{name} is missing.", name=option_name(name))
        return cls(**values)

    def keywords(self, of: type[Options] | None = None, /, **changes: Any) -> dict[str, Any]:
        """The values as keyword arguments: all of them, or those that the class `of` has."""
        return {name: getattr(self, name) for name in (of or self).options()} | changes


def takes(options: type[Options]) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Let callers pass the fields of `options` to a function, which gets them as `options`."""

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        inner, declared = inspect.signature(function), options.options()
        parameters = [*inner.parameters.values(), *inspect.signature(options).parameters.values()]
        parameters = [parameter for parameter in parameters if parameter.name != "options"]
        outer = inner.replace(parameters=sorted(parameters, key=lambda parameter: parameter.kind))
        names = [name for name in outer.parameters if name not in ("self", "cls")]

        @functools.wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Result:
            check_names(keywords, names)
            try:
                given = outer.bind(*arguments, **keywords).arguments
            except TypeError as error:
                raise InputError("{call}: {why}.", call=function.__qualname__, why=error) from None
            values = {name: given.pop(name) for name in declared if name in given}
            return function(**given, options=options(**values))

        call.__signature__ = outer  # type: ignore[attr-defined]
        return call

    return decorate


def check_names(given: Iterable[str], known: abc.Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise InputError(
                "There is no option {name!r:.40}. Use: {known}.", name=name, known=", ".join(known)
            )


def is_collection(value: object) -> bool:
    """Whether looping over `value` gives its items; a DataFrame or a dict would give its keys."""
    return (
        isinstance(value, Iterable)
        and not isinstance(value, str | bytes | Mapping)
        and getattr(value, "ndim", 1) == 1
    )


def _alternatives(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _is_list(hint: Any) -> bool:
    return get_origin(hint) in (list, abc.Sequence)


def _convert(value: Any, hint: Any) -> Any:
    """`value` as the first of the types in `hint` that it fits. NumPy's numbers become Python's."""
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        value = value.item()
    number = isinstance(value, int | float) and not isinstance(value, bool)
    for kind in _alternatives(hint):
        if kind is bool:
            if isinstance(value, int) and value in (0, 1):
                return bool(value)
        elif kind is int:
            if number and value % 1 == 0:
                return int(value)
        elif kind is float:
            if number:
                return value
        elif get_origin(kind) is Literal:
            if isinstance(value, str | int) and value in get_args(kind):
                return value
        elif _is_list(kind):
            if is_collection(value):
                items = [_convert(item, get_args(kind)[0]) for item in value]
                return _WRONG if any(item is _WRONG for item in items) else items
        elif get_origin(kind) is dict:
            if isinstance(value, dict):
                entries = {key: _convert(item, get_args(kind)[1]) for key, item in value.items()}
                return _WRONG if any(item is _WRONG for item in entries.values()) else entries
        elif isinstance(value, get_origin(kind) or kind):
            return value
    return _WRONG
