"""Hold data back so that the rest does not give their answers away."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from nlp.matching.faq import Grouped
from nlp.matching.pairs import Pairs
from rnnkit.errors import InputError

MIN_PAIRS = 20
_MOST_HELD_BACK = 10_000


def _links(pairs: Pairs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair's two texts by number, in order; the distinct texts; the group that links each."""
    texts, distinct = pd.factorize(np.array(pairs.a + pairs.b, object))
    ends = np.sort(texts.reshape(2, -1), axis=0)
    links = coo_array((np.ones(len(pairs)), tuple(ends)), (len(distinct),) * 2)
    return ends, distinct, connected_components(links, directed=False)[1]


def linked_groups(pairs: Pairs) -> Grouped:
    """The groups of texts that matching pairs join together."""
    _, distinct, linked = _links(pairs)
    return Grouped(distinct.tolist(), linked)


def hold_back_members(data: Grouped, askable: int, seed: int) -> tuple[Grouped, Grouped]:
    """The rest, and a seventh of the first `askable` texts. Every group keeps a member in the rest.

    A text that occurs twice is not held back, as finding its own copy would prove nothing.
    """
    order = np.random.default_rng(seed).permutation(len(data))
    order = order[np.argsort(order < askable, kind="stable")]
    spare = pd.Series(data.groups[order]).duplicated().to_numpy()
    unique = ~pd.Series(data.texts).duplicated(keep=False).to_numpy()
    held = order[spare & unique[order] & (order < askable)][: int(np.clip(askable // 7, 4, 1500))]
    if len(held) < 2 or len(np.unique(data.groups)) < 2:
        raise InputError(
            "There is too little to learn from. Training needs two entries or more, and a few that "
            "have a second question or an answer. A plain list can be searched with no training."
        )
    return data.take(np.setdiff1d(order, held)), data.take(held)


def hold_back(pairs: Pairs, seed: int, share: float = 0.1) -> tuple[Pairs, Pairs]:
    """The rest, and about `share` of the pairs. Both have matches and non-matches.

    Where it can be done, no text is on both sides. Where shared texts tie most of the file
    together, it is still sure that (A, B) and (B, A) stay on one side.
    """
    if len(pairs) < MIN_PAIRS:
        raise InputError(
            f"There are {len(pairs)} usable pairs. Training needs {MIN_PAIRS} or more."
        )
    (low, high), distinct, linked = _links(pairs)
    by_text, by_pair = linked[low], low * len(distinct) + high
    wanted = min(max(share * len(pairs), 6), _MOST_HELD_BACK)
    for groups in (by_text, by_pair):
        held = _choose(groups, pairs.same, wanted, np.random.default_rng(seed))
        both_kinds = all(
            0 < side.sum() < len(side) for side in (pairs.same[held], pairs.same[~held])
        )
        alike = both_kinds and abs(pairs.same[held].mean() - pairs.same.mean()) < 0.1 + 1 / wanted
        if both_kinds and (groups is by_pair or (alike and held.sum() > wanted / 2)):
            return pairs.take(np.flatnonzero(~held)), pairs.take(np.flatnonzero(held))
    raise InputError(
        f"Of {len(pairs)} pairs, {pairs.same.sum()} match. Training needs a few different pairs "
        "of each kind, to learn from some and to check on others."
    )


def _choose(
    groups: np.ndarray, same: np.ndarray, wanted: float, dice: np.random.Generator
) -> np.ndarray:
    """Rows of whole groups, drawn apart from those that hold a match and those that do not."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    has_match = np.bincount(group, same) > 0
    chosen = np.zeros(len(sizes), bool)
    for kind in (has_match, ~has_match):
        quota = wanted * sizes[kind].sum() / len(groups)
        order = dice.permutation(np.flatnonzero(kind & (sizes <= wanted)))
        chosen[order[np.cumsum(sizes[order]) - sizes[order] < quota]] = True
    return chosen[group]
