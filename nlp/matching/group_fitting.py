"""From an FAQ, or matching pairs alone, to a calibrated matcher and its held-out scores."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from nlp.matching import written
from nlp.matching.calibration import Calibration, fit_calibration
from nlp.matching.faq import Grouped
from nlp.matching.group_training import Encode, learn_groups
from nlp.matching.metrics import Scores, character_tfidf
from nlp.matching.model import Model
from nlp.matching.neighbours import EXACT_UP_TO
from nlp.matching.ranking import Ranking
from nlp.matching.report import Report
from nlp.matching.splitting import hold_back_members
from nlp.matching.start import Start
from rnnkit.folder import Weights, as_stored
from rnnkit.settings import Run

_RIGHT_ANSWERS_KEPT = 0.965  # the share that the threshold for "no answer" lets through
_FIRST_STAGE = 0.6


@dataclass(frozen=True)
class Trial:
    """Held-out texts, which look for their own group among the known ones."""

    known: Grouped
    asked: Grouped

    def search(
        self, encode: Encode, k: int = 5, others: tuple[str, ...] = ()
    ) -> tuple[np.ndarray, np.ndarray]:
        """Whether each hit is right, and its similarity. Rows for `others` follow, all wrong."""
        vectors = encode([*self.known.texts, *self.asked.texts, *others])
        rows, similarity = Ranking(vectors[: len(self.known)], self.known.groups).best(
            vectors[len(self.known) :], k
        )
        wanted = np.append(self.asked.groups, np.full(len(others), -1))
        return self.known.groups[rows] == wanted[:, None], similarity

    def reciprocal_rank(self, encode: Encode) -> float:
        right = self.search(encode)[0]
        return float((right / np.arange(1, right.shape[1] + 1)).sum(axis=1).mean())

    def scores(self, encode: Encode) -> Scores:
        return _top(self.search(encode)[0])

    def tfidf_hits(self) -> np.ndarray:
        """Whether each of the five entries with the nearest questions by TF-IDF is right."""
        vectorizer = character_tfidf(self.known.texts)
        order = np.argsort(self.known.groups, kind="stable")
        groups, starts = np.unique(self.known.groups[order], return_index=True)
        known, asked = (
            vectorizer.transform(self.known.texts)[order].T.tocsr(),
            vectorizer.transform(self.asked.texts),
        )
        right = []
        for i in range(0, len(self.asked), 128):
            nearest = np.maximum.reduceat((asked[i : i + 128] @ known).toarray(), starts, axis=1)
            best = np.argsort(-nearest, axis=1, kind="stable")[:, :5]
            right.append(groups[best] == self.asked.groups[i : i + 128, None])
        return np.concatenate(right)


def _top(right: np.ndarray) -> Scores:
    return {
        "top_1": 100 * float(right[:, 0].mean()),
        "top_5": 100 * float(right.any(axis=1).mean()),
    }


def fit_groups(
    data: Grouped,
    validation: Grouped | None,
    askable: int,
    start: Start,
    base: Model | None,
    run: Run,
) -> tuple[Model, Report]:
    """Only the first `askable` texts may be held back; the rest are answers.

    An FAQ is too small to waste. So, given no validation set, a first stage is measured on
    held-back texts, and a second learns those too.
    """
    known, asked = (data, validation) if validation else hold_back_members(data, askable, run.seed)
    sample = np.argsort(~np.isin(known.groups, asked.groups), kind="stable")[:EXACT_UP_TO]
    trial = Trial(known.take(sample), asked)

    def model_of(weights: Weights) -> Model:
        return Model(start.shape, start.vocabulary, as_stored(weights), run.device)

    first = run if validation else run.stage("first", _FIRST_STAGE)
    weights, outcome = learn_groups(known, trial.reciprocal_rank, start, first)
    model = model_of(weights)
    rows = {"Before": trial.scores(base.encode)} if base else {}
    strangers = _strangers(trial.known, base or model)
    right, similarity = trial.search(model.encode, others=tuple(strangers))
    rows |= {"After": _top(right[: len(asked)]), "TF-IDF": _top(trial.tfidf_hits())}
    search = fit_no_answer(right[:, :2], similarity[:, :2])
    if base and len(data) > 1.25 * askable:  # likeness to answers says little about queries
        search = base.search
    if base and not outcome.best_step:  # training only did harm
        model, search = base, base.search
    elif not validation and outcome.ended != "interrupted":
        rest = replace(run.stage("rest", 1 - _FIRST_STAGE), checkpoint=run.checkpoint)
        weights, more = learn_groups(data, None, replace(start, weights=weights), rest, 0.6)
        model = model_of(weights)
        outcome = replace(
            outcome,
            steps=outcome.steps + more.steps,
            seconds=outcome.seconds + more.seconds,
            ended=more.ended,
        )
    if model is not base:
        model = replace(model, calibration=written.strict_calibration(model, base), search=search)
    trained_on = f"{len(data):,} texts in {len(np.unique(data.groups)):,} groups"
    wanted = "their answer" if askable < len(data) else "their group"
    return model, Report(
        trained_on, f"{len(asked):,} validation texts looking for {wanted}", rows, outcome
    )


def _strangers(known: Grouped, model: Model) -> list[str]:
    """Sentences that ship with rnnkit and are about something else."""
    texts = [text for text, _, _ in written.triples(held_back=True)]
    similarity = (model.encode(texts) @ model.encode(known.texts).T).max(axis=1)
    return [text for text, near in zip(texts, similarity, strict=True) if near < 0.55]


def fit_no_answer(right: np.ndarray, similarity: np.ndarray) -> Calibration:
    """Right answers against strangers, and against what is found when the right entry is absent."""
    good = similarity[right[:, 0], 0]
    bad = np.concatenate([similarity[~right[:, 0], 0], similarity[right[:, 0], -1][::2]])
    if not len(good):
        return Calibration({"cosine": 20.0}, -18.0)  # nothing was learned: trust only near copies
    # Right answers are repeated until they weigh as much as the rest.
    scores = np.concatenate([np.resize(good, max(len(good), len(bad))), bad])[:, None]
    fitted = fit_calibration(scores, np.arange(len(scores)) < len(scores) - len(bad))
    cut = float(fitted.probability(np.quantile(good, [1 - _RIGHT_ANSWERS_KEPT])))
    return replace(fitted, threshold=min(max(cut, 0.05), 0.5))
