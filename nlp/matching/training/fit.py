"""From a user's table, of whatever kind, to a calibrated matcher and its held-out scores.

This file sorts the kinds of table, and decides what is held out of an FAQ and what is reported.
`selection.py` does that for labelled pairs.
"""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, replace

import numpy as np

from nlp.matching.calibration import fit_no_answer
from nlp.matching.data import Faq, Pairs, TextGroups, read_pairs_or_faq
from nlp.matching.matcher import Matcher
from nlp.matching.metrics import Report, Retrieval
from nlp.matching.neighbours import EXACT_UP_TO
from nlp.matching.settings import MatcherFitOptions
from nlp.matching.training import initialize, replay
from nlp.matching.training.groups import train_on_groups
from nlp.matching.training.selection import AFTER, BEFORE, START_KEPT, fit_pairs
from nlp.matching.training.splits import connected_groups, hold_out_questions
from nlp.normalize import normalize
from nlp.tokenizer import read_dictionary
from rnnkit.errors import DivergedError, InputError
from rnnkit.messages import Message, log, sentences
from rnnkit.settings import Run, Source
from rnnkit.stats import Bootstrap

_ANSWER_OPENING = 200  # characters of an answer that are trained on
_FIRST_STAGE = 0.6  # of an FAQ's budget


def fit(source: Source, options: MatcherFitOptions) -> Matcher:
    data = read_pairs_or_faq(source, options)
    validation = None
    if options.validation is not None:
        validation = read_pairs_or_faq(options.validation, options)
    base = options.load_base(Matcher, options.base)
    dictionary = read_dictionary(options.dictionary) if options.dictionary else []
    matcher, report = _Trainer(base, dictionary, options).fit(data, validation)
    card = (
        f"# A Siamese {matcher.shape.cell.upper()}\n\nMade with rnnkit in "
        f"{report.outcome.steps:,} steps, seed {options.seed}. {report}"
    )
    if base:  # its credits and terms still apply
        card += "\nIt started from this model:\n\n" + textwrap.indent(base.card, "> ", bool)
    return replace(matcher, card=card, report=report)


