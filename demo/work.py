"""The functions that jobs run. Each calls the library, and returns data that can be pickled."""

from __future__ import annotations

import shutil
import zipfile
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import eval
import nlp
import timeseries
from demo.i18n import renderer
from demo.store import Dataset
from rnnkit import (
    InputError,
    Message,
    OnProgress,
    Renderer,
    limits,
    model_folder,
    open_table,
    write_table,
)

_SHOWN_ROWS, _SHOWN_SERIES, _SHOWN_STEPS = 8, 12, 1500
_MODEL_BYTES = 30_000_000
_MODEL_TABLE = 12_000_000  # entries times hidden units, by which a model's memory grows in use


def _head(header: Any, rows: Any) -> list[list[str]]:
    """The header and the first rows, as text. A message in the header stays one."""
    cells = [[str(cell)[:200] for cell in row[:12]] for row in (header, *rows[:_SHOWN_ROWS])]
    return [header, *cells[1:]] if isinstance(header[0], Message) else cells


def _check_size(size: int, model: Any = None) -> None:
    """A visitor's matcher or generator will run in the server's process, which has no cap."""
    has_table = isinstance(model, nlp.Matcher | nlp.Generator)
    table = len(model.vocabulary) * model.shape.hidden if has_table else 0
    if size > _MODEL_BYTES or table > _MODEL_TABLE:
        raise InputError("The model is too large for this page.")


