"""Decoding: the repetition penalty, temperature, top-k and top-p, constraints and stop strings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from nlp.generation.copy_mechanism import WINDOW
from nlp.generation.cpu_engine import CpuEngine
from nlp.generation.settings import Constraint, GenerateOptions
from nlp.tokenizer import UNKNOWN, Vocabulary, from_line_start, nearest_character_ids, widths
from rnnkit.errors import InputError
from rnnkit.nn.cpu_kernels import kernel

# The repetition penalty. A repeat is measured by its width, as `widths` gives it.
_FREE_WIDTH = 6  # up to this, a repeat costs nothing
_LONG_WIDTH = 20  # from this, it counts anywhere in `WINDOW`, and its cost has no cap
_STUCK_WIDTH = 40  # past this, it is broken even inside a word
_SHORT_WINDOW = 400  # characters in which shorter repeats count
_COST = 0.3  # nats for each unit of width past `_FREE_WIDTH`, for each earlier occurrence
_MAX_COST = 4.0  # nats that short repeats cost in all, so that a name can recur

_MASKED = np.float32(-1e30)


class Sampler:
    """Draws text from an engine. It keeps nothing between calls."""

    def __init__(self, engine: CpuEngine, vocabulary: Vocabulary) -> None:
        self.engine, self.vocabulary = engine, vocabulary
        self.characters = ["\0", *vocabulary.entries]
        width = widths("".join(self.characters))
        in_word = (width == 1) & [c.isalnum() or c == "'" for c in self.characters]
        self.token_traits = np.stack([width, in_word]).astype(np.int32)

    def prompt_ids(self, prompt: str) -> np.ndarray:
        """The prompt's known characters, read from the start of a line."""
        ids = from_line_start(prompt, self.vocabulary)
        return ids[ids != UNKNOWN]

    def steps(
        self,
        prompt_ids: np.ndarray,
        options: GenerateOptions,
        rows: int,
        log_probability: np.ndarray | None = None,
    ) -> Iterator[list[str]]:
        """Each row's next character, `options.length` times.

        `log_probability` adds up each row's log probability of meeting the constraint by itself.
        """
        state, ids = self.engine.zero_state(), np.empty(rows, np.int32)
        prompt_logits = self.engine.read(prompt_ids, state)
        step, logits = self.engine.stepper(ids, state)
        logits[:, : len(prompt_logits)] = prompt_logits
        uniforms = np.random.default_rng(options.seed).random((rows, options.length)).T.copy()
        history = np.empty((rows, options.length), np.int32)
        repeats = np.zeros((rows, WINDOW), np.int32)
        look_back = WINDOW * options.loop_control
        settings = np.array(
            [options.temperature, options.top_k or 0, options.top_p, look_back], float
        )
        allowed = options.allowed
        mask = allowed and _ConstraintMask(allowed, self.vocabulary, rows, log_probability)
        characters, token_traits = self.characters, self.token_traits
        for position in range(options.length):
            if position:
                step()
            if mask:
                mask.apply(logits[:, : len(prompt_logits)])
            _sample_step(logits, settings, uniforms, token_traits, position, history, repeats, ids)
            new = [characters[token] for token in ids.tolist()]
            yield mask.commit(new) if mask else new

    def texts(
        self,
        prompt: str,
        options: GenerateOptions,
        rows: int,
        log_probability: np.ndarray | None = None,
    ) -> list[str]:
        """`rows` continuations, each cut before its first stop string."""
        stops = options.stops
        steps = self.steps(self.prompt_ids(prompt), options, rows, log_probability)
        if not stops:
            return ["".join(row) for row in zip(*steps, strict=True)] or [""] * rows
        written: list[list[str]] = [[] for _ in range(rows)]
        active, longest = set(range(rows)), max(map(len, stops))
        for new in steps:
            for row in list(active):
                written[row].append(new[row])
                if "".join(written[row][-longest:]).endswith(stops):
                    active.remove(row)
            if not active:
                break
        return ["".join(until_stop(row, stops)) for row in written]


def until_stop(characters: Iterable[str], stops: Sequence[str]) -> Iterator[str]:
    """The characters before the first stop string. One that may begin a stop is held back."""
    pending = ""
    for character in characters:
        pending += character
        if ends := [len(stop) for stop in stops if pending.endswith(stop)]:
            yield from pending[: -max(ends)]
            return
        while pending and not any(stop.startswith(pending) for stop in stops):
            yield pending[0]
            pending = pending[1:]
    yield from pending


