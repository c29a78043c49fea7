"""Evaluate any models on a user's own file: pairs, FAQ queries, text or series."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import nlp
import timeseries
from eval.results import Result
from eval.settings import EvaluateOptions
from rnnkit import InputError, Message, Table, collect_notes, model_folder, with_columns

if TYPE_CHECKING:
    from eval.report import Report

_DEV_PAIRS = 20_000  # of the training file, on which the baselines' thresholds are fitted

Models = Mapping[str, Any]  # by the name that the report gives each


def find_models(names: Sequence[str], forecasting: bool) -> tuple[str, dict[str, Path]]:
    """The one task that these models do, and each one's folder by a short name.

    `general` is both a matcher and a forecaster: the other models or `forecasting` say which.
    """
    bundled = nlp.PRETRAINED_DIR, timeseries.PRETRAINED_DIR
    by_task = {name: model_folder.find(name, bundled) for name in names}
    if not (tasks := set.intersection(*map(set, by_task.values()))):
        raise InputError("The models are of different kinds. Evaluate one kind at a time.")
    task = tasks.pop() if len(tasks) == 1 else "forecaster" if forecasting else "matcher"
    folders = {name: candidates[task] for name, candidates in by_task.items()}
    shortened = {folder.resolve().name: folder for folder in folders.values()}
    return task, shortened if len(shortened) == len(folders) else folders


def load_model(task: str, folder: Path, device: str) -> Any:
    kind = timeseries.Forecaster if task == "forecaster" else getattr(nlp, task.capitalize())
    return kind.load(folder, device)


def evaluate_file(
    report: Report,
    task: str,
    folders: Mapping[str, Path],
    data: Path,
    options: EvaluateOptions,
    device: str,
) -> Result:
    """Evaluate the models in `folders`, and put the result, notes and hashes in `report`."""
    scorers: dict[str, Callable[[Models, Path, EvaluateOptions], Result]] = {
        "matcher": _matchers,
        "generator": _generators,
        "forecaster": _forecasters,
    }
    with collect_notes() as notes:
        models = {name: load_model(task, folder, device) for name, folder in folders.items()}
        result = scorers[task](models, data, options)
    report.results["data"] = [result]
    files = {"data": data, "train": options.train, "faq": options.faq}
    report.add_notes(notes, [path for path in files.values() if path])
    for role, path in files.items():
        if path:
            report.record(f"{role}: {path.name}", path)
    for name, folder in folders.items():
        report.record(f"{task}: {name}", folder)
    return result


def _matchers(matchers: Models, data: Path, options: EvaluateOptions) -> Result:
    table = nlp.open_text_table(data, options)
    if not table.head().stack().str.contains(r"[^\W\d_]{2}").mean() > 0.1:
        raise InputError(
            "{table} holds no sentences. For a forecaster, give {--horizon}.", table=table.name
        )
    score = _pairs if not options.faq and nlp.is_pair_table(table, options) else _queries
    frame = table.read()
    result, added = score(matchers, table, frame, options)

    def predictions() -> Iterator[pd.DataFrame]:
        for start in range(0, len(frame), 50_000):
            rows = frame.iloc[start : start + 50_000]
            yield with_columns(rows, **dict(added.reindex(rows.index)))

    return replace(result, title=data.name, predictions=predictions)


def _pairs(
    matchers: Models, table: Table, frame: pd.DataFrame, options: EvaluateOptions
) -> tuple[Result, pd.DataFrame]:
    """The result, and the columns that the predictions add, by line."""
    from eval.scoring.pairs import score_pairs

    test = nlp.pairs_from_table(table, frame, options)
    if test.same.all():
        raise InputError(
            "{table} has no labels to score against. Name them with {--label} or, if it is an FAQ, "
            "name its questions with {--text}.",
            table=table.name,
        )
    train = dev = nlp.read_pairs(options.train, options) if options.train else None
    if train:
        dev = train.take(np.random.default_rng(options.seed).permutation(len(train))[:_DEV_PAIRS])
        dev = dev if 0 < dev.same.sum() < len(dev) else None
    result, predictions = score_pairs("", "", matchers, test, options.seed, dev, train)
    added: dict[str, np.ndarray] = {}
    for name, model in predictions.items():
        added |= {f"{name} probability": model.scores.round(6), f"{name} is_match": model.matches}
    assert test.original is not None
    return result, pd.DataFrame(added, test.original.index)


def _queries(
    matchers: Models, table: Table, frame: pd.DataFrame, options: EvaluateOptions
) -> tuple[Result, pd.DataFrame]:
    from eval.scoring.faq import score_faq

    queries, method = nlp.faq_from_table(table, frame, options), ""
    faq, train = (path and nlp.read_faq(path, options) for path in (options.faq, options.train))
    is_question = ~queries.is_entry_name
    if indexed := faq or train:
        queries = queries.take(np.flatnonzero(is_question))
    else:
        distinct = np.flatnonzero(~pd.Series(queries.questions.texts).duplicated())
        queries, is_question = queries.take(distinct), is_question[distinct]
        count = max(int(is_question.sum()) // 5, 1)
        rest, held_out = nlp.hold_out_questions(queries.questions, is_question, count, options.seed)
        if not len(held_out):
            raise InputError(
                "No entry of this FAQ has two questions, so none can be held out. Evaluate on "
                "labelled queries, and give the FAQ as {--faq}."
            )
        indexed, queries = queries.take(rest), queries.take(np.sort(held_out))
        method = Message(
            "A fifth of the questions are held out as queries, which flatters a model that was "
            "trained on this FAQ."
        )
    seen = set(train.questions.texts) if train else None
    result, first_hits = score_faq("", method, matchers, indexed, queries, options.seed, seen)
    added = {
        f"{name} {field}": [getattr(hit, field) for hit in hits]
        for name, hits in first_hits.items()
        for field in ("label", "probability", "is_match")
    }
    return result, pd.DataFrame(added, queries.rows.index)


def _generators(generators: Models, data: Path, options: EvaluateOptions) -> Result:
    from eval.scoring.text import score_text

    text, seed = nlp.read_texts(data, options.encoding), options.seed
    corpus = nlp.read_corpus(options.train, options.encoding, seed=seed) if options.train else None
    return score_text(data.name, "", generators, text, seed, corpus)


def _forecasters(forecasters: Models, data: Path, options: EvaluateOptions) -> Result:
    from eval.scoring.forecasts import score_forecasts

    if options.train:
        raise InputError("A forecaster knows the dates that it learned. Leave out {--train}.")
    # The model that has seen the most dates decides which are left to test on.
    models = forecasters.values()
    first = max(models, key=lambda model: model.config.validated_until if model.config else -np.inf)
    horizon = options.horizon or min((m.horizon for m in models if m.horizon), default=None)
    layout = {
        name: value for name, value in vars(first.layout).items() if getattr(options, name) is None
    }
    options = replace(options, horizon=horizon, **layout)
    panel, horizon = first.prepare(data, options)
    after, caveat = first.testable_after(panel)
    cutoffs = timeseries.Cutoffs.in_past(panel, horizon, options.cuts, after)
    series, quantiles = cutoffs.series, {}
    age = panel.ends[panel.block[series]] - cutoffs.rows
    for name, model in forecasters.items():
        read = panel if model is first else model.prepare(data, options)[0]  # with its own inputs
        if not np.array_equal(read.names, panel.names):
            raise InputError("The models forecast different series. Name one with {--target}.")
        quantiles[name] = model.predictor(read)(
            series, read.ends[read.block[series]] - age, horizon
        )
    return score_forecasts(data.name, caveat, quantiles, cutoffs, options.seed)
