"""Interpolated, modified Kneser-Ney over characters: the baseline for a generator."""

from __future__ import annotations

import numpy as np

from nlp.generation.corpus import Corpus
from nlp.tokenizer import Vocabulary, unknown_bits
from rnnkit.stats import Bootstrap

MAX_ORDER, MAX_NGRAM_CHARACTERS = 12, 2_000_000


def ngram_surprise(
    corpus: Corpus, test: str, max_counted: int = MAX_NGRAM_CHARACTERS
) -> tuple[int, np.ndarray]:
    """The order that does best on the validation text, and its bits for each character of `test`.

    Of a long training text, `max_counted` characters are counted, in evenly spaced stretches.
    """
    train = corpus.train
    if len(train) > max_counted:
        starts = np.linspace(0, len(train), 100, endpoint=False, dtype=int)
        train = "".join(train[start : start + max_counted // 100] for start in starts)
    vocabulary = Vocabulary.of_characters(["\n", train])
    ids = vocabulary.character_ids(f"\n{train}{corpus.validation}{test}").astype(np.int64)
    n_train, n_validation = 1 + len(train), len(corpus.validation)

    def longer(grams: np.ndarray) -> np.ndarray:
        """Given an id for the n-gram that ends at each position, the same for n + 1."""
        return np.unique(np.roll(grams, 1) * len(vocabulary) + ids, return_inverse=True)[1]

    contexts, grams = np.zeros_like(ids), ids
    lower = np.full(len(ids) - n_train, 1 / len(vocabulary))
    bits, losses = [], []  # by order
    for _ in range(MAX_ORDER):
        longer_grams = longer(grams)
        probability = _interpolate(contexts, grams, np.arange(n_train), n_train, lower)
        bits.append(-np.log2(probability))
        losses.append(bits[-1][:n_validation].mean())
        if len(losses) > 1 and losses[-1] > losses[-2] - 1e-4:
            break
        # Continuation counts: below the top order, an n-gram counts once for each character that
        # it has followed.
        distinct = np.unique(longer_grams[:n_train], return_index=True)[1]
        lower = _interpolate(contexts, grams, distinct, n_train, lower)
        contexts, grams = np.roll(grams, 1), longer_grams
    best = int(np.argmin(losses))
    return best + 1, bits[best][n_validation:] + unknown_bits(ids[n_train + n_validation :])


def text_bootstrap(characters: int, seed: int) -> Bootstrap:
    """For a score of each character. Neighbours are not independent, so stretches are resampled."""
    stretch = max(min(200, characters // 9), characters // 200, 1)
    return Bootstrap(np.arange(characters) // stretch, seed)


def _interpolate(
    contexts: np.ndarray, grams: np.ndarray, counted: np.ndarray, n_train: int, lower: np.ndarray
) -> np.ndarray:
    """The probability of each position from `n_train` on, from the n-grams at `counted`."""
    counts = np.bincount(grams[counted], minlength=grams.max() + 1)
    n = np.bincount(counts, minlength=5)[1:5] + 1.0  # n-grams seen once, twice, ...
    times = np.arange(1, 4)
    discounts = times - (times + 1) * n[0] / (n[0] + 2 * n[1]) * n[1:] / n[:3]
    discount = np.append(0, np.clip(discounts, 0.1, times - 0.01))[np.minimum(counts, 3)]
    context_of = np.zeros_like(counts)
    context_of[grams] = contexts
    total = np.bincount(context_of, counts)[contexts[n_train:]]
    backoff_mass = np.bincount(context_of, discount)[contexts[n_train:]]
    discounted = (counts - discount)[grams[n_train:]]
    return np.where(total > 0, (discounted + backoff_mass * lower) / np.maximum(total, 1), lower)
