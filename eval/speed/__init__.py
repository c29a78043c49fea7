"""Time rnnkit beside its peers, in one run. Peers come with the `peers` extra."""

from __future__ import annotations

from eval.results import Context, Result
from eval.speed.generation import generation_speed
from eval.speed.matching import matching_speed


def races(context: Context) -> list[Result]:
    return [*matching_speed(context), *generation_speed()]
