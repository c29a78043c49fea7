"""Time rnnkit beside its peers, in one run. Peers come with the `peers` extra."""

from __future__ import annotations

from eval.results import Context, Result


def speed_peers(context: Context) -> list[Result]:
    # These import torch, which a process that measures a command's memory must be without.
    from eval.speed import generation, matching

    return [*matching.races(context), *map(generation.race_peers, ("wells", "tang"))]
