"""Turn logits into the next character: loop control, temperature, top-k and top-p."""

from __future__ import annotations

from typing import Any

import numpy as np

from nlp.generation.echo import WINDOW
from nlp.vocabulary import UNKNOWN
from rnnkit.engine import kernel

LOOK_BACK, _NEARBY = WINDOW, 400  # characters in which long repeats count, and short ones
_FREE, _LONG, _STUCK = 6, 20, 40  # widths of a repeat
_COST = 0.3  # nats for each unit of width past `_FREE`, for each earlier occurrence
_MOST = 4.0  # nats that repeats short of `_LONG` cost in all, so that a name can be said again


@kernel
def _longest(repeats: Any) -> int:
    """Unlike `max`, this loop vectorises."""
    longest = np.int32(0)
    for i in range(len(repeats)):
        longest = max(longest, repeats[i])
    return int(longest)


@kernel
def _discourage(logits: Any, recent: Any, repeats: Any, in_word: bool) -> None:
    """Charge each character that would lengthen a repeat.

    `recent` is the text, newest first, and `repeats[i]` is how far back from here it agrees with
    the text before `recent[i]`. To spare the spelling, a word is broken only if it is `_STUCK`.
    """
    least = _STUCK if in_word else _FREE
    if _longest(repeats) <= least:
        return
    charged = np.zeros(len(logits), np.float32)
    for i in range(len(recent)):
        if repeats[i] > least and (i < _NEARBY or repeats[i] >= _LONG):
            cost = _COST * (repeats[i] - _FREE)
            if repeats[i] < _LONG:
                cost = min(cost, _MOST - charged[recent[i]])
                charged[recent[i]] += cost
            logits[recent[i]] -= cost


@kernel
def pick(logits: Any, temperature: float, top_k: int, top_p: float, chance: float) -> int:
    """The id that a uniform `chance` picks; the likeliest at temperature 0. Never the unknown."""
    known = logits[UNKNOWN + 1 :]
    best = int(np.argmax(known))
    if temperature == 0:
        return best + UNKNOWN + 1
    odds = np.zeros(len(known))
    top = known[best]
    for i in range(len(known)):
        gap = (known[i] - top) / temperature
        if gap > -18:
            odds[i] = np.exp(np.float32(gap))
    if top_k or top_p < 1:
        live = np.flatnonzero(odds)
        order = live[np.argsort(-odds[live])]
        reached = np.cumsum(odds[order[: top_k or len(order)]])
        odds[order[np.searchsorted(reached, top_p * reached[-1]) + 1 :]] = 0
    left = chance * odds.sum()
    for i in range(len(odds)):
        left -= odds[i]
        if left < 0:
            return i + UNKNOWN + 1
    return best + UNKNOWN + 1


@kernel
def draw(
    logits: Any, settings: Any, chances: Any, traits: Any,
    step: int, history: Any, repeats: Any, ids: Any,
) -> None:  # fmt: skip
    """Draw character number `step` of each row into `ids`, and into `history`, newest first.

    `traits` has each id's width, and whether it is a letter of a spaced word.
    """
    temperature, top_k, top_p, look_back = settings
    end = history.shape[1] - step
    for row in range(len(ids)):
        scores, lengths = logits[row, : traits.shape[1]], repeats[row]
        recent = history[row, end : end + int(look_back)]
        _discourage(scores, recent, lengths, len(recent) > 0 and traits[1, recent[0]] > 0)
        token = pick(scores, temperature, int(top_k), top_p, chances[step, row])
        ids[row] = history[row, end - 1] = token
        width = traits[0, token]
        for i in range(len(recent)):
            lengths[i] = (lengths[i] + width) * (recent[i] == token)
