"""The echo: what came next the last time that the text ended as it does now.

An LSTM cannot repeat a name that it has just met. So at each character the longest earlier match
is looked up, and the network, told its length, decides how much to bet on the same character again.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from rnnkit.nn.cpu_kernels import kernel

WINDOW = 2048  # characters looked back
LENGTHS = 16  # of a match that are told apart, from none to 15 or more
MAX_ALPHABET = 32_000  # ids are 16 bits wide


def new_memory(rows: int) -> np.ndarray:
    """For each row: the recent ids, twice over as a ring; each lag's match; the ring's start."""
    memory = np.zeros((rows, 3 * WINDOW + 1), np.int16)
    memory[:, : 2 * WINDOW] = -1
    return memory


@kernel
def listen(ids: Any, memory: Any, out: Any) -> None:
    """Read (rows, time) `ids`; write the echoed id and the match's length to `out[row, time]`."""
    for row in range(len(ids)):
        ring, runs = memory[row, : 2 * WINDOW], memory[row, 2 * WINDOW : 3 * WINDOW]
        start = np.int64(memory[row, -1])
        for t in range(ids.shape[1]):
            token, recent, best = np.int16(ids[row, t]), ring[start : start + WINDOW], np.int16(0)
            for lag in range(WINDOW):  # the nearest match wins a tie
                run = min(np.int16(runs[lag] + 1), np.int16(LENGTHS - 1))
                runs[lag] = run = run if recent[lag] == token else np.int16(0)
                best = max(best, np.int16(run * WINDOW + WINDOW - 1 - lag))
            start = (start - 1) % WINDOW
            ring[start] = ring[start + WINDOW] = token
            length = best // WINDOW
            out[row, t, 0] = ring[start + WINDOW - 1 - best % WINDOW] if length else 0
            out[row, t, 1] = length
        memory[row, -1] = start


def echoes_of(ids: np.ndarray, memory: np.ndarray | None = None) -> np.ndarray:
    """(rows, time, 2) echoes of (rows, time) `ids`, which go on from `memory` if it is given."""
    out = np.empty((*ids.shape, 2), np.int16)
    listen(np.array(ids, np.int32), new_memory(len(ids)) if memory is None else memory, out)
    return out


@kernel
def add_bets(logits: Any, bets: Any, echoes: Any) -> None:
    """Add to the odds of each row's echoed character the bet for a match of that length."""
    for row in range(len(logits)):
        token, length = echoes[row]
        logits[row, token] = np.logaddexp(logits[row, token], bets[row, length])
