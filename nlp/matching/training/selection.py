"""Train on labelled pairs, and choose between the result and the matcher that it started from.

The choice and the report rest on pairs that fitted nothing of the matcher which scores them: not
its weights, its calibration or its threshold.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np

from nlp.matching.calibration import fit_calibration, fit_threshold, threshold_metric
from nlp.matching.data import Pairs
from nlp.matching.matcher import Matcher
from nlp.matching.metrics import Predictions, Report, pair_baselines, pair_metrics
from nlp.matching.training.initialize import InitialModel
from nlp.matching.training.pairs import train_on_pairs
from nlp.matching.training.splits import folds, hold_out_pairs
from rnnkit import ranks
from rnnkit.errors import DivergedError
from rnnkit.messages import Message, sentences
from rnnkit.settings import Outcome, Run
from rnnkit.stats import Bootstrap, Draws

BEFORE: str = Message("Before")
AFTER: str = Message("After")
DISCARDED: str = Message("Tuned, not kept")
START_KEPT: str = Message("Tuning did not clearly do better, so the starting model is kept.")

_ENOUGH = 300  # held-out pairs to judge by; with fewer, cross-validation scores more
_FOLDS = 4
_CALIBRATION_FOLDS = 5
_SURE = 0.9  # the share of resamples in which a gain must hold


@dataclass(frozen=True)
class _Trial:
    """A finished matcher, and the held-out predictions that stand for it."""

    matcher: Matcher
    outcome: Outcome
    pairs: Pairs
    predictions: Predictions
    validation: Pairs | None  # that fitted it; None where `pairs` did, each for the others


def fit_pairs(
    pairs: Pairs,
    given: Pairs | None,
    base: Matcher | None,
    initialize: Callable[[list[str]], InitialModel],
    run: Run,
) -> tuple[Matcher, Report]:
    """Pairs are held out of `pairs`, unless validation pairs are `given`."""
    if given is None:
        pairs, test = hold_out_pairs(pairs, run.seed, 0.05)
        pairs, validation = hold_out_pairs(pairs, run.seed)
        halves = (validation, test) if len(test) >= _ENOUGH else None
        held_out = validation + test
    else:
        validation = held_out = given
        halves = hold_out_pairs(given, run.seed, 0.5) if len(given) >= 2 * _ENOUGH else None
    trainer = _Trainer(base, initialize(pairs.a + pairs.b), validation.labels, run)
    if halves:
        trial = trainer.validate_and_test(pairs, *halves)
    else:
        trial = trainer.cross_validate(pairs, held_out, more_folds=bool(base and not given))

    matcher, systems, note = trial.matcher, {AFTER: trial.predictions}, ""
    if base:
        matcher, systems, note = _choose(trial, base, run.seed)
    systems |= pair_baselines(trial.pairs, trial.validation or pairs)
    bootstrap = Bootstrap.without_resamples(len(trial.pairs))
    scored = {
        name: pair_metrics(system, trial.pairs, bootstrap) for name, system in systems.items()
    }
    heading = sentences(
        Message("Trained on {count:,} pairs.", count=len(pairs)),
        note,
        Message("Scores on {count:,} held-out pairs:", count=len(trial.pairs))
        if halves
        else Message("Scores on {count:,} pairs, by cross-validation:", count=len(trial.pairs)),
    )
    return matcher, Report.of(heading, scored, trial.outcome)


@dataclass(frozen=True)
class _Trainer:
    base: Matcher | None
    initial: InitialModel
    validation_labels: np.ndarray  # by which a checkpoint knows the split
    run: Run

    def validate_and_test(self, train: Pairs, validation: Pairs, test: Pairs) -> _Trial:
        """`validation` picks the weights and fits both calibrations."""
        matcher, outcome = self._train(train, validation, self.run)
        signals = matcher.signals(validation.a, validation.b)[0]
        self._calibrate(matcher, signals, validation.same, for_search=True)
        return _Trial(matcher, outcome, test, Predictions.from_matcher(matcher, test), validation)

    def cross_validate(self, train: Pairs, held_out: Pairs, more_folds: bool) -> _Trial:
        """For too few pairs to pick weights by: the last are kept, and all pairs calibrate.

        With `more_folds`, training is repeated with other pairs held out, while time lasts.
        """
        started = time.perf_counter()
        matcher, outcome = self._train(train, None, self.run)
        started = min(started, time.perf_counter() - outcome.seconds)  # it may have been resumed
        parts = [(matcher, held_out)]
        fold_run = replace(self.run, seconds=None, steps=outcome.steps)
        for inside in folds(train, _FOLDS, self.run.seed) if more_folds else ():
            (seconds,) = ranks.all_max(time.perf_counter() - started)
            in_time = seconds * (1 + 1 / len(parts)) < self.run.time_limit
            if not (in_time and outcome.finished) or sum(len(p) for _, p in parts) >= _ENOUGH:
                break
            rest = train.take(np.flatnonzero(~inside)) + held_out
            try:
                twin, ended = self._train(rest, None, fold_run.stage(f"fold{len(parts)}", 1))
            except DivergedError:
                break
            if ended.ended == "diverged":
                break
            outcome = replace(outcome.followed_by(ended), steps=outcome.steps)
            if ended.finished:
                parts.append((twin, train.take(np.flatnonzero(inside))))

        pairs = reduce(add, (part for _, part in parts))
        signals = np.concatenate([model.signals(part.a, part.b)[0] for model, part in parts])
        owner = np.repeat(range(len(parts)), [len(part) for _, part in parts])
        probability, threshold = np.empty((2, len(pairs)))
        for inside in folds(pairs, _CALIBRATION_FOLDS, self.run.seed):
            for number, (model, _) in enumerate(parts):
                if len(rows := np.flatnonzero(inside & (owner == number))):
                    self._calibrate(model, signals[~inside], pairs.same[~inside])
                    probability[rows] = Predictions.from_matcher(model, pairs.take(rows)).scores
                    threshold[rows] = model.threshold
        self._calibrate(matcher, signals, pairs.same, for_search=not self.base)
        return _Trial(
            matcher, outcome, pairs, Predictions(probability, threshold, signals[:, 0]), None
        )

    def _train(self, train: Pairs, validation: Pairs | None, run: Run) -> tuple[Matcher, Outcome]:
        weights, outcome = train_on_pairs(
            train, validation, self.initial, run, self.validation_labels
        )
        return self.initial.matcher(weights, run.device), outcome

    def _calibrate(
        self, matcher: Matcher, signals: np.ndarray, same: np.ndarray, for_search: bool = False
    ) -> None:
        prior = self.base.calibration if self.base else None
        matcher.calibration = fit_calibration(signals, same, prior)
        if for_search:
            search = fit_calibration(signals[:, :1], same)  # search is looser: the cosine alone
            matcher.search_calibration = replace(search, threshold=search.threshold / 2)
        elif self.base:
            matcher.search_calibration = self.base.search_calibration


def _choose(trial: _Trial, base: Matcher, seed: int) -> tuple[Matcher, dict[str, Predictions], str]:
    """The tuned matcher, or else the start with a new threshold, or else the start as it was."""
    pairs, verdicts = trial.pairs, threshold_metric(trial.pairs.same)
    before, bootstrap = (
        Predictions.from_matcher(base, pairs),
        Bootstrap(np.arange(len(pairs)), seed),
    )
    start = pair_metrics(before, pairs, bootstrap)

    def gains(predictions: Predictions) -> Draws:
        scores = pair_metrics(predictions, pairs, bootstrap)
        return {metric: scores[metric] - start[metric] for metric in (verdicts, "auc", "spearman")}

    def is_sure(gain: np.ndarray) -> bool:
        return bool(np.mean(gain > 0) >= _SURE)

    tuned = gains(trial.predictions)
    if min(gain[0] for gain in tuned.values()) >= 0 and is_sure(tuned["spearman"]):
        return trial.matcher, {BEFORE: before, AFTER: trial.predictions}, ""

    fitted_on = trial.validation or pairs
    scores, same = Predictions.from_matcher(base, fitted_on).scores, fitted_on.same
    threshold = fit_threshold(scores, same, verdicts)
    thresholds = np.full(len(pairs), threshold)
    for inside in () if trial.validation else folds(pairs, _CALIBRATION_FOLDS, seed):
        thresholds[inside] = fit_threshold(scores[~inside], same[~inside], verdicts)
    after, note = replace(before, threshold=thresholds), START_KEPT
    if is_sure(gains(after)[verdicts]):
        base = replace(base, calibration=replace(base.calibration, threshold=threshold))
        moved = Message("Its threshold is moved to {threshold:.2f}.", threshold=threshold)
        note = sentences(note, moved)
    else:
        after = before
    return base, {BEFORE: before, AFTER: after, DISCARDED: trial.predictions}, note
