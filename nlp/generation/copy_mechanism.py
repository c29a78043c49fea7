"""The copy mechanism: propose what came next the last time that the text ended as it does now.

An LSTM cannot repeat a name that it has just met. So at each character the longest earlier match of
the text's ending is looked up. The character that followed it is the candidate, and the network
gives a copy logit for each length of match, which is added to the candidate's probability.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from rnnkit.nn.cpu_kernels import kernel

WINDOW = 2048  # characters looked back
MATCH_LENGTHS = 16  # that are told apart, from no match to 15 characters or more
MAX_ALPHABET = 32_000  # ids are 16 bits wide


def new_window(rows: int) -> np.ndarray:
    """For each row: the recent ids, twice over as a ring; each lag's match; the ring's start."""
    window = np.zeros((rows, 3 * WINDOW + 1), np.int16)
    window[:, : 2 * WINDOW] = -1
    return window


def find_matches(ids: np.ndarray, window: np.ndarray | None = None) -> np.ndarray:
    """(rows, time, 2) matches of (rows, time) `ids`, which go on from `window` if it is given."""
    out = np.empty((*ids.shape, 2), np.int16)
    update_matches(np.array(ids, np.int32), new_window(len(ids)) if window is None else window, out)
    return out


@kernel
def update_matches(ids: Any, window: Any, out: Any) -> None:
    """Read (rows, time) `ids`; write the candidate and its match's length to `out[row, time]`."""
    for row in range(len(ids)):
        ring, runs = window[row, : 2 * WINDOW], window[row, 2 * WINDOW : 3 * WINDOW]
        start = np.int64(window[row, -1])
        for t in range(ids.shape[1]):
            token, recent = np.int16(ids[row, t]), ring[start : start + WINDOW]
            best = np.int16(0)  # a match's length and lag, packed so that one `max` finds both
            for lag in range(WINDOW):  # the nearest match wins a tie
                run = min(np.int16(runs[lag] + 1), np.int16(MATCH_LENGTHS - 1))
                runs[lag] = run = run if recent[lag] == token else np.int16(0)
                best = max(best, np.int16(run * WINDOW + WINDOW - 1 - lag))
            start = (start - 1) % WINDOW
            ring[start] = ring[start + WINDOW] = token
            length = best // WINDOW
            out[row, t, 0] = ring[start + WINDOW - 1 - best % WINDOW] if length else 0
            out[row, t, 1] = length
        window[row, -1] = start


@kernel
def add_copy_logits(logits: Any, copy_logits: Any, matches: Any) -> None:
    """Add to each row's candidate the copy logit for a match of that length."""
    for row in range(len(logits)):
        token, length = matches[row]
        logits[row, token] = np.logaddexp(logits[row, token], copy_logits[row, length])
