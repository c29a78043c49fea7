"""From a user's table, of whatever kind, to a calibrated matcher and its held-out scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nlp.matching.calibration import fit_calibration
from nlp.matching.columns import holds_pairs, open_texts
from nlp.matching.data import Faq, Grouped, Pairs, faq_in, hold_back, linked_groups, pairs_in
from nlp.matching.metrics import Scores, pair_baselines, pair_scores
from nlp.matching.model import Model
from nlp.matching.report import Report
from nlp.matching.settings import Columns
from nlp.matching.training.groups import fit_groups
from nlp.matching.training.pairs import learn_pairs
from nlp.matching.training.start import Start, from_base, from_characters
from nlp.normalize import normalize
from rnnkit.errors import InputError
from rnnkit.io.table import Source
from rnnkit.model_folder import as_stored
from rnnkit.settings import Cell, Run

_ANSWER_OPENING = 200  # characters of an answer that are trained on


def read_training(source: Source, columns: Columns, encoding: str | None) -> Pairs | Faq:
    table = open_texts(source, columns, encoding)
    return pairs_in(table, columns) if holds_pairs(table, columns) else faq_in(table, columns)


@dataclass(frozen=True)
class Fitting:
    base: Model | None
    cell: Cell
    dictionary: Sequence[str]
    run: Run

    def fit(self, data: Pairs | Faq, validation: Pairs | Faq | None) -> tuple[Model, Report]:
        if isinstance(data, Faq) and not isinstance(validation, Pairs):
            return self._faq(data, validation)
        if isinstance(data, Faq) or isinstance(validation, Faq):
            raise InputError("The validation table must be of the same kind as the training table.")
        if data.same.all():
            if validation:
                raise InputError("Matching pairs alone are validated on a part of themselves.")
            groups = linked_groups(data)
            return self._groups(groups, None, len(groups))
        if validation and validation.same.all():
            raise InputError("The validation table needs labels, as the training table has.")
        return self._pairs(data, validation)

    def _start(self, texts: list[str]) -> Start:
        if self.base:
            return from_base(self.base, texts, self.dictionary)
        return from_characters(texts, self.cell, self.dictionary)

    def _pairs(self, pairs: Pairs, validation: Pairs | None) -> tuple[Model, Report]:
        """Given no validation pairs, hold back some for that and some more to report on."""
        test = validation
        if validation is None or test is None:
            pairs, test = hold_back(pairs, self.run.seed, 0.05)
            pairs, validation = hold_back(pairs, self.run.seed)
        start = self._start(pairs.a + pairs.b)
        weights, outcome = learn_pairs(pairs, validation, start, self.run)
        model = calibrated(
            Model(start.shape, start.vocabulary, as_stored(weights), self.run.device),
            validation,
            self.base,
        )

        def scores(model: Model, test: Pairs = test) -> Scores:
            return pair_scores(model.compare(test.a, test.b)[0], model.calibration.threshold, test)

        rows = {"Before": scores(self.base)} if self.base else {}
        rows |= {"After": scores(model), **pair_baselines(validation, test)}
        on = f"{len(test):,} {'validation' if test is validation else 'held-out'} pairs"
        return model, Report(f"{len(pairs):,} pairs", on, rows, outcome)

    def _faq(self, faq: Faq, validation: Faq | None) -> tuple[Model, Report]:
        """An entry with one question has its answer to learn from."""
        data, held = faq.questions, None
        alone = np.flatnonzero(np.bincount(data.groups)[data.groups] == 1)
        answers = Grouped(
            [normalize(text[:_ANSWER_OPENING]) for text in faq.rows.answer.iloc[alone]],
            data.groups[alone],
        )
        answers = answers.take(np.flatnonzero([bool(text) for text in answers.texts]))
        if validation:
            groups = faq.groups_of(validation)
            held = Grouped(validation.questions.texts, groups).take(np.flatnonzero(groups >= 0))
            if not held:
                raise InputError("The validation table has none of the training table's entries.")
        return self._groups(data + answers, held, len(data))

    def _groups(self, data: Grouped, held: Grouped | None, askable: int) -> tuple[Model, Report]:
        return fit_groups(data, held, askable, self._start(data.texts), self.base, self.run)


def calibrated(model: Model, validation: Pairs, base: Model | None = None) -> Model:
    """Fit both scores to labelled pairs. Search is looser: the cosine alone, and half the bar."""
    signals = model.signals(validation.a, validation.b)[0]
    strict = fit_calibration(signals, validation.same, base.calibration if base else None)
    search = fit_calibration(signals[:, :1], validation.same)
    return replace(
        model, calibration=strict, search=replace(search, threshold=search.threshold / 2)
    )
