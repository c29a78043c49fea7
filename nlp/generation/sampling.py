"""Write several continuations side by side, under a constraint and up to a stop string."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from nlp.generation.copy_mechanism import WINDOW
from nlp.generation.cpu_engine import CpuEngine
from nlp.generation.settings import Constraint, Sampling
from nlp.tokenizer import UNKNOWN, Vocabulary, from_line_start, nearest_character_ids, widths
from rnnkit.errors import InputError
from rnnkit.nn.cpu_kernels import kernel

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


_BARRED = np.float32(-1e30)


class Sampler:
    def __init__(self, engine: CpuEngine, vocabulary: Vocabulary) -> None:
        self.engine, self.vocabulary = engine, vocabulary
        self.characters = ["\0", *vocabulary.entries]
        width = widths("".join(self.characters))
        in_word = (width == 1) & [c.isalnum() or c == "'" for c in self.characters]
        self.traits = np.stack([width, in_word]).astype(np.int32)

    def opening(self, prompt: str) -> np.ndarray:
        """The prompt's known characters, read from the start of a line."""
        ids = from_line_start(prompt, self.vocabulary)
        return ids[ids != UNKNOWN]

    def steps(
        self, opening: np.ndarray, sampling: Sampling, rows: int, fit: np.ndarray | None = None
    ) -> Iterator[list[str]]:
        """Each row's next character, `sampling.length` times.

        `fit` adds up each row's log probability of meeting the constraint by itself.
        """
        state, ids = self.engine.zero_state(), np.empty(rows, np.int32)
        first = self.engine.read(opening, state)
        step, logits = self.engine.stepper(ids, state)
        logits[:, : len(first)] = first
        chances = np.random.default_rng(sampling.seed).random((rows, sampling.length)).T.copy()
        history = np.empty((rows, sampling.length), np.int32)
        repeats = np.zeros((rows, LOOK_BACK), np.int32)
        settings = np.array(
            [
                sampling.temperature,
                sampling.top_k,
                sampling.top_p,
                LOOK_BACK * sampling.loop_control,
            ],
            np.float64,
        )
        rule = sampling.allowed and _Rule(sampling.allowed, self.vocabulary, rows, fit)
        characters, traits = self.characters, self.traits
        for at in range(sampling.length):
            if at:
                step()
            if rule:
                rule.bar(logits[:, : len(first)])
            draw(logits, settings, chances, traits, at, history, repeats, ids)
            new = [characters[token] for token in ids.tolist()]
            yield rule.settle(new) if rule else new

    def texts(
        self, prompt: str, sampling: Sampling, rows: int, fit: np.ndarray | None = None
    ) -> list[str]:
        """`rows` continuations, each cut before its first stop string."""
        texts, stops, going = [""] * rows, sampling.stops, set(range(rows))
        steps = self.steps(self.opening(prompt), sampling, rows, fit)
        if not stops:
            return ["".join(row) for row in zip(*steps, strict=True)] or texts
        written: list[list[str]] = [[] for _ in texts]
        reach = max(map(len, stops))
        for new in steps:
            for row in list(going):
                written[row].append(new[row])
                if "".join(written[row][-reach:]).endswith(stops):
                    going.remove(row)
            if not going:
                break
        return ["".join(until(row, stops)) for row in written]


class _Rule:
    """Holds the rows of one call to a constraint."""

    def __init__(
        self, allowed: Constraint, vocabulary: Vocabulary, rows: int, fit: np.ndarray | None
    ) -> None:
        self.allowed, self.vocabulary, self.fit = allowed, vocabulary, fit
        self.texts = [""] * rows
        self.choices: list[str | None] = []
        self.last: tuple[str, np.ndarray] | None = None

    def _ids(self, choices: str) -> np.ndarray:
        if not self.last or self.last[0] != choices:
            # One allowed character is written as it is, so it may be read through a stand-in.
            forced = len(choices) == 1
            ids = (
                nearest_character_ids(choices, self.vocabulary)
                if forced
                else self.vocabulary.character_ids(choices)
            )
            self.last = choices, ids[ids != UNKNOWN]
        return self.last[1]

    def bar(self, logits: np.ndarray) -> None:
        self.choices = [self.allowed(text) for text in self.texts]
        for row, (scores, choices) in enumerate(zip(logits, self.choices, strict=True)):
            if choices is None:
                continue
            if not len(ids := self._ids(choices)):
                if len(choices) == 1:
                    continue
                raise InputError(f"The model knows none of the characters {choices!r:.40}.")
            kept = scores[ids]
            if self.fit is not None:
                odds = np.exp(scores - scores.max())
                self.fit[row] += np.log(odds[ids].sum() / odds.sum() + 1e-30)
            scores[:] = _BARRED
            scores[ids] = kept

    def settle(self, new: list[str]) -> list[str]:
        """Write each forced character. For one that is unknown, the model reads its own guess."""
        for row, choices in enumerate(self.choices):
            if choices and len(choices) == 1:
                new[row] = choices
            self.texts[row] += new[row]
        return new


def until(characters: Iterable[str], stops: Sequence[str]) -> Iterator[str]:
    """The characters before the first stop string. One that may begin a stop is held back."""
    held = ""
    for character in characters:
        held += character
        if ends := [len(stop) for stop in stops if held.endswith(stop)]:
            yield from held[: -max(ends)]
            return
        while held and not any(stop.startswith(held) for stop in stops):
            yield held[0]
            held = held[1:]
    yield from held
