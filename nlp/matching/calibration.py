"""From signals to a probability, and from a probability to a verdict."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nlp.matching.signals import CONFLICTS, LIKENESS, SIGNALS


@dataclass(frozen=True)
class Calibration:
    """Two texts mean the same if they are alike, and no conflict between them is real.

    probability = sigmoid(weights · likeness + bias) × (1 − veto × (1 − exp(−weights · conflicts)))

    A signal that `weights` does not name has none.
    """

    weights: dict[str, float]
    bias: float = 0.0
    threshold: float = 0.5
    veto: float = 1.0  # the most that conflicts can take away

    def __post_init__(self) -> None:
        finite = np.isfinite([*self.weights.values(), self.bias]).all()
        shares = 0 < self.threshold <= 1 and 0 <= self.veto <= 1
        if (
            self.weights.keys() - SIGNALS
            or not finite
            or not shares
            or self._vector[len(LIKENESS) :].min() < 0
        ):
            raise ValueError("its calibration is not valid")

    @cached_property
    def _vector(self) -> np.ndarray:
        return np.array([self.weights.get(name, 0.0) for name in SIGNALS])

    def probability(self, signals: np.ndarray) -> np.ndarray:
        """`signals` has a column for each of the first few SIGNALS, from the cosine on."""
        terms = signals * self._vector[: signals.shape[-1]]
        alike = 0.5 + 0.5 * np.tanh((terms[..., : len(LIKENESS)].sum(axis=-1) + self.bias) / 2)
        return alike * (1 + self.veto * np.expm1(-terms[..., len(LIKENESS) :].sum(axis=-1)))

    def with_threshold(self, signals: np.ndarray, same: np.ndarray) -> Calibration:
        return replace(self, threshold=best_threshold(self.probability(signals), same))


def fit_calibration(
    signals: np.ndarray, same: np.ndarray, prior: Calibration | None = None
) -> Calibration:
    """Fit the weights and the threshold.

    A conflict keeps the weight that it has in `prior` unless these pairs show otherwise, so a
    small file with no negations in it does not teach that negations are harmless.
    """
    from scipy.optimize import minimize
    from scipy.special import expit, log_expit

    likeness, conflicts = np.split(signals, [len(LIKENESS)], axis=1)
    centre, spread = likeness.mean(axis=0), likeness.std(axis=0) + 1e-3
    x = np.column_stack([np.ones(len(same)), (likeness - centre) / spread])
    n, names = x.shape[1], SIGNALS[: signals.shape[1]]
    held = prior.weights if prior else {}
    expected = np.array([0.0] + [held.get(name, 0.0) * (name in CONFLICTS) for name in names])
    firmness = np.array([0.01] + [0.5] * (n - 1) + [20.0 if prior else 0.05] * conflicts.shape[1])

    def cost(w: np.ndarray) -> tuple[float, np.ndarray]:
        logit, pull = x @ w[:n], firmness * (w - expected)
        log_yes = np.minimum(log_expit(logit) - conflicts @ w[n:], -1e-9)
        no = -np.expm1(log_yes)
        slope = np.where(same, -1, (1 - no) / no)  # of the cost, in log_yes
        gradient = np.append(x.T @ (slope * expit(-logit)), -conflicts.T @ slope)
        value = pull @ (w - expected) / 2 - np.where(same, log_yes, np.log(no)).sum()
        return value, gradient + pull

    # However odd the pairs, being more alike never counts against a match, nor a conflict for one.
    bounds = [(None, None)] + [(None, 0) if name == "length_ratio" else (0, None) for name in names]
    w = minimize(cost, expected, jac=True, bounds=bounds).x
    w[1:n] /= spread
    fitted = Calibration(
        dict(zip(names, w[1:].tolist(), strict=True)), float(w[0] - w[1:n] @ centre)
    )
    return fitted.with_threshold(signals, same)


def best_threshold(scores: np.ndarray, same: np.ndarray) -> float:
    """The cut with the best accuracy or, where matches are under 40% of pairs, the best F1.

    Scores near a cut count partly on each side, so that it does not chase single pairs.
    """
    cuts = np.linspace(scores.min(), scores.max(), 201)[1:-1]
    blur = max(scores.std(), 1e-9) * len(scores) ** -0.25

    def merit(cut: float) -> float:
        yes = 0.5 + 0.5 * np.tanh((scores - cut) / blur)
        hits = yes[same].sum()
        return 2 * hits - yes.sum() if same.mean() >= 0.4 else hits / (yes.sum() + same.sum())

    return float(max(cuts, key=merit))