class _ConstraintMask:
    """Constrained decoding: masks the logits of what is not allowed, for the rows of one call."""

    def __init__(
        self,
        allowed: Constraint,
        vocabulary: Vocabulary,
        rows: int,
        log_probability: np.ndarray | None,
    ) -> None:
        self.allowed, self.vocabulary, self.log_probability = allowed, vocabulary, log_probability
        self.texts = [""] * rows
        self.choices: list[str | None] = []
        self.cached: tuple[str, np.ndarray] | None = None

    def _ids(self, choices: str) -> np.ndarray:
        if not self.cached or self.cached[0] != choices:
            # One allowed character is written as it is, so it may be read as a near form.
            if len(choices) == 1:
                ids = nearest_character_ids(choices, self.vocabulary)
            else:
                ids = self.vocabulary.character_ids(choices)
            self.cached = choices, ids[ids != UNKNOWN]
        return self.cached[1]

    def apply(self, logits: np.ndarray) -> None:
        self.choices = [self.allowed(text) for text in self.texts]
        for row, (scores, choices) in enumerate(zip(logits, self.choices, strict=True)):
            if choices is None:
                continue
            if not isinstance(choices, str):
                raise InputError("{--allowed} must return a string of characters, or None.")
            if not len(ids := self._ids(choices)):
                if len(choices) == 1:
                    continue
                raise InputError(
                    "The model knows none of the characters {choices!r:.40}.", choices=choices
                )
            kept = scores[ids]
            if self.log_probability is not None:
                weights = np.exp(scores - scores.max())
                self.log_probability[row] += np.log(weights[ids].sum() / weights.sum() + 1e-30)
            scores[:] = _MASKED
            scores[ids] = kept

    def commit(self, new: list[str]) -> list[str]:
        """Write each forced character. For one that is unknown, the model reads its own guess."""
        for row, choices in enumerate(self.choices):
            if choices and len(choices) == 1:
                new[row] = choices
            self.texts[row] += new[row]
        return new


@kernel
def _sample_step(
    logits: Any, settings: Any, uniforms: Any, token_traits: Any,
    step: int, history: Any, repeats: Any, ids: Any,
) -> None:  # fmt: skip
    """Draw character number `step` of each row into `ids`, and into `history`, newest first.

    `token_traits` has each id's width, and whether it is a letter of a spaced word.
    """
    temperature, top_k, top_p, look_back = settings
    end = history.shape[1] - step
    for row in range(len(ids)):
        scores, lengths = logits[row, : token_traits.shape[1]], repeats[row]
        recent = history[row, end : end + int(look_back)]
        in_word = len(recent) > 0 and token_traits[1, recent[0]] > 0
        _penalize_repeats(scores, recent, lengths, in_word)
        token = sample_token(scores, temperature, int(top_k), top_p, uniforms[step, row])
        ids[row] = history[row, end - 1] = token
        width = token_traits[0, token]
        for i in range(len(recent)):
            lengths[i] = (lengths[i] + width) * (recent[i] == token)


@kernel
def sample_token(logits: Any, temperature: float, top_k: int, top_p: float, uniform: float) -> int:
    """The id that a `uniform` random number picks; the likeliest at temperature 0. Never id 0."""
    candidates = logits[UNKNOWN + 1 :]
    best = int(np.argmax(candidates))
    if temperature == 0:
        return best + UNKNOWN + 1
    weights = np.zeros(len(candidates))
    top = candidates[best]
    for i in range(len(candidates)):
        gap = (candidates[i] - top) / temperature
        if gap > -18:
            weights[i] = np.exp(np.float32(gap))
    if top_k or top_p < 1:
        nonzero = np.flatnonzero(weights)
        order = nonzero[np.argsort(-weights[nonzero])]
        cumulative = np.cumsum(weights[order[: top_k or len(order)]])
        weights[order[np.searchsorted(cumulative, top_p * cumulative[-1]) + 1 :]] = 0
    remaining = uniform * weights.sum()
    for i in range(len(weights)):
        remaining -= weights[i]
        if remaining < 0:
            return i + UNKNOWN + 1
    return best + UNKNOWN + 1


@kernel
def _penalize_repeats(logits: Any, recent: Any, repeats: Any, in_word: bool) -> None:
    """The repetition penalty (loop control), on each character that would lengthen a repeat.

    `recent` is the text, newest first, and `repeats[i]` is how far back from here it agrees with
    the text before `recent[i]`. To spare the spelling, only a very long repeat breaks a word.
    """
    free_width = _STUCK_WIDTH if in_word else _FREE_WIDTH
    if _longest(repeats) <= free_width:
        return
    penalties = np.zeros(len(logits), np.float32)
    for i in range(len(recent)):
        if repeats[i] > free_width and (i < _SHORT_WINDOW or repeats[i] >= _LONG_WIDTH):
            cost = _COST * (repeats[i] - _FREE_WIDTH)
            if repeats[i] < _LONG_WIDTH:
                cost = min(cost, _MAX_COST - penalties[recent[i]])
                penalties[recent[i]] += cost
            logits[recent[i]] -= cost


@kernel
def _longest(repeats: Any) -> int:
    """Unlike `max`, this loop vectorises."""
    longest = np.int32(0)
    for i in range(len(repeats)):
        longest = max(longest, repeats[i])
    return int(longest)
