"""How well a matcher does on pairs and in search, and the TF-IDF baseline for each.

Training and the evaluator both score with these. Each metric is out of 100, and comes as the draws
of a `Bootstrap`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score

from nlp.matching.calibration import fit_threshold
from nlp.matching.data import Pairs, TextGroups
from nlp.matching.matcher import Matcher
from nlp.matching.search import Ranking
from rnnkit.messages import Message
from rnnkit.settings import Outcome
from rnnkit.stats import Bootstrap, Draws, format_scores, ratio

Encode = Callable[[list[str]], np.ndarray]

_MAX_TFIDF_TEXTS, _BATCH = 200_000, 20_000
_RANK_BINS = 256


@dataclass(frozen=True)
class Report:
    """How a newly trained matcher scores, beside its base and the baselines."""

    heading: str  # says what it was trained on and scored on
    scores: dict[str, dict[str, float]]  # by system, then by metric
    outcome: Outcome

    @classmethod
    def of(cls, heading: str, scored: Mapping[str, Draws], outcome: Outcome) -> Report:
        scores = {s: {m: float(draws[0]) for m, draws in row.items()} for s, row in scored.items()}
        return cls(heading, scores, outcome)

    def __str__(self) -> str:
        return f"{self.heading}\n\n{format_scores(self.scores)}"


@dataclass(frozen=True)
class Predictions:
    """A system's score for each pair, and the threshold from which it says match."""

    scores: np.ndarray
    threshold: float | np.ndarray  # under cross-validation, each pair has its own
    cosine: np.ndarray | None = None

    @classmethod
    def from_matcher(cls, matcher: Matcher, pairs: Pairs) -> Predictions:
        batches = [
            matcher.compare_normalized(pairs.a[i : i + _BATCH], pairs.b[i : i + _BATCH])
            for i in range(0, len(pairs), _BATCH)
        ]
        probability, cosine = np.concatenate(batches, axis=1)
        return cls(probability, matcher.threshold, cosine)

    @property
    def matches(self) -> np.ndarray:
        return self.scores >= self.threshold


@dataclass(frozen=True)
class Retrieval:
    """Queries that look for their own group among indexed texts. Group -1 is out of scope."""

    indexed: TextGroups
    queries: TextGroups

    def search(self, encode: Encode, k: int = 5) -> tuple[np.ndarray, np.ndarray]:
        """(queries, k): whether each hit is right, and its similarity."""
        vectors, n = encode(self.indexed.texts + self.queries.texts), len(self.indexed)
        rows, similarity = Ranking(vectors[:n], self.indexed.groups).best(vectors[n:], k)
        return self.indexed.groups[rows] == self.queries.groups[:, None], similarity

    def search_by_tfidf(self) -> np.ndarray:
        """(queries, 5): whether each of the entries with the nearest questions is right."""
        tfidf = _character_tfidf(self.indexed.texts)
        order = np.argsort(self.indexed.groups, kind="stable")
        groups, starts = np.unique(self.indexed.groups[order], return_index=True)
        indexed = tfidf.transform(self.indexed.texts)[order].T.tocsr()
        queries, right = tfidf.transform(self.queries.texts), []
        for i in range(0, len(self.queries), 128):
            cosines = np.maximum.reduceat((queries[i : i + 128] @ indexed).toarray(), starts, 1)
            best = np.argsort(-cosines, axis=1, kind="stable")[:, :5]
            right.append(groups[best] == self.queries.groups[i : i + 128, None])
        return np.concatenate(right)

    def mean_reciprocal_rank(self, encode: Encode) -> float:
        right = self.search(encode)[0]
        return float((right / np.arange(1, right.shape[1] + 1)).sum(axis=1).mean())

    def metrics(self, right: np.ndarray, bootstrap: Bootstrap) -> Draws:
        """Top-1 and top-5 accuracy of the queries that are in scope."""
        in_scope = self.queries.groups >= 0
        return {
            metric: 100 * bootstrap.mean(np.where(in_scope, right[:, :k].any(axis=1), np.nan))
            for metric, k in (("top_1", 1), ("top_5", 5))
        }


