"""The baseline for a generator: character n-grams with interpolated, modified Kneser-Ney."""

from __future__ import annotations

import numpy as np

from nlp.generation.corpus import Corpus
from nlp.tokenizer import SPELLING_BITS, UNKNOWN, Vocabulary

MAX_ORDER, MOST_COUNTED = 12, 2_000_000


def ngram_surprise(corpus: Corpus, test: str, most: int = MOST_COUNTED) -> tuple[int, np.ndarray]:
    """The order that does best on the validation text, and its bits for each character of `test`.

    Of a long training text, `most` characters are counted, in evenly spaced stretches.
    """
    train = corpus.train
    if len(train) > most:
        starts = np.linspace(0, len(train), 100, endpoint=False, dtype=int)
        train = "".join(train[start : start + most // 100] for start in starts)
    vocabulary = Vocabulary.of_characters(["\n", train])
    ids = vocabulary.character_ids(f"\n{train}{corpus.validation}{test}").astype(np.int64)
    known, cut = 1 + len(train), len(corpus.validation)

    def longer(grams: np.ndarray) -> np.ndarray:
        """Given an id for the n-gram that ends at each position, the same for n + 1."""
        return np.unique(np.roll(grams, 1) * len(vocabulary) + ids, return_inverse=True)[1]

    contexts, grams = np.zeros_like(ids), ids
    lower = np.full(len(ids) - known, 1 / len(vocabulary))
    bits = []
    for _ in range(MAX_ORDER):
        following = longer(grams)
        top = _interpolate(contexts, grams, np.arange(known), known, lower)
        bits.append(-np.log2(top))
        if len(bits) > 1 and bits[-1][:cut].mean() > bits[-2][:cut].mean() - 1e-4:
            break
        # Below the top order, an n-gram counts once for each character that it has followed.
        distinct = np.unique(following[:known], return_index=True)[1]
        lower = _interpolate(contexts, grams, distinct, known, lower)
        contexts, grams = np.roll(grams, 1), following
    best = int(np.argmin([order[:cut].mean() for order in bits]))
    return best + 1, bits[best][cut:] + SPELLING_BITS * (ids[known + cut :] == UNKNOWN)


def ngram_bits(corpus: Corpus, test: str) -> tuple[int, float]:
    order, bits = ngram_surprise(corpus, test)
    return order, float(bits.mean())


def _interpolate(
    contexts: np.ndarray, grams: np.ndarray, counted: np.ndarray, known: int, lower: np.ndarray
) -> np.ndarray:
    """The probability of each position from `known` on, from the n-grams at `counted`."""
    counts = np.bincount(grams[counted], minlength=grams.max() + 1)
    n = np.bincount(counts, minlength=5)[1:5] + 1.0  # n-grams seen once, twice, ...
    times = np.arange(1, 4)
    discounts = times - (times + 1) * n[0] / (n[0] + 2 * n[1]) * n[1:] / n[:3]
    taken = np.append(0, np.clip(discounts, 0.1, times - 0.01))[np.minimum(counts, 3)]
    context_of = np.zeros_like(counts)
    context_of[grams] = contexts
    total, spared = (np.bincount(context_of, each)[contexts[known:]] for each in (counts, taken))
    seen = (counts - taken)[grams[known:]]
    return np.where(total > 0, (seen + spared * lower) / np.maximum(total, 1), lower)
