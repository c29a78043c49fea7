"""The baseline for a generator: character n-grams with interpolated, modified Kneser-Ney."""

from __future__ import annotations

import numpy as np

from nlp.generation.corpus import Corpus
from nlp.tokenizer import Vocabulary, unknown_bits

MAX_ORDER, MAX_COUNTED = 12, 2_000_000


def ngram_surprise(
    corpus: Corpus, test: str, max_counted: int = MAX_COUNTED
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
    trained, validated = 1 + len(train), len(corpus.validation)

    def longer(grams: np.ndarray) -> np.ndarray:
        """Given an id for the n-gram that ends at each position, the same for n + 1."""
        return np.unique(np.roll(grams, 1) * len(vocabulary) + ids, return_inverse=True)[1]

    contexts, grams = np.zeros_like(ids), ids
    lower = np.full(len(ids) - trained, 1 / len(vocabulary))
    bits = []
    for _ in range(MAX_ORDER):
        following = longer(grams)
        top = _interpolate(contexts, grams, np.arange(trained), trained, lower)
        bits.append(-np.log2(top))
        if len(bits) > 1 and bits[-1][:validated].mean() > bits[-2][:validated].mean() - 1e-4:
            break
        # Below the top order, an n-gram counts once for each character that it has followed.
        distinct = np.unique(following[:trained], return_index=True)[1]
        lower = _interpolate(contexts, grams, distinct, trained, lower)
        contexts, grams = np.roll(grams, 1), following
    best = int(np.argmin([order[:validated].mean() for order in bits]))
    return best + 1, bits[best][validated:] + unknown_bits(ids[trained + validated :])


def ngram_bits(corpus: Corpus, test: str) -> tuple[int, float]:
    order, bits = ngram_surprise(corpus, test)
    return order, float(bits.mean())


def _interpolate(
    contexts: np.ndarray, grams: np.ndarray, counted: np.ndarray, trained: int, lower: np.ndarray
) -> np.ndarray:
    """The probability of each position from `trained` on, from the n-grams at `counted`."""
    counts = np.bincount(grams[counted], minlength=grams.max() + 1)
    n = np.bincount(counts, minlength=5)[1:5] + 1.0  # n-grams seen once, twice, ...
    times = np.arange(1, 4)
    discounts = times - (times + 1) * n[0] / (n[0] + 2 * n[1]) * n[1:] / n[:3]
    discount = np.append(0, np.clip(discounts, 0.1, times - 0.01))[np.minimum(counts, 3)]
    context_of = np.zeros_like(counts)
    context_of[grams] = contexts
    total, backoff_mass = (
        np.bincount(context_of, each)[contexts[trained:]] for each in (counts, discount)
    )
    seen = (counts - discount)[grams[trained:]]
    return np.where(total > 0, (seen + backoff_mass * lower) / np.maximum(total, 1), lower)
