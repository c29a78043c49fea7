"""What each metric is called, and which way is better."""

from __future__ import annotations

OUT_OF_100 = frozenset(
    "accuracy precision recall f1 auc average_precision spearman calibration_error top_1 top_5 "
    "right_and_answered out_of_scope_refused coverage_80 coverage_95".split()
)
LOWER_IS_BETTER = frozenset(
    "calibration_error brier mae mase mse rmse smape bits_per_character nats_per_character".split()
)
_LABELS = {
    "smape": "sMAPE",
    "percent_below_ngram": "Percent below n-gram",
} | {name: name.upper() for name in ("auc", "f1", "mae", "mase", "mse", "rmse")}
_UNITS = {"gb": "GB", "mb": "MB", "Api": "API"}


def label(metric: str) -> str:
    words = metric.capitalize().split("_")
    return _LABELS.get(metric) or " ".join(_UNITS.get(word, word) for word in words)


def figure(value: float, metric: str, usual: float | None = None) -> str:
    """`value` with as many decimals as suit numbers of the `usual` size."""
    if isinstance(value, int):
        return f"{value:,}"
    size = abs(value if usual is None else usual)
    if 0 < size < 0.01 and metric not in OUT_OF_100:
        return f"{value:.3g}"
    places = 0 if size > 1000 else 1 if size > 20 or metric in OUT_OF_100 else 2 if size > 10 else 3
    return f"{value:,.{places}f}"
