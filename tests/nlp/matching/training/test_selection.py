from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from nlp import Matcher
from nlp.matching.training import selection

CASES = Path(__file__).parents[3] / "cases"


def test_tuning_on_a_few_headlines_does_no_harm(general):
    tuned = Matcher.fit(CASES / "headlines_train.csv", steps=30)
    test = pd.read_csv(CASES / "headlines_test.csv")
    before, after = (model.score(test.sentence1, test.sentence2) for model in (general, tuned))
    assert roc_auc_score(test.label, after) >= roc_auc_score(test.label, before)
    right = [(p >= m.threshold) == test.label for p, m in ((before, general), (after, tuned))]
    assert right[1].mean() >= right[0].mean()
    assert "123 pairs, by cross-validation" in tuned.report.heading


def test_labels_that_teach_nothing_leave_the_start_as_it_was(toy_matcher, toy_pairs):
    noise = toy_pairs[:120].assign(label=np.random.default_rng(1).integers(2, size=120))
    kept = Matcher.fit(noise, base=toy_matcher, steps=10)
    assert (kept.digest, kept.calibration) == (toy_matcher.digest, toy_matcher.calibration)
    assert "starting model is kept" in kept.report.heading
    assert kept.report.scores["After"] == kept.report.scores["Before"]
    assert "Tuned, not kept" in kept.report.scores


def test_a_start_that_ranks_well_gets_only_a_new_threshold(toy_matcher, toy_pairs, tmp_path):
    too_strict = replace(toy_matcher, calibration=replace(toy_matcher.calibration, threshold=1.0))
    moved = Matcher.fit(toy_pairs[:120], base=too_strict, steps=2)
    assert moved.digest == toy_matcher.digest
    assert 0.05 < moved.threshold < 0.95
    assert too_strict.threshold == 1
    assert moved.report.scores["After"]["accuracy"] > moved.report.scores["Before"]["accuracy"] + 30


@pytest.mark.parametrize("enough", [10, 300])
@pytest.mark.parametrize("given", [False, True])
def test_no_reported_pair_fitted_the_matcher_that_scores_it(
    monkeypatch, toy_matcher, toy_pairs, enough, given
):
    """Each text carries its own number, by which the spies tell the pairs apart."""
    table = toy_pairs[:240].assign(text_a=lambda t: t.text_a + t.index.astype(str))
    seen, scored = {}, []
    trainer, predictions = selection._Trainer, selection.Predictions
    train, calibrate, predict = trainer._train, trainer._calibrate, predictions.from_matcher
    text_of = {}

    def spy_train(self, pairs, validation, run):
        matcher, outcome = train(self, pairs, validation, run)
        seen[matcher] = {"weights": {*pairs.a, *(validation.a if validation else ())}}
        signals = matcher.signals

        def spy_signals(a, b):
            result = signals(a, b)
            text_of.update(zip(map(bytes, result[0]), a, strict=True))
            return result

        matcher.signals = spy_signals
        return matcher, outcome

    def spy_calibrate(self, matcher, signals, *arguments, **options):
        seen[matcher]["calibration"] = {text_of[bytes(row)] for row in signals}
        calibrate(self, matcher, signals, *arguments, **options)

    def spy_predict(matcher, pairs):
        if matcher in seen:
            assert set(pairs.a).isdisjoint(set.union(*seen[matcher].values()))
            scored.extend(pairs.a)
        return predict(matcher, pairs)

    monkeypatch.setattr(selection, "_ENOUGH", enough)
    monkeypatch.setattr(trainer, "_train", spy_train)
    monkeypatch.setattr(trainer, "_calibrate", spy_calibrate)
    monkeypatch.setattr(predictions, "from_matcher", spy_predict)
    data, validation = (table[60:], table[:60]) if given else (table, None)
    report = Matcher.fit(data, validation=validation, base=toy_matcher, steps=2).report
    assert f"Scores on {len(scored)} " in report.heading
    assert len(set(scored)) == len(scored) >= 10