def _faq_limits() -> AbstractContextManager[None]:
    return limits.limited(replace(limits.current(), rows=limits.current().rows // 10))


def column_names(data: Dataset, expected: list[str], encoding: str | None) -> list[str]:
    return open_table(data.table(), expected, encoding=encoding).columns


def score(
    model: Path, device: str, data: Dataset, options: nlp.ScoreOptions, out: Path
) -> dict[str, Any]:
    pieces = list(nlp.Matcher.load(model, device).score_table(data.path, **options.keywords()))
    write_table(pieces, out)
    first = pieces[0][:_SHOWN_ROWS].round(3).astype(object).fillna("")
    return {
        "rows": sum(map(len, pieces)),
        "matches": sum(int(piece.iloc[:, -1].sum()) for piece in pieces),
        "table": _head(first.columns, first.to_numpy()),
    }


def index(model: Path, device: str, data: Dataset, options: nlp.IndexOptions, out: Path) -> None:
    if nlp.is_index(data.path):  # its neighbour graph would be read by native code
        raise InputError("Upload the FAQ itself, not an index.")
    with _faq_limits():
        faq = nlp.Matcher.load(model, device).index(data.path, **options.keywords())
    faq.save(out)
    if out.stat().st_size > limits.current().size / 2:
        raise InputError("The FAQ is too large for this page.")


def dedupe(
    model: Path, device: str, data: Dataset, options: nlp.DedupeOptions, kept: Path, removed: Path
) -> dict[str, Any]:
    duplicates = nlp.Matcher.load(model, device).dedupe(data.path, **options.keywords())
    write_table([duplicates.kept], kept, header=duplicates.has_header)
    write_table([duplicates.removed], removed)
    shown, groups = {*list(duplicates.groups)[:50]}, dict[str, list[tuple[str, float]]]()
    for row, kept_row, kept_text, probability in duplicates.removed.iloc[:, -4:].to_numpy():
        if kept_row in shown and len(group := groups.setdefault(kept_text[:200], [])) < _SHOWN_ROWS:
            group.append((duplicates.texts[row][:200], probability))
    return {"kept": len(duplicates.kept), "removed": len(duplicates.removed), "groups": groups}


def forecast(
    model: Path, device: str, data: Dataset, options: timeseries.BacktestOptions, out: Path
) -> dict[str, Any]:
    forecaster = timeseries.Forecaster.load(model, device)
    if data.fit and not forecaster.config:
        forecaster = data.fit(device)
    panel = forecaster.read(data.table(), **options.keywords(timeseries.Layout))
    ahead = forecaster.forecast(panel, options.horizon)
    write_table(timeseries.rounded_chunks(ahead), out)
    try:
        backtest = forecaster.backtest(panel, options.horizon, options.cuts)
        verdict, mood, past = backtest.verdict, backtest.mood, backtest.forecasts
        # The index has the library's own names, which pandas has made plain strings.
        scores = {Message(name): row for name, row in backtest.scores.to_dict("index").items()}
    except InputError as error:
        verdict, mood, past, scores = error.message, "unsure", None, {}
    return {
        "charts": timeseries.forecast_charts(panel, ahead, _SHOWN_SERIES, _SHOWN_STEPS, past),
        "series": len(panel.names),
        "verdict": verdict,
        "mood": mood,
        "beats_baselines": mood == "good",
        "scores": scores,
        "forecast": pd.concat(timeseries.rounded_chunks(ahead[:10_000])).to_dict("records"),
    }


def preview(task: str, data: Dataset, options: Any) -> list[list[str]]:
    """The first rows as the model will get them. The notes say how the file was read."""
    if task == "generator":
        text = nlp.read_corpus(data.path, options.encoding, options.items).train[:3000]
        return _head([Message("Text")], [[line] for line in text.split("\n") if line])
    if task == "forecaster":
        layout = options.keywords(timeseries.Layout)
        panel = timeseries.Forecaster.load().read(data.table(), **layout)
        dates, values = panel.history(0, _SHOWN_ROWS, panel.ends[panel.block[0]])
        steps = zip(pd.Series(dates).astype(str), values, strict=True)
        header = [Message("Series"), Message("Date"), Message("Actual")]
        return _head(header, [[panel.names[0], *step] for step in steps])
    texts = nlp.read_pairs_or_faq(data.path, options)
    if isinstance(texts, nlp.Faq):
        header = [Message("Question"), Message("Entry")]
        return _head(header, texts.rows[["text", "label"]].to_numpy())
    rows = [[*texts.as_typed(i), f"{texts.labels[i]:g}"] for i in range(len(texts))[:_SHOWN_ROWS]]
    return _head([Message("Text A"), Message("Text B"), Message("Label")], rows)


def train(
    task: str, data: Dataset, keywords: dict[str, Any], out: Path, progress: OnProgress
) -> dict[str, Any]:
    model: Any
    keywords["progress"] = progress
    if task == "matcher":
        model = nlp.Matcher.fit(data.path, **keywords)
        summary, scores = model.report.heading, model.report.scores
    elif task == "generator":
        model = nlp.Generator.fit(data.path, **keywords)
        summary, scores = str(model.report), {}
    else:
        model = timeseries.Forecaster.fit(data.table(), **keywords)
        summary, scores = model.choice, {}
    model.save(out)
    _check_size(sum(file.stat().st_size for file in out.iterdir()), model)
    steps = model.outcome.steps if model.outcome else 0
    return {"summary": summary, "scores": scores, "steps": steps}


def unpack(archive: Path, out: Path) -> str:
    """Write a model's four files under their own names, check that it runs, and give its task."""
    out.mkdir()
    try:
        with zipfile.ZipFile(archive) as packed:
            wanted = {
                Path(m.filename).name: m
                for m in packed.infolist()
                if Path(m.filename).name in model_folder.FILES
            }
            _check_size(size := sum(member.file_size for member in wanted.values()))
            for name, member in wanted.items():
                with packed.open(member) as source, (out / name).open("wb") as target:
                    shutil.copyfileobj(source, target)
    except (zipfile.BadZipFile, RuntimeError, OSError) as error:
        raise InputError("{name} is not a zip file of a model.", name=archive.name) from error
    model = eval.load_model(task := model_folder.task_of(out), out, "cpu")
    _check_size(size, model)
    if task == "matcher":
        model.match("你好", "hello")
    elif task == "generator":
        model.generate(length=2)
    return task


def evaluate(
    task: str,
    models: dict[str, Path],
    device: str,
    data: Dataset,
    options: eval.EvaluateOptions,
    language: str | None,
    out: Path,
) -> dict[str, Any]:
    if isinstance(file := data.source, str):
        write_table([data.table()], file := out / f"{data.source}.csv")
    if options.faq:
        with _faq_limits():
            nlp.open_text_table(options.faq, options).read()
    report = eval.Report.start(device, options.seed)
    try:
        result = eval.evaluate_file(report, task, models, file, options, device)
    except InputError as error:
        # A horizon is how the command chooses the forecaster.
        if task == "matcher" and "{--horizon}" in error.message.id:
            raise InputError(
                "{table} holds no sentences. For a table of series, choose {--kind=forecaster}.",
                table=file.name,
            ) from None
        raise
    assert result.predictions
    write_table(result.predictions(), out / "predictions.csv")
    page = report.html(renderer(language), language) if language else report.html(Renderer())
    (out / "report.html").write_text(page, "utf-8")
    rows = {s: {m: v for m, v in row.items() if np.isfinite(v)} for s, row in result.rows.items()}
    return {"page": page, "verdicts": [v.text for v in result.verdicts], "scores": rows}
