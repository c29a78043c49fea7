"""Scores, curves and tables for a probability of yes."""

from __future__ import annotations

import numpy as np
from scipy.stats import rankdata
from sklearn import metrics

from eval.charts import Chart, Line
from eval.results import Detail
from eval.scoring.bootstrap import Bootstrap, Draws, ratio

_RANK_BINS, _CALIBRATION_BINS = 256, 10


def verdict_scores(said: np.ndarray, truth: np.ndarray, bootstrap: Bootstrap) -> Draws:
    hits, claimed, wanted = (bootstrap.total(x) for x in (said & truth, said, truth))
    return {
        "accuracy": 100 * bootstrap.mean(said == truth),
        "precision": 100 * ratio(hits, claimed),
        "recall": 100 * ratio(hits, wanted),
        "f1": 100 * ratio(2 * hits, claimed + wanted),
    }


def auc(scores: np.ndarray, truth: np.ndarray, bootstrap: Bootstrap) -> np.ndarray:
    """The score itself is exact; how the resamples stray from it is measured on binned ranks."""
    bins = ((rankdata(scores, "min") - 1) * _RANK_BINS // len(scores)).astype(int)
    yes, no = bootstrap.histogram(bins, truth), bootstrap.histogram(bins, ~truth)
    rough = ratio((yes * (no.cumsum(1) - no / 2)).sum(1), yes.sum(1) * no.sum(1), np.nan)
    return 100 * np.clip(rough - rough[0] + metrics.roc_auc_score(truth, scores), 0, 1)


def spearman(scores: np.ndarray, grades: np.ndarray, bootstrap: Bootstrap) -> np.ndarray:
    """Rows keep their ranks in a resample. Constant scores rank nothing, which counts as 0."""
    x, y = (rankdata(values) - (len(values) + 1) / 2 for values in (scores, grades))
    mx, my, xy, xx, yy = map(bootstrap.mean, (x, y, x * y, x * x, y * y))
    return 100 * ratio(xy - mx * my, np.sqrt(np.maximum((xx - mx**2) * (yy - my**2), 0)))


def _bins(probability: np.ndarray) -> np.ndarray:
    return np.minimum((probability * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)


def calibration_error(
    probability: np.ndarray, truth: np.ndarray, bootstrap: Bootstrap
) -> np.ndarray:
    """The root mean square gap, in points, between what is promised and what happens, in ten bins.

    What chance alone adds to each gap is taken off (Kumar et al., 2019), so that true
    probabilities score about 0 however few they are.
    """
    bins, off = _bins(probability), probability - truth
    count, total, squares = (bootstrap.histogram(bins, x) for x in (np.ones(len(off)), off, off**2))
    squared = ratio(total**2 - squares, np.maximum(count - 1, 0)).sum(1) / count.sum(1)
    squared[1:] += squared[0] - squared[1:].mean()  # a resample's repeats add their own noise
    return 100 * np.sqrt(np.maximum(squared, 0))


def best_cut(scores: np.ndarray, truth: np.ndarray, metric: str) -> float:
    """The threshold that gives the highest accuracy or F1 on these very rows."""
    wrong, right, cuts = metrics.roc_curve(truth, scores, drop_intermediate=False)
    hits, claimed = right * truth.sum(), right * truth.sum() + wrong * (~truth).sum()
    merit = hits / (claimed + truth.sum()) if metric == "f1" else 2 * hits - claimed
    return float(min(cuts[np.argmax(merit)], np.nextafter(scores.max(), np.inf)))


def precision_recall_line(name: str, scores: np.ndarray, truth: np.ndarray) -> Line:
    precision, recall = (x[-2::-1] for x in metrics.precision_recall_curve(truth, scores)[:2])
    shown = np.unique(np.searchsorted(recall, np.linspace(0.02, 1, 99)))
    return Line.of(name, 100 * recall[shown], 100 * precision[shown])


def precision_recall_chart(lines: list[Line]) -> Chart:
    return Chart("Precision and recall", "Recall", "Precision", lines)


def calibration_chart(forecasts: dict[str, tuple[np.ndarray, np.ndarray]]) -> Chart:
    """From each system's probabilities and what happened."""
    lines = []
    for name, (probability, truth) in forecasts.items():
        count, promised, kept = (
            np.bincount(_bins(probability), values) for values in (None, probability, truth)
        )
        filled = count > 0
        x, y = (100 * total[filled] / count[filled] for total in (promised, kept))
        lines.append(Line.of(name, x, y))
    lines.append(Line.of("Ideal", [0, 100], [0, 100], reference=True))
    return Chart("Calibration", "Probability given, %", "Share that was so, %", lines)


def confusion(title: str, said: np.ndarray, truth: np.ndarray, words: list[str]) -> Detail:
    """`words` name a true yes and no, then a said yes and no."""
    rows = [
        [name, *(f"{np.count_nonzero(real & claim):,}" for claim in (said, ~said))]
        for name, real in zip(words, (truth, ~truth), strict=False)
    ]
    return Detail(title, ["", *words[2:]], rows, labelled=True)
