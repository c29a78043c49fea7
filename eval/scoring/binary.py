"""Calibration, curves and confusion tables for a probability of yes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.metrics import precision_recall_curve

from eval.results import Detail
from rnnkit import Bootstrap, Chart, Line, Message, ratio

Outcomes = Mapping[str, tuple[np.ndarray, np.ndarray]]  # by system: its scores, and the truth

ABOUT_THRESHOLDS = Message(
    "Scores are out of 100. A model is judged at its own threshold, and the best possible one is "
    "shown below it."
)
_BINS = 10


def at_threshold(model: str, best: float, actual: float) -> str:
    """The name of the row that shows a model at its best possible threshold."""
    facts = {"model": model, "best": best, "actual": actual}
    return Message("{model}, with threshold {best:.2f} in place of {actual:.2f}", **facts)


def _bins(probability: np.ndarray) -> np.ndarray:
    return np.minimum((probability * _BINS).astype(int), _BINS - 1)


def calibration_error(
    probability: np.ndarray, truth: np.ndarray, bootstrap: Bootstrap
) -> np.ndarray:
    """The debiased root mean square calibration error (Kumar et al., 2019), in points.

    What chance alone adds to each bin's gap is taken off, so that true probabilities score about 0
    however few they are.
    """
    bins, gap = _bins(probability), probability - truth
    count, total, squares = (bootstrap.histogram(bins, x) for x in (np.ones(len(gap)), gap, gap**2))
    squared = ratio(total**2 - squares, np.maximum(count - 1, 0)).sum(1) / count.sum(1)
    squared[1:] += squared[0] - squared[1:].mean()  # a resample's repeats add their own noise
    return 100 * np.sqrt(np.maximum(squared, 0))


def precision_recall_chart(outcomes: Outcomes) -> Chart:
    lines = []
    for name, (scores, truth) in outcomes.items():
        if truth.any():
            precision, recall = (x[-2::-1] for x in precision_recall_curve(truth, scores)[:2])
            shown = np.unique(np.searchsorted(recall, np.linspace(0.02, 1, 99)))
            lines.append(Line.of(name, 100 * recall[shown], 100 * precision[shown]))
    return Chart(Message("Precision and recall"), Message("Recall"), Message("Precision"), lines)


def calibration_chart(outcomes: Outcomes) -> Chart:
    lines = []
    for name, (probability, truth) in outcomes.items():
        count, *totals = (np.bincount(_bins(probability), x) for x in (None, probability, truth))
        predicted, observed = (100 * total[count > 0] / count[count > 0] for total in totals)
        lines.append(Line.of(name, predicted, observed))
    lines.append(Line.of(Message("Ideal"), [0, 100], [0, 100], style="reference"))
    axes = Message("Predicted probability, %"), Message("Observed frequency, %")
    return Chart(Message("Calibration"), *axes, lines)


def confusion(
    model: str,
    predicted: np.ndarray,
    truth: np.ndarray,
    truth_names: Sequence[str],
    predicted_names: Sequence[str],
) -> Detail:
    """Each pair of names is for yes and then no."""
    rows = [
        [name, *(f"{np.count_nonzero(actual & claim):,}" for claim in (predicted, ~predicted))]
        for name, actual in zip(truth_names, (truth, ~truth), strict=True)
    ]
    title = Message("Verdicts of {model}", model=model)
    return Detail(title, ["", *predicted_names], rows, labelled=True)
