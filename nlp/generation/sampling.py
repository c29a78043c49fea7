"""Write several continuations side by side, under a constraint and up to a stop string."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from nlp.generation.alphabet import from_line_start, spell, widths
from nlp.generation.drawing import LOOK_BACK, draw
from nlp.generation.engine import Engine
from nlp.generation.settings import Constraint, Sampling
from nlp.vocabulary import UNKNOWN, Vocabulary
from rnnkit.errors import InputError

_BARRED = np.float32(-1e30)


class Sampler:
    def __init__(self, engine: Engine, vocabulary: Vocabulary) -> None:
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
            ids = spell(choices, self.vocabulary) if forced else self.vocabulary.spell(choices)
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