def pair_metrics(predictions: Predictions, pairs: Pairs, bootstrap: Bootstrap) -> Draws:
    """Spearman ranks by the cosine where the labels are grades, and otherwise by the score."""
    by_cosine = pairs.is_graded and predictions.cosine is not None
    ranking = predictions.cosine if by_cosine else predictions.scores
    return classification_metrics(predictions.matches, pairs.same, bootstrap) | {
        "auc": _auc(predictions.scores, pairs.same, bootstrap),
        "spearman": _spearman(np.asarray(ranking), pairs.labels, bootstrap),
    }


def classification_metrics(predicted: np.ndarray, truth: np.ndarray, bootstrap: Bootstrap) -> Draws:
    hits, flagged, positives = map(bootstrap.total, (predicted & truth, predicted, truth))
    return {
        "accuracy": 100 * bootstrap.mean(predicted == truth),
        "precision": 100 * ratio(hits, flagged),
        "recall": 100 * ratio(hits, positives),
        "f1": 100 * ratio(2 * hits, flagged + positives),
    }


def spearman(scores: np.ndarray, labels: np.ndarray) -> float:
    return float(_spearman(scores, labels, Bootstrap.without_resamples(len(scores)))[0])


def pair_baselines(test: Pairs, dev: Pairs | None) -> dict[str, Predictions]:
    """TF-IDF's cosine and the commoner answer, fitted to `dev` or else at their best on `test`."""
    fitted_on = dev or test
    cosines = _tfidf_cosines([test, dev] if dev else [test])
    threshold = fit_threshold(cosines[-1], fitted_on.same, smooth=bool(dev))
    return {
        "TF-IDF": Predictions(cosines[0], threshold),
        Message("Majority"): Predictions(np.full(len(test), fitted_on.same.mean()), 0.5),
    }


def _auc(scores: np.ndarray, truth: np.ndarray, bootstrap: Bootstrap) -> np.ndarray:
    """The score itself is exact; how the resamples stray from it is measured on binned ranks."""
    bins = ((rankdata(scores, "min") - 1) * _RANK_BINS // len(scores)).astype(int)
    positives, negatives = bootstrap.histogram(bins, truth), bootstrap.histogram(bins, ~truth)
    concordant = (positives * (negatives.cumsum(1) - negatives / 2)).sum(1)
    binned = ratio(concordant, positives.sum(1) * negatives.sum(1), np.nan)
    return 100 * np.clip(binned - binned[0] + roc_auc_score(truth, scores), 0, 1)


def _spearman(scores: np.ndarray, labels: np.ndarray, bootstrap: Bootstrap) -> np.ndarray:
    """Rows keep their ranks in a resample. Constant scores rank nothing, which counts as 0."""
    x, y = (rankdata(values) - (len(values) + 1) / 2 for values in (scores, labels))
    mx, my, xy, xx, yy = map(bootstrap.mean, (x, y, x * y, x * x, y * y))
    return 100 * ratio(xy - mx * my, np.sqrt(np.maximum((xx - mx**2) * (yy - my**2), 0)))


def _character_tfidf(texts: list[str]) -> TfidfVectorizer:
    """Characters and their pairs for Chinese; longer pieces of words for spaced scripts."""
    sample = "".join(texts[:1000])
    lengths = (2, 4) if sample.count(" ") > len(sample) / 10 else (1, 2)
    return TfidfVectorizer(analyzer="char_wb", ngram_range=lengths, sublinear_tf=True).fit(texts)


def _tfidf_cosines(sets: Sequence[Pairs]) -> list[np.ndarray]:
    """For each set, each pair's cosine. A large set is sampled for the frequencies."""
    texts = [text for pairs in sets for text in pairs.a + pairs.b]
    tfidf = _character_tfidf(texts[:: 1 + len(texts) // _MAX_TFIDF_TEXTS])

    def cosines(pairs: Pairs, start: int) -> np.ndarray:
        a, b = (tfidf.transform(side[start : start + _BATCH]) for side in (pairs.a, pairs.b))
        return np.ravel(a.multiply(b).sum(axis=1))

    return [np.concatenate([cosines(p, i) for i in range(0, len(p), _BATCH)]) for p in sets]
