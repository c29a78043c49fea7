"""From an FAQ, or matching pairs alone, to a calibrated matcher and its held-out scores."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nlp.matching.calibration import Calibration, fit_calibration
from nlp.matching.data import Grouped, hold_back_members
from nlp.matching.metrics import Scores, character_tfidf
from nlp.matching.model import Model
from nlp.matching.neighbours import EXACT_UP_TO
from nlp.matching.network import Reading, SiameseNetwork
from nlp.matching.report import Report
from nlp.matching.search import Ranking, centres_of
from nlp.matching.training import replay
from nlp.matching.training.pairs import (
    Loss,
    adversarial_loss,
    batch_at,
    engine_of,
    network_at,
    pair_loss,
    token_dropout,
)
from nlp.matching.training.start import Start
from nlp.sequences import Sequences
from rnnkit.device import to_device
from rnnkit.model_folder import Weights, as_stored
from rnnkit.nn.checkpoint import fingerprint
from rnnkit.nn.optimizers import Schedule
from rnnkit.nn.training import Task, seeded, train
from rnnkit.settings import Outcome, Run

_SCALE, _MARGIN = 11.0, 0.15
_DROPOUT, _GROUP_FORGET = 0.35, 0.15
_SMALL = 5000  # texts; fewer leave time for small batches and an adversary
_RIVALS = 2048  # groups that a text is told apart from in one step
_REHEARSE_EVERY = 4

Encode = Callable[[list[str]], np.ndarray]


def learn_groups(
    data: Grouped,
    score: Callable[[Encode], float] | None,
    start: Start,
    run: Run,
    effort: float = 1.0,
) -> tuple[Weights, Outcome]:
    """With no `score` to validate by, the last weights are kept."""
    vocabulary, fresh = start.vocabulary, start.weights is None
    texts, groups = vocabulary.tokenize(data.texts), np.unique(data.groups, return_inverse=True)[1]
    rehearsal = replay.as_pairs(replay.triples(held_back=False))
    with seeded(run) as device:
        network = network_at(start, data.texts, _DROPOUT).to(device).eval()

        def encode(texts: list[str]) -> np.ndarray:
            return engine_of(network).encode(vocabulary.tokenize(texts))

        centres = torch.tensor(centres_of(encode(data.texts), groups), device=device)
        marks = nn.Embedding.from_pretrained(centres, freeze=False, sparse=True)
        belong, steps = _group_loss(network, marks, texts, groups, run.seed)
        # Groups say nothing about negation and the like, so the strict score is kept in practice.
        strict, _ = pair_loss(network, rehearsal, vocabulary, 24, run.seed, ranking=0, in_batch=0)

        def loss(step: int) -> Tensor:
            turn, off_turn = divmod(step, _REHEARSE_EVERY)
            return belong(step) if off_turn else belong(step) + strict(turn)

        schedule = Schedule(
            4e-3 if fresh else 1.4e-3,
            enough_steps=effort * max(250, 14 * steps),
            validations=4,
            keep_start=score is not None,
            rates=() if fresh else (("0.embedding", 7.0), ("0.project", 0.3)),
        )
        both, identity = (
            nn.ModuleList([network, marks]),
            fingerprint(data.texts, groups, start.digest),
        )
        task = Task(
            both,
            loss,
            lambda: score(encode) if score else 0,
            schedule,
            identity,
            spares_weights=True,
        )
        outcome = train(task, run)
    return network.weights(), outcome


def _group_loss(
    network: SiameseNetwork, marks: nn.Embedding, texts: Sequences, groups: np.ndarray, seed: int
) -> tuple[Loss, int]:
    """A step's loss, and the steps in an epoch."""
    count, device = marks.num_embeddings, network.device
    batch, push = (64, 0.2) if len(texts) < _SMALL else (128, 0.0)
    rows_at, steps = batch_at(texts.lengths, batch, seed)

    def loss(step: int) -> Tensor:
        rows, rivals = rows_at(step), np.arange(count)
        if count > _RIVALS:
            drawn = np.random.default_rng([seed, step]).integers(count, size=_RIVALS)
            rivals = np.union1d(drawn, groups[rows])
        own = to_device(np.searchsorted(rivals, groups[rows]), device)
        directions = functional.normalize(marks(to_device(rivals, device)))
        margins = _MARGIN * functional.one_hot(own, len(rivals))

        def cost(reading: Reading) -> Tensor:
            with torch.autocast(device.type, enabled=False):
                cosines = reading.vectors @ directions.T
            return functional.cross_entropy(_SCALE * (cosines - margins), own)

        ids = token_dropout(network.tensor(texts.take(rows)), _GROUP_FORGET)
        return adversarial_loss(network, ids, cost, push)

    return loss, steps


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
        model = replace(model, calibration=replay.strict_calibration(model, base), search=search)
    trained_on = f"{len(data):,} texts in {len(np.unique(data.groups)):,} groups"
    wanted = "their answer" if askable < len(data) else "their group"
    return model, Report(
        trained_on, f"{len(asked):,} validation texts looking for {wanted}", rows, outcome
    )


def _strangers(known: Grouped, model: Model) -> list[str]:
    """Sentences that ship with rnnkit and are about something else."""
    texts = [text for text, _, _ in replay.triples(held_back=True)]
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
