"""Evaluate any models on a user's own file: pairs, FAQ queries, text or series."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import nlp
import timeseries
from eval.results import Result
from nlp.matching.settings import Columns
from rnnkit import InputError, model_folder
from rnnkit.io.table import Table
from rnnkit.io.write import with_columns
from rnnkit.notes import collected

if TYPE_CHECKING:
    from eval.report import Report
    from nlp import Generator, Matcher
    from timeseries import Forecaster

_DEV_PAIRS = 20_000  # of the training file, on which the baselines' thresholds are fitted


@dataclass(frozen=True)
class Job:
    """A file to evaluate on, and how to read it."""

    data: Path
    train: Path | None = None
    faq: Path | None = None
    horizon: int | None = None
    cuts: int | None = None
    columns: Columns = field(default_factory=Columns)
    layout: dict[str, Any] = field(default_factory=dict)
    encoding: str | None = None
    seed: int = 0

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.data, self.train, self.faq) if path]


def find_models(names: Sequence[str], forecasting: bool) -> tuple[str, dict[str, Path]]:
    """The one task that these models do, and each one's folder by a short name.

    `general` is both a matcher and a forecaster: the other models or `forecasting` say which.
    """
    homes = {
        name: model_folder.find(name, (nlp.PRETRAINED_DIR, timeseries.PRETRAINED_DIR))
        for name in names
    }
    if not (tasks := set.intersection(*map(set, homes.values()))):
        raise InputError("The models are of different kinds. Evaluate one kind at a time.")
    task = tasks.pop() if len(tasks) == 1 else "forecaster" if forecasting else "matcher"
    short = [own[task].resolve().name for own in homes.values()]
    shown = short if len(set(short)) == len(short) else list(homes)
    return task, {name: own[task] for name, own in zip(shown, homes.values(), strict=True)}


def load(task: str, path: Path, device: str) -> Any:
    kind = timeseries.Forecaster if task == "forecaster" else getattr(nlp, task.capitalize())
    return kind.load(path, device)


def add_to(report: Report, task: str, homes: Mapping[str, Path], job: Job, device: str) -> Result:
    """Evaluate the models in `homes`, and put the result, notes and hashes in `report`."""
    judges: dict[str, Callable[[Any, Job], Result]] = {
        "matcher": _matchers,
        "generator": _generators,
        "forecaster": _forecasters,
    }
    with collected() as notes:
        result = judges[task]({name: load(task, home, device) for name, home in homes.items()}, job)
    report.results["data"] = [result]
    report.add_notes(notes, job.files)
    for role, path in (("data", job.data), ("train", job.train), ("faq", job.faq)):
        if path:
            report.record(f"{role}: {path.name}", path)
    for name, home in homes.items():
        report.record(f"{task}: {name}", home)
    return result


def _matchers(matchers: Mapping[str, Matcher], job: Job) -> Result:
    from nlp.matching.columns import holds_pairs, open_texts

    table = open_texts(job.data, job.columns, job.encoding)
    if not table.head().stack().str.contains(r"[^\W\d_]{2}").mean() > 0.1:
        raise InputError(f"{table.name} holds no sentences. For a forecaster, give --horizon.")
    pairs = not job.faq and holds_pairs(table, job.columns)
    return (_pairs if pairs else _queries)(matchers, table, job)


def _pairs(matchers: Mapping[str, Matcher], table: Table, job: Job) -> Result:
    from eval.scoring.pairs import score_pairs
    from nlp.matching.data import pairs_in, read_pairs

    test = pairs_in(table, job.columns, frame := table.read())
    if test.same.all():
        raise InputError(
            f"{table.name} has no labels to score against. Name them with --label or, if it is "
            "an FAQ, name its questions with --text."
        )
    train = dev = read_pairs(job.train, job.columns, job.encoding) if job.train else None
    if train:
        dev = train.take(np.random.default_rng(job.seed).permutation(len(train))[:_DEV_PAIRS])
        dev = dev if 0 < dev.same.sum() < len(dev) else None
    result, said = score_pairs(job.data.name, "", matchers, test, job.seed, dev, train)
    added: dict[str, np.ndarray] = {}
    for name, own in said.items():
        added |= {f"{name} probability": own.scores.round(6), f"{name} is_match": own.matches}
    assert test.typed is not None
    scores = pd.DataFrame(added, test.typed.index)

    def predictions() -> Iterator[pd.DataFrame]:
        for start in range(0, len(frame), 50_000):
            piece = frame.iloc[start : start + 50_000]
            yield with_columns(piece, **dict(scores.reindex(piece.index)))

    return replace(result, predictions=predictions)


def _queries(matchers: Mapping[str, Matcher], table: Table, job: Job) -> Result:
    from eval.scoring.faq import hold_out, score_faq
    from nlp.matching.columns import open_texts
    from nlp.matching.data import faq_in

    asked, how = faq_in(table, job.columns, frame := table.read()), ""
    faq, train = (
        path and faq_in(open_texts(path, job.columns, job.encoding), job.columns)
        for path in (job.faq, job.train)
    )
    if not (known := faq or train):
        known, asked = hold_out(asked, job.seed)
        how = (
            "A fifth of each entry's questions are held out as queries, which flatters a model "
            "that was trained on this FAQ."
        )
    else:
        asked = asked.take(np.flatnonzero(~asked.is_name))
    seen = set(train.questions.texts) if train else None
    result, hits = score_faq(job.data.name, how, matchers, known, asked, job.seed, seen)
    added = {
        f"{name} {part}": [getattr(hit, part) for hit in own]
        for name, own in hits.items()
        for part in ("label", "probability", "is_match")
    }
    said = pd.DataFrame(added, asked.rows.index).reindex(frame.index)
    return replace(result, predictions=lambda: [with_columns(frame, **dict(said))])


def _generators(generators: Mapping[str, Generator], job: Job) -> Result:
    from eval.scoring.text import score_text
    from nlp.generation.corpus import read_corpus, read_texts

    text = read_texts(job.data, job.encoding)
    corpus = read_corpus(job.train, job.encoding, seed=job.seed) if job.train else None
    return score_text(job.data.name, "", generators, text, job.seed, corpus)


def _forecasters(forecasters: Mapping[str, Forecaster], job: Job) -> Result:
    from eval.scoring.forecasts import Trials, score_forecasts
    from timeseries.backtest import past_trials

    if job.train:
        raise InputError("A forecaster knows the dates that it was trained on. Leave out --train.")
    # The model that has seen the most dates decides which are left to test on.
    first, *_ = by_seen = sorted(
        forecasters.values(), key=lambda f: -f.design.validated_until if f.design else np.inf
    )
    horizon = job.horizon or min((f.horizon for f in by_seen if f.horizon), default=None)
    layout = {**job.layout, "encoding": job.encoding}
    panel, horizon = first.checked(job.data, horizon, layout)
    after, caveat = first.seen_until(panel)
    series, rows, actual, _ = past_trials(panel, horizon, job.cuts, after)
    back, quantiles = panel.ends[panel.block[series]] - rows, {}
    given = vars(first.layout) | {k: v for k, v in layout.items() if v is not None}
    for name, forecaster in forecasters.items():
        own = panel if forecaster is first else forecaster.checked(job.data, horizon, given)[0]
        if not np.array_equal(own.names, panel.names):
            raise InputError("The models forecast different series. Name one with --target.")
        quantiles[name] = forecaster.predictor(own)(
            series, own.ends[own.block[series]] - back, horizon
        )
    trials = Trials(panel, series, rows, actual)
    return score_forecasts(job.data.name, caveat, quantiles, trials, job.seed)
