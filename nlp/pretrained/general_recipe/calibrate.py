"""The probabilities of `general`, fitted to model-labelled data that it was not trained on."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from nlp.matching.calibration import Calibration, fit_calibration, fit_no_answer
from nlp.matching.data import Pairs, TextGroups
from nlp.matching.matcher import Matcher
from nlp.matching.metrics import Retrieval
from nlp.matching.signals import SIMILARITIES
from nlp.matching.training import replay
from nlp.pretrained.general_recipe import sources

# Written pairs would give the head all the weight, but on real logs it is too sure of itself. So
# its bounded logit decides, and the cosine and the overlap rank the pairs on each side of that.
# These proportions were chosen on the validation pairs and on the benchmarks' dev splits.
_BLEND = {"bounded_network": 1.0, "network": 0.03, "cosine": 2.0, "overlap": 0.5}
# The head catches most changed numbers, which would leave little weight for the exact check.
_CONFLICTS = {"number": 3.0}


def calibrate(matcher: Matcher, data: Path) -> None:
    families = sources.families(sources.family_files(), held_out=True)
    pairs = _balanced_pairs(families) + sources.validation_pairs()
    pairs += sources.mined_pairs(data, held_out=True)
    signals = matcher.signals(pairs.a, pairs.b)[0]
    blend = signals @ Calibration(_BLEND).vector
    fitted = fit_calibration(blend[:, None], pairs.same)
    scale = fitted.weights[SIMILARITIES[0]]
    weights = {name: scale * weight for name, weight in _BLEND.items()} | _CONFLICTS
    matcher.calibration = replace(fitted, weights=weights).with_threshold(signals, pairs.same)

    # For search, the triples are an FAQ with one question an entry.
    text, same, _ = map(list, zip(*replay.triples(held_out=True), strict=True))
    entries = np.arange(len(text))
    retrieval = Retrieval(TextGroups(text, entries), TextGroups(same, entries))
    matcher.search_calibration = fit_no_answer(*retrieval.search(matcher.encode_normalized, 2))


def _balanced_pairs(families: list[sources.Family]) -> Pairs:
    """Two matches and two near misses from each family."""
    rng, rows = np.random.default_rng(0), []
    for family in families:
        ways = [(way, meaning) for meaning, ways in enumerate(family) for way in ways]
        pairs = [(a, b, float(i == j)) for (a, i), (b, j) in combinations(ways, 2)]
        for label in (0, 1):
            alike = [pair for pair in pairs if pair[2] == label]
            rows += [alike[i] for i in rng.permutation(len(alike))[:2]]
    return sources.as_pairs(rows)
