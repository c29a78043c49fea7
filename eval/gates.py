"""Bounds on scores, which set the exit status for a user's own CI."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

from eval.results import Result
from rnnkit import OUT_OF_100, InputError, Verdict, name_key


@dataclass(frozen=True)
class Gate:
    metric: str
    bound: float
    at_least: bool

    @classmethod
    def parse(cls, text: str, at_least: bool) -> Gate:
        metric, _, number = text.partition("=")
        try:
            bound = float(number)
        except ValueError:
            bound = math.nan
        if not metric.strip() or not math.isfinite(bound):
            raise InputError(
                "Write a bound as METRIC=VALUE, such as f1=80, not {text!r}.", text=text
            )
        if at_least and 0 < bound <= 1 and name_key(metric) in map(name_key, OUT_OF_100):
            raise InputError(
                "{metric} is out of 100. For {bound:.0%}, write {value:g}.",
                metric=metric,
                bound=bound,
                value=100 * bound,
            )
        return cls(metric.strip(), bound, at_least)

    def check(self, results: Iterable[Result]) -> list[Verdict]:
        """One verdict for each model that has the metric. If none has, the gate fails."""
        scores = [
            (result.title, model, metric, value)
            for result in results
            for model in result.models
            for metric, value in result.rows[model].items()
        ]
        wanted, verdicts = f"{'at least' if self.at_least else 'at most'} {self.bound:g}", []
        for title, model, metric, value in scores:
            if name_key(metric) == name_key(self.metric):
                met = value >= self.bound if self.at_least else value <= self.bound
                text = f"{metric} of {model} on {title} is {value:.6g}, and must be {wanted}."
                verdicts.append(
                    Verdict(f"{'Met' if met else 'Missed'}: {text}", "good" if met else "bad")
                )
        known = ", ".join(dict.fromkeys(metric for _, _, metric, _ in scores)) or "none"
        return verdicts or [
            Verdict(f"No model has the score {self.metric}. They have: {known}.", "bad")
        ]
