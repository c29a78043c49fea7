"""Hold data out so that the rest does not give its answers away.

A split decides a run's vocabulary, which its checkpoint does not hold. So a change to what these
functions draw would leave saved checkpoints with weights that nothing can read.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from nlp.matching.data import Pairs, TextGroups
from rnnkit.errors import InputError

_MIN_PAIRS, _MAX_HELD_OUT = 20, 10_000


def connected_groups(pairs: Pairs) -> TextGroups:
    """The groups of texts that matching pairs join together."""
    _, texts, component = _graph(pairs)
    return TextGroups(texts.tolist(), component)


def hold_out_questions(
    data: TextGroups, eligible: np.ndarray, count: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that stay, and up to `count` of the `eligible`. Every group keeps a member.

    A text that occurs twice stays, as finding its own copy would prove nothing.
    """
    order = np.random.default_rng(seed).permutation(len(data))
    order = order[np.argsort(eligible[order], kind="stable")]
    spare = pd.Series(data.groups[order]).duplicated().to_numpy()
    unique = ~pd.Series(data.texts).duplicated(keep=False).to_numpy()
    held_out = order[spare & (unique & eligible)[order]][:count]
    return np.setdiff1d(order, held_out), held_out


def hold_out_pairs(pairs: Pairs, seed: int, fraction: float = 0.1) -> tuple[Pairs, Pairs]:
    """A stratified group split: the rest, and about `fraction` of the pairs.

    Where it can be done, no text is on both sides. Where shared texts tie most of the file
    together, it is still sure that (A, B) and (B, A) stay on one side.
    """
    if len(pairs) < _MIN_PAIRS:
        raise InputError(
            "There are {count} usable pairs. Training needs {least} or more.",
            count=len(pairs),
            least=_MIN_PAIRS,
        )
    by_text, by_pair = _groupings(pairs)
    size, same = min(max(fraction * len(pairs), 6), _MAX_HELD_OUT), pairs.same
    for groups in (by_text, by_pair):
        held_out = _draw_groups(groups, same, size, np.random.default_rng(seed))
        both_labels = all(0 < side.sum() < len(side) for side in (same[held_out], same[~held_out]))
        balanced = both_labels and abs(same[held_out].mean() - same.mean()) < 0.1 + 1 / size
        if both_labels and (groups is by_pair or (balanced and held_out.sum() > size / 2)):
            return pairs.take(np.flatnonzero(~held_out)), pairs.take(np.flatnonzero(held_out))
    raise InputError(
        "Of {count} pairs, {matches} match. Training needs a few different pairs of each kind, to "
        "learn from some and to check on others.",
        count=len(pairs),
        matches=same.sum(),
    )


def folds(pairs: Pairs, count: int, seed: int) -> list[np.ndarray]:
    """Masks that divide the pairs for cross-validation, by the groups of `hold_out_pairs`."""
    by_text, by_pair = _groupings(pairs)
    groups = by_text if np.bincount(by_text).max() <= len(pairs) / count else by_pair
    numbers = np.unique(groups, return_inverse=True)[1]
    order = np.random.default_rng(seed).permutation(numbers.max() + 1)
    order = order[np.argsort(np.bincount(numbers, pairs.same)[order], kind="stable")]
    fold = np.argsort(order)[numbers] % count  # dealt in turn, which stratifies them
    return [fold == number for number in np.unique(fold)]


def _groupings(pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's group: the pairs that shared texts tie it to, or else its own copies."""
    (low, high), texts, component = _graph(pairs)
    return component[low], low * len(texts) + high


def _graph(pairs: Pairs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """With texts as nodes and pairs as edges: the edges, the texts, and each text's component."""
    nodes, texts = pd.factorize(np.array(pairs.a + pairs.b, object))
    edges = np.sort(nodes.reshape(2, -1), axis=0)
    adjacency = coo_array((np.ones(len(pairs)), tuple(edges)), (len(texts),) * 2)
    return edges, texts, connected_components(adjacency, directed=False)[1]


def _draw_groups(
    groups: np.ndarray, same: np.ndarray, size: float, rng: np.random.Generator
) -> np.ndarray:
    """A mask of about `size` rows in whole groups, stratified by whether a group holds a match."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    has_match = np.bincount(group, same) > 0
    chosen = np.zeros(len(sizes), bool)
    for stratum in (has_match, ~has_match):
        quota = size * sizes[stratum].sum() / len(groups)
        order = rng.permutation(np.flatnonzero(stratum & (sizes <= size)))
        chosen[order[np.cumsum(sizes[order]) - sizes[order] < quota]] = True
    return chosen[group]
