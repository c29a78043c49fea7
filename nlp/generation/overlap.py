"""The copy check: what a text shares with a corpus, by a suffix automaton in one pass."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from nlp.generation.settings import MAX_LENGTH
from nlp.tokenizer import code_points, widths
from rnnkit.errors import InputError
from rnnkit.messages import Message
from rnnkit.nn.cpu_kernels import kernel

COPIED_WIDTH = 40  # letters, or ten Chinese characters


@dataclass(frozen=True)
class Copies:
    share: float  # of the text's characters that lie in a copied span
    longest: str  # the longest stretch that is also in the corpus, however short
    spans: list[tuple[int, int]]  # start and end of each copied span

    def __str__(self) -> str:
        shown = self.longest if len(self.longest) <= 80 else f"{self.longest[:79]}…"
        return Message(
            "{share:.1%} of the sample is copied. The longest stretch that is also in the training "
            "text has {length:,} characters: {text!r}",
            share=self.share,
            length=len(self.longest),
            text=shown,
        )


def find_copies(text: str, corpus: str, items: bool = False) -> Copies:
    """With `items`, a whole line of the corpus counts as copied however short it is."""
    if len(text) > MAX_LENGTH:
        raise InputError(
            "The copy check reads samples of up to {max_length:,} characters.",
            max_length=MAX_LENGTH,
        )
    if not text:
        return Copies(0.0, "", [])
    ends = np.arange(1, len(text) + 1)
    # Prose that is wrapped at another place is still the same prose.
    starts = ends - shared_lengths(text.replace("\n", " "), corpus.replace("\n", " "))
    total_width = np.append(0, widths(text).cumsum())
    long = total_width[ends] - total_width[starts] >= COPIED_WIDTH
    depth_change = np.zeros(len(text) + 1, np.int64)
    np.add.at(depth_change, starts[long], 1)
    np.add.at(depth_change, ends[long], -1)
    copied = depth_change.cumsum()[:-1] > 0
    if items:
        lines, start = text.split("\n"), 0
        known = set(lines).intersection(map(str.strip, corpus.split("\n"))) - {""}
        for line in lines:
            copied[start : start + len(line) + 1] |= line in known
            start += len(line) + 1
    bounds = np.flatnonzero(np.diff(copied, prepend=False, append=False)).tolist()
    best = int(np.argmax(ends - starts))
    spans = list(zip(bounds[::2], bounds[1::2], strict=True))
    return Copies(float(copied.mean()), text[starts[best] : best + 1], spans)


def shared_lengths(text: str, corpus: str) -> np.ndarray:
    """For each character of `text`, the longest stretch that ends there and is in `corpus`."""
    transitions, links, lengths, prefixes = _suffix_automaton(text)
    edges = [sorted(transition.items()) for transition in transitions]
    offsets = np.cumsum([0, *map(len, edges)])
    labels, targets = np.array(list(chain.from_iterable(edges)), np.int32).T.copy()
    best = _walk(code_points(corpus), offsets, labels, targets, np.array(links), np.array(lengths))
    return best[prefixes]


def _suffix_automaton(text: str) -> tuple[list[dict[int, int]], list[int], list[int], list[int]]:
    """Each state's transitions, suffix link and longest length, and the state of each prefix."""
    transitions: list[dict[int, int]] = [{}]
    links, lengths, prefixes = [-1], [0], [0]

    def add_state(transition: dict[int, int], link: int, length: int) -> int:
        transitions.append(transition)
        links.append(link)
        lengths.append(length)
        return len(transitions) - 1

    for length, code in enumerate(map(ord, text), 1):
        state, new = prefixes[-1], add_state({}, 0, length)
        prefixes.append(new)
        while state >= 0 and code not in transitions[state]:
            transitions[state][code], state = new, links[state]
        if state < 0:
            continue
        links[new] = old = transitions[state][code]
        if lengths[old] > lengths[state] + 1:
            clone = add_state(dict(transitions[old]), links[old], lengths[state] + 1)
            links[new] = links[old] = clone
            while state >= 0 and transitions[state].get(code) == old:
                transitions[state][code], state = clone, links[state]
    return transitions, links, lengths, prefixes[1:]


@kernel
def _walk(codes: Any, offsets: Any, labels: Any, targets: Any, links: Any, lengths: Any) -> Any:
    """For each state, the longest of its suffixes that occurs in `codes`."""
    best, state, matched = np.zeros(len(links), np.int64), 0, 0
    for code in codes:
        while True:
            low, high = offsets[state], offsets[state + 1]
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if labels[middle] < code else (low, middle)
            if low < offsets[state + 1] and labels[low] == code:
                state, matched = targets[low], matched + 1
                break
            if not state:
                break
            state = links[state]
            matched = lengths[state]
        best[state] = max(best[state], matched)
    order = np.argsort(lengths)[1:]
    for state in order[::-1]:
        if best[state]:
            best[links[state]] = lengths[links[state]]
    for state in order:
        best[state] = best[state] or best[links[state]]
    return best