@dataclass(frozen=True)
class _Trainer:
    """One method for each kind of data. Each gives the matcher and its report."""

    base: Matcher | None
    dictionary: list[str]
    run: MatcherFitOptions

    def fit(self, data: Pairs | Faq, validation: Pairs | Faq | None) -> tuple[Matcher, Report]:
        if isinstance(data, Faq) and not isinstance(validation, Pairs):
            return self.fit_faq(data, validation)
        if isinstance(data, Faq) or isinstance(validation, Faq):
            raise InputError("The validation table must be of the same kind as the training table.")
        if data.same.all():
            if validation:
                raise InputError("Matching pairs alone are validated on a part of themselves.")
            groups = connected_groups(data)
            return self.fit_groups(groups, None, len(groups))
        if validation and validation.same.all():
            raise InputError("The validation table needs labels, as the training table has.")
        return fit_pairs(data, validation, self.base, self._initial, self.run)

    def fit_faq(self, faq: Faq, validation: Faq | None) -> tuple[Matcher, Report]:
        """An entry with one question has its answer to learn from."""
        questions, queries = faq.questions, None
        singletons = np.flatnonzero(np.bincount(questions.groups)[questions.groups] == 1)
        openings = [normalize(text[:_ANSWER_OPENING]) for text in faq.rows.answer.iloc[singletons]]
        answers = TextGroups(openings, questions.groups[singletons])
        answers = answers.take(np.flatnonzero(list(map(bool, openings))))
        if validation:
            groups = faq.groups_of(validation)
            queries = TextGroups(validation.questions.texts, groups)
            if not (queries := queries.take(np.flatnonzero(groups >= 0))):
                raise InputError("The validation table has none of the training table's entries.")
        return self.fit_groups(questions + answers, queries, len(questions))

    def fit_groups(
        self, data: TextGroups, validation: TextGroups | None, n_questions: int
    ) -> tuple[Matcher, Report]:
        """`data` starts with `n_questions` questions, and the rest of it is answers.

        An FAQ is too small to waste. So, given no validation set, a first stage is measured on
        held-out questions, and a second learns those too.
        """
        base, run, initial = self.base, self.run, self._initial(data.texts)
        train, queries = (data, validation) if validation else _split(data, n_questions, run)
        indexed = np.argsort(~np.isin(train.groups, queries.groups), kind="stable")[:EXACT_UP_TO]
        retrieval = Retrieval(train.take(indexed), queries)
        first = run if validation else run.stage("first", _FIRST_STAGE)
        weights, outcome = train_on_groups(train, retrieval.mean_reciprocal_rank, initial, first)
        matcher = initial.matcher(weights, run.device)

        out_of_scope = replay.out_of_scope(retrieval.indexed, base or matcher)
        with_out_of_scope = replace(retrieval, queries=queries + out_of_scope)
        right, similarity = with_out_of_scope.search(matcher.encode_normalized)
        hits = {BEFORE: retrieval.search(base.encode_normalized)[0]} if base else {}
        hits |= {AFTER: right[: len(queries)], "TF-IDF": retrieval.search_by_tfidf()}
        bootstrap = Bootstrap.without_resamples(len(queries))
        scored = {name: retrieval.metrics(right, bootstrap) for name, right in hits.items()}

        note = ""
        if base and not (outcome.best_step and hits[AFTER][:, 0].sum() >= hits[BEFORE][:, 0].sum()):
            matcher, note, scored[AFTER] = base, START_KEPT, scored[BEFORE]
        else:
            if not validation and outcome.finished:
                rest = replace(run.stage("rest", 1 - _FIRST_STAGE), checkpoint=run.checkpoint)
                initial = replace(initial, weights=weights)
                try:
                    weights, second = train_on_groups(data, None, initial, rest, effort=0.6)
                    matcher, outcome = (
                        initial.matcher(weights, run.device),
                        outcome.followed_by(second),
                    )
                    note = Message(
                        "The validation texts were learned last, after they were scored."
                    )
                except DivergedError:
                    log.warning(Message("The last stage diverged, so the first stage is kept."))
                    outcome = replace(outcome, ended="diverged")
            matcher.calibration = replay.pair_calibration(matcher, base)
            matcher.search_calibration = (
                base.search_calibration  # likeness to answers says little about real queries
                if base and len(data) > 1.25 * n_questions
                else fit_no_answer(right[:, :2], similarity[:, :2])
            )
        trained = Message(
            "Trained on {count:,} texts in {groups:,} groups.",
            count=len(data),
            groups=len(np.unique(data.groups)),
        )
        scores = Message(
            "Scores on {queries:,} validation texts looking for {target}:",
            queries=len(queries),
            target=Message("their answer") if n_questions < len(data) else Message("their group"),
        )
        return matcher, Report.of(sentences(trained, note, scores), scored, outcome)

    def _initial(self, texts: list[str]) -> initialize.InitialModel:
        if self.base:
            return initialize.from_base(self.base, texts, self.dictionary)
        return initialize.from_characters(texts, self.run.cell or "lstm", self.dictionary)


def _split(data: TextGroups, n_questions: int, run: Run) -> tuple[TextGroups, TextGroups]:
    """The texts to train on, and a seventh of the questions to validate on."""
    count, eligible = int(np.clip(n_questions // 7, 4, 1500)), np.arange(len(data)) < n_questions
    rest, held_out = hold_out_questions(data, eligible, count, run.seed)
    if len(held_out) < 2 or len(np.unique(data.groups)) < 2:
        raise InputError(
            "There is too little to learn from. Training needs two entries or more, and a few that "
            "have a second question or an answer. A plain list can be searched with no training."
        )
    return data.take(rest), data.take(held_out)
