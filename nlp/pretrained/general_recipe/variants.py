"""Near copies of sentences, whose edits may or may not matter. Only a teacher can grade them.

Real logs are full of such pairs, and open text has few.
"""

from __future__ import annotations

import random
from itertools import chain

from nlp.pretrained.general_recipe.edits import Words, join, split
from nlp.pretrained.general_recipe.sources import Family
from nlp.tokenizer import has_hanzi

_MAX_WORDS = 14
_SHARE = {True: 0.42, False: 0.25}  # of the Chinese sentences, and of the English


def make_variants(families: list[Family]) -> list[tuple[str, str, str]]:
    """A sentence, and two variants that borrow words from its own family or from another."""
    rng, rows = random.Random(0), []
    sentences = [list(map(split, chain(*family))) for family in families]
    for family, own in zip(families, sentences, strict=True):
        for text, words in zip(chain(*family), own, strict=True):
            if not 2 < len(words) <= _MAX_WORDS or rng.random() > _SHARE[has_hanzi(text)]:
                continue
            donors = (
                rng.choice(own if rng.random() < 0.8 else rng.choice(sentences)) for _ in range(8)
            )
            edited = (
                join(_edit(words, d, rng))
                for d in donors
                if has_hanzi("".join(d)) == has_hanzi(text)
            )
            new = [
                variant for variant in dict.fromkeys(edited) if variant not in ("", *chain(*family))
            ]
            if len(new) > 1:
                rows.append((text, new[0], new[1]))
    return rows


def _edit(words: Words, donor: Words, rng: random.Random) -> Words:
    i, j = rng.randrange(len(words)), rng.randrange(len(donor))
    shared = [(k, donor.index(word)) for k, word in enumerate(words) if word in donor]
    if shared and rng.random() < 0.7:  # at a word that both have, the result is mostly grammatical
        i, j = rng.choice(shared)
    side, size = rng.choice([-1, 1]), rng.choice([1, 1, 2])
    beside = donor[j + 1 : j + 1 + size] if side > 0 else donor[max(0, j - size) : j]
    at = i + (side > 0)
    edits = {
        "drop": (3, [*words[:i], *words[i + size :]]),
        "shorten": (
            0.5,
            [*words[:i], words[i][1:] if side > 0 else words[i][:-1], *words[i + 1 :]],
        ),
        "insert": (4, [*words[:at], *beside, *words[at:]]),
        "replace": (3, [*words[: max(0, at - (side < 0))], *beside, *words[at + (side > 0) :]]),
        "splice": (3, words[:i] + donor[j:] if side > 0 else donor[:j] + words[i:]),
        "rotate": (1, words[i:] + words[:i]),
    }
    weights, results = zip(*edits.values(), strict=True)
    return rng.choices(results, weights)[0]
