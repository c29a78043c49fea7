"""The jobs. Each runs in a process of its own, calls the library, and returns plain data."""

from __future__ import annotations

import logging
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import nlp
import timeseries
from demo.i18n import translator
from demo.reading import Given
from eval import EvaluateOptions, evaluate_file, load_model
from rnnkit import InputError, OnProgress, Renderer, limits, model_folder, write_table

SHOWN_ROWS, _SHOWN_SERIES, _SHOWN_STEPS = 8, 12, 1500
_MODEL_BYTES = 30_000_000
_MODEL_TABLE = 12_000_000  # entries times hidden units, by which a matcher's memory grows in use


class _Finished(Renderer):
    def format(self, id: str, /, **arguments: Any) -> str:
        return self.gettext(Renderer().format(id, **arguments))


def _table(given: Given) -> Any:
    return timeseries.installed(given.source) if isinstance(given.source, str) else given.source


def _shown(frame: pd.DataFrame) -> list[list[str]]:
    """The header and the first rows."""
    head = frame.iloc[:SHOWN_ROWS, :12].astype(object).fillna("")
    return [[str(cell)[:200] for cell in row] for row in (head.columns, *head.to_numpy())]


def _faq_options(given: Given) -> dict[str, Any]:
    named = {name: getattr(given.columns, name) for name in ("text", "label", "answer")}
    return named | {"encoding": given.encoding}


def score(model: Path, device: str, given: Given, out: Path) -> dict[str, Any]:
    matcher, (a, b) = nlp.Matcher.load(model, device), (given.columns.a, given.columns.b)
    pieces = list(matcher.score_table(given.source, a=a, b=b, encoding=given.encoding))
    write_table(pieces, out)
    matches = sum(int(piece.iloc[:, -1].sum()) for piece in pieces)
    return {"rows": sum(map(len, pieces)), "matches": matches, "table": _shown(pieces[0].round(3))}


