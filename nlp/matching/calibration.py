"""From signals to a probability, and from a probability to a verdict."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nlp.matching.signals import SIGNALS, SIMILARITIES
from rnnkit.errors import InputError
from rnnkit.options import Options, option

_SIMILARITY_PRIOR, _CONFLICT_PRIOR = 8.0, 20.0  # precisions of the weights about a base model's
_ANSWER_RECALL = 0.965  # of right answers, that the threshold for "no answer" lets through


@dataclass(frozen=True)
class Calibration(Options):
    """Two texts mean the same if they are alike, and no conflict between them is real.

    probability = sigmoid(w · similarities + bias) × (1 − veto × (1 − exp(−w · conflicts)))

    A signal that `weights` does not name has weight 0.
    """

    weights: dict[str, float]
    bias: float = 0.0
    threshold: float = option(0.5, above=0, high=1)
    veto: float = option(1.0, low=0, high=1)  # the most that conflicts can take away

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.weights.keys() - SIGNALS or self.vector[len(SIMILARITIES) :].min() < 0:
            raise InputError("A signal is unknown, or a conflict's weight is below zero.")

    @cached_property
    def vector(self) -> np.ndarray:
        return np.array([self.weights.get(name, 0.0) for name in SIGNALS])

    def probability(self, signals: np.ndarray) -> np.ndarray:
        """`signals` has a column for each of the first few SIGNALS, from the cosine on."""
        terms = signals * self.vector[: signals.shape[-1]]
        logit = terms[..., : len(SIMILARITIES)].sum(axis=-1) + self.bias
        conflict = terms[..., len(SIMILARITIES) :].sum(axis=-1)
        return (0.5 + 0.5 * np.tanh(logit / 2)) * (1 + self.veto * np.expm1(-conflict))

    def with_threshold(self, signals: np.ndarray, same: np.ndarray) -> Calibration:
        return replace(self, threshold=fit_threshold(self.probability(signals), same))


def fit_calibration(
    signals: np.ndarray, same: np.ndarray, prior: Calibration | None = None
) -> Calibration:
    """Fit the weights by penalised maximum likelihood, and then the threshold.

    A signal keeps the weight that it has in `prior` unless these pairs show otherwise. So a few
    pairs cannot overturn a ranking, nor a file with no numbers teach that they are harmless.
    """
    from scipy.optimize import minimize
    from scipy.special import expit, log_expit

    similarities, conflicts = np.split(signals, [len(SIMILARITIES)], axis=1)
    mean, std = similarities.mean(axis=0), similarities.std(axis=0) + 1e-3
    x = np.column_stack([np.ones(len(same)), (similarities - mean) / std])
    n, names = x.shape[1], SIGNALS[: signals.shape[1]]
    prior_mean = np.append(0, prior.vector[: len(names)] if prior else np.zeros(len(names)))
    prior_mean[1:n] *= std
    similarity, conflict = (_SIMILARITY_PRIOR, _CONFLICT_PRIOR) if prior else (0.5, 0.05)
    prior_strength = np.array([0.01] + [similarity] * (n - 1) + [conflict] * conflicts.shape[1])

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        logit, penalty = x @ w[:n], prior_strength * (w - prior_mean)
        log_yes = np.minimum(log_expit(logit) - conflicts @ w[n:], -1e-9)
        p_no = -np.expm1(log_yes)
        derivative = np.where(same, -1, (1 - p_no) / p_no)  # of the loss, by log_yes
        gradient = np.append(x.T @ (derivative * expit(-logit)), -conflicts.T @ derivative)
        value = penalty @ (w - prior_mean) / 2 - np.where(same, log_yes, np.log(p_no)).sum()
        return value, gradient + penalty

    # Whatever the pairs, being more alike never counts against a match, nor a conflict for one.
    bounds = [(None, None)] + [(None, 0) if name == "length_ratio" else (0, None) for name in names]
    w = minimize(loss, prior_mean, jac=True, bounds=bounds).x
    w[1:n] /= std
    fitted = Calibration(dict(zip(names, w[1:].tolist(), strict=True)), float(w[0] - w[1:n] @ mean))
    return fitted.with_threshold(signals, same)


def fit_no_answer(right: np.ndarray, similarity: np.ndarray) -> Calibration:
    """For search, from each query's two best hits: whether each is right, and its similarity.

    The negatives are wrong first hits, and the second hits that would lead without the right entry.
    """
    positives = similarity[right[:, 0], 0]
    negatives = np.concatenate([similarity[~right[:, 0], 0], similarity[right[:, 0], -1][::2]])
    if not len(positives):
        return Calibration({"cosine": 20.0}, -18.0)  # nothing was learned: trust only near copies
    repeated = np.resize(positives, max(len(positives), len(negatives)))  # to balance the classes
    scores = np.concatenate([repeated, negatives])[:, None]
    fitted = fit_calibration(scores, np.arange(len(scores)) < len(repeated))
    threshold = float(fitted.probability(np.quantile(positives, [1 - _ANSWER_RECALL])))
    return replace(fitted, threshold=min(max(threshold, 0.05), 0.5))


def threshold_metric(same: np.ndarray) -> str:
    """Accuracy says little where under 40% of pairs match, so F1 is used there."""
    return "accuracy" if same.mean() >= 0.4 else "f1"


def fit_threshold(
    scores: np.ndarray, same: np.ndarray, metric: str | None = None, smooth: bool = True
) -> float:
    """The threshold with the best accuracy or F1.

    With `smooth`, a score near a threshold counts partly on each side, so that the fit does not
    chase single pairs. Without it, the result is the best possible on these very pairs.
    """
    if smooth:
        candidates = np.linspace(scores.min(), scores.max(), 201)[1:-1]
        width = max(scores.std(), 1e-9) * len(scores) ** -0.25
    else:
        candidates = np.append(np.nextafter(scores.max(), np.inf), np.unique(scores)[::-1])

    def count_above(values: np.ndarray) -> np.ndarray:
        if smooth:
            return np.array([(0.5 + 0.5 * np.tanh((values - c) / width)).sum() for c in candidates])
        return len(values) - np.searchsorted(np.sort(values), candidates)

    true_positives, false_positives = count_above(scores[same]), count_above(scores[~same])
    if (metric or threshold_metric(same)) == "accuracy":
        return float(candidates[np.argmax(true_positives - false_positives)])
    return float(
        candidates[np.argmax(true_positives / (true_positives + false_positives + same.sum()))]
    )
