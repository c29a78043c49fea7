"""The models on offer. A visitor chooses among these by name, and never gives a path."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from nlp import Generator, Matcher
from nlp.generation.settings import DEFAULT_GENERATOR
from nlp.matching.settings import DEFAULT_MATCHER

Kind = TypeVar("Kind", Matcher, Generator)


@dataclass(frozen=True)
class Models:
    """The first of each kind is the page's default."""

    matchers: dict[str, Matcher]
    generators: dict[str, Generator]

    @classmethod
    def open(
        cls, matchers: Sequence[str] = (), generators: Sequence[str] = (), device: str = "auto"
    ) -> Models:
        models = cls(
            _by_name(Matcher, [*matchers, DEFAULT_MATCHER], device),
            _by_name(Generator, [*generators, DEFAULT_GENERATOR], device),
        )
        # The first call compiles the engine, and the first visitor should not wait for that.
        models.matchers[DEFAULT_MATCHER].match("你好", "您好")
        models.generators[DEFAULT_GENERATOR].generate(length=1)
        return models


def _by_name(kind: type[Kind], first: list[str], device: str) -> dict[str, Kind]:
    bundled: list[str] = kind.bundled()
    models: dict[str, Kind] = {}
    for source in dict.fromkeys([*first, *bundled]):
        name = Path(source).resolve().name if source not in bundled else source
        while source not in bundled and (name in bundled or name in models):
            name += " (yours)"
        models[name] = kind.load(source, device)
    return models