def index(model: Path, device: str, given: Given, out: Path) -> int:
    from nlp import is_index

    if is_index(given.source):  # its neighbour graph would be read by native code
        raise InputError("Upload the FAQ itself, not an index.")
    with limits.limited(replace(limits.current(), rows=limits.current().rows // 10)):
        built = nlp.Matcher.load(model, device).index(given.source, **_faq_options(given))
    built.save(out)
    if out.stat().st_size > limits.current().size / 2:
        raise InputError("The FAQ is too large for this page.")
    return len(built)


def dedupe(
    model: Path, device: str, given: Given, threshold: float | None, kept: Path, removed: Path
) -> dict[str, Any]:
    found = nlp.Matcher.load(model, device).dedupe(
        given.source, text=given.columns.text, threshold=threshold, encoding=given.encoding
    )
    write_table([found.kept], kept, header=found.has_header)
    write_table([found.removed], removed)
    added = found.removed.iloc[:, -4:].set_axis(["row", "kept_row", "kept", "probability"], axis=1)
    groups = [
        (
            rows.kept.iloc[0][:200],
            [
                (found.texts[r][:200], p)
                for r, p in zip(rows.row[:8], rows.probability, strict=False)
            ],
        )
        for _, rows in added[added.kept_row.isin([*found.groups][:50])].groupby("kept_row")
    ]
    return {"kept": len(found.kept), "removed": len(added), "groups": groups}


def copied(sample: str, corpus: Path) -> Any:
    return nlp.Generator.copied(sample, corpus)


def forecast(model: Path, device: str, given: Given, horizon: int, out: Path) -> dict[str, Any]:
    from timeseries import for_writing

    forecaster = timeseries.Forecaster.load(model, device)
    panel = forecaster.read(_table(given), **given.layout, encoding=given.encoding)
    if given.source == "seattle" and panel.is_yes_no and not forecaster.config:
        from timeseries.weather import fit_seattle_rain

        if horizon != 1:
            logging.getLogger("rnnkit").info("This example forecasts one day ahead.")
        forecaster, horizon = fit_seattle_rain(steps=150, device=device), 1
        panel = forecaster.read(_table(given))
    ahead, past = forecaster.forecast(panel, horizon), None
    write_table(for_writing(ahead), out)
    try:
        past = forecaster.backtest(panel, horizon)
        verdict = past.verdict
    except InputError as error:
        verdict = str(error)
    curves = []
    for series, name in enumerate(panel.names[:_SHOWN_SERIES]):
        dates, values = panel.history(series, _SHOWN_STEPS, panel.ends[panel.block[series]])
        tried = past.forecasts[past.forecasts.unique_id == name] if past else ahead[:0]
        curves.append({
            "name": str(name), "past": pd.DataFrame({"ds": dates, "y": values}),
            "ahead": ahead[ahead.unique_id == name],
            "tried": tried[tried.ds >= dates[0]].drop_duplicates("ds").sort_values("ds"),
        })  # fmt: skip
    return {
        "curves": curves,
        "series": len(panel.names),
        "verdict": verdict,
        "beats_baselines": bool(past and past.beats_baselines),
        "scores": past.scores.to_dict("index") if past else {},
        "head": pd.concat(for_writing(ahead[:10_000])).to_dict("records"),
    }


def preview(task: str, given: Given) -> list[list[str]]:
    """The first rows as the model will get them. The notes say how the file was read."""
    if task == "generator":
        from nlp import read_corpus

        lines = read_corpus(given.source, given.encoding).train[:3000].split("\n")
        return _shown(pd.DataFrame({"Text": [line for line in lines if line]}))
    if task == "forecaster":
        panel = timeseries.Forecaster.load().read(
            _table(given), **given.layout, encoding=given.encoding
        )
        dates, values = panel.history(0, SHOWN_ROWS, panel.ends[panel.block[0]])
        dated = pd.Series(dates).astype(str)
        return _shown(pd.DataFrame({"Series": panel.names[0], "Date": dated, "Actual": values}))
    from nlp import Faq

    data = nlp.read_pairs_or_faq(given.source, replace(given.columns, encoding=given.encoding))
    if isinstance(data, Faq):
        return _shown(data.rows[["text", "label"]].set_axis(["Question", "Entry"], axis=1))
    rows = [[*data.as_typed(i), f"{data.labels[i]:g}"] for i in range(len(data))[:SHOWN_ROWS]]
    return _shown(pd.DataFrame(rows, columns=["Text A", "Text B", "Label"]))


def train(
    task: str, base: Path | None, device: str, given: Given, seconds: float, horizon: int,
    out: Path, progress: OnProgress,
) -> dict[str, Any]:  # fmt: skip
    run: dict[str, Any] = {"seconds": seconds, "device": device, "progress": progress}
    run["encoding"] = given.encoding
    if task == "matcher":
        matcher = nlp.Matcher.fit(given.source, base=base, **given.columns.keywords(**run))
        matcher.save(out)
        assert matcher.report
        return _trained(matcher, matcher.report.heading, matcher.report.scores)
    if task == "generator":
        generator = nlp.Generator.fit(given.source, base=base, **run)
        generator.save(out)
        return _trained(generator, str(generator.report), {})
    forecaster = timeseries.Forecaster.fit(_table(given), horizon, **given.layout, **run)
    forecaster.save(out)
    return _trained(forecaster, forecaster.choice, {})


def _trained(model: Any, summary: str, scores: dict[str, Any]) -> dict[str, Any]:
    return {
        "summary": summary,
        "scores": scores,
        "steps": model.outcome.steps if model.outcome else 0,
    }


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
            if sum(member.file_size for member in wanted.values()) > _MODEL_BYTES:
                raise InputError("The model is too large for this page.")
            for name, member in wanted.items():
                with packed.open(member) as source, (out / name).open("wb") as target:
                    shutil.copyfileobj(source, target)
    except (zipfile.BadZipFile, RuntimeError, OSError) as error:
        raise InputError("{name} is not a zip file of a model.", name=archive.name) from error
    model = load_model(task := model_folder.task_of(out), out, "cpu")
    if task == "matcher":
        if len(model.vocabulary) * model.shape.hidden > _MODEL_TABLE:
            raise InputError("The model is too large for this page.")
        model.match("你好", "hello")
    elif task == "generator":
        if len(model.vocabulary) * model.shape.hidden > _MODEL_TABLE:
            raise InputError("The model is too large for this page.")
        model.generate(length=2)
    return task


def evaluate(
    task: str, homes: dict[str, Path], device: str, given: Given, train: Path | None,
    horizon: int | None, language: str, out: Path,
) -> dict[str, Any]:  # fmt: skip
    from eval import Report

    if isinstance(data := given.source, str):
        write_table([_table(given)], data := out / f"{given.source}.csv")
    options = EvaluateOptions(
        **given.columns.keywords(encoding=given.encoding),
        **given.layout,
        train=train,
        horizon=horizon,
    )
    report = Report.start(device, options.seed)
    result = evaluate_file(report, task, homes, data, options, device)
    assert result.predictions
    write_table(result.predictions(), out / "predictions.csv")
    page = report.html(_Finished(translator(language)), language)
    (out / "report.html").write_text(page, "utf-8")
    rows = {s: {m: v for m, v in row.items() if np.isfinite(v)} for s, row in result.rows.items()}
    return {"page": page, "verdicts": [v.text for v in result.verdicts], "scores": rows}
