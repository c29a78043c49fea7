"""How well scores tell matches from the rest, and the baselines that need no network."""

from __future__ import annotations

import numpy as np
from scipy.stats import spearmanr
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfVectorizer

from nlp.matching.calibration import best_threshold
from nlp.matching.data import Pairs

Scores = dict[str, float]

_MOST_COUNTED, _PIECE = 200_000, 20_000  # texts


def spearman(scores: np.ndarray, labels: np.ndarray) -> float:
    """Times 100. Constant scores rank nothing, which counts as 0."""
    return 100 * float(spearmanr(scores, labels).statistic) if np.ptp(scores) else 0.0


def pair_scores(scores: np.ndarray, threshold: float, pairs: Pairs) -> Scores:
    """Each out of 100."""
    same, said = pairs.same, scores >= threshold
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        same, said, average="binary", zero_division=0
    )
    shares = {
        "accuracy": metrics.accuracy_score(same, said),
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "auc": metrics.roc_auc_score(same, scores),
    }
    return {k: 100 * float(v) for k, v in shares.items()} | {
        "spearman": spearman(scores, pairs.labels)
    }


def character_tfidf(texts: list[str]) -> TfidfVectorizer:
    """Characters and their pairs for Chinese; longer pieces of words for spaced scripts."""
    sample = "".join(texts[:1000])
    lengths = (2, 4) if sample.count(" ") > len(sample) / 10 else (1, 2)
    return TfidfVectorizer(analyzer="char_wb", ngram_range=lengths, sublinear_tf=True).fit(texts)


def tfidf_cosines(*sets: Pairs) -> list[np.ndarray]:
    """The cosine of each pair's TF-IDF vectors. A large set is sampled for the frequencies."""
    texts = [text for pairs in sets for text in pairs.a + pairs.b]
    tfidf = character_tfidf(texts[:: 1 + len(texts) // _MOST_COUNTED])

    def cosines(pairs: Pairs, at: int) -> np.ndarray:
        a, b = (tfidf.transform(side[at : at + _PIECE]) for side in (pairs.a, pairs.b))
        return np.ravel(a.multiply(b).sum(axis=1))

    return [np.concatenate([cosines(p, at) for at in range(0, len(p), _PIECE)]) for p in sets]


def pair_baselines(validation: Pairs, test: Pairs) -> dict[str, Scores]:
    """The commoner answer, and the cosine of TF-IDF vectors, both fitted to `validation`."""
    fitted, cosine = tfidf_cosines(validation, test)
    return {
        "TF-IDF": pair_scores(cosine, best_threshold(fitted, validation.same), test),
        "Majority": pair_scores(np.full(len(test), validation.same.mean()), 0.5, test),
    }
