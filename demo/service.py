"""Everything that a visitor can do. The tabs and the API both call this, and only format."""

from __future__ import annotations

import csv
import functools
import re
import shutil
import threading
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from demo import work
from demo.guard import Caps
from demo.jobs import JobResult, Jobs
from demo.store import Dataset, Store, StoredModel
from eval import EvaluateOptions, load_model
from nlp import (
    Columns,
    DedupeOptions,
    GenerateOptions,
    Generator,
    GeneratorFitOptions,
    IndexOptions,
    MatcherFitOptions,
    PoemOptions,
    ScoreOptions,
    SearchOptions,
)
from rnnkit import FileOptions, InputError, Option, Options, Progress, check, check_names, name_key
from timeseries import BacktestOptions, ForecasterFitOptions, Layout

if TYPE_CHECKING:
    from nlp import Hit, Index, Matcher

Values = Mapping[str, Any]  # options by name, as a form or a request has them
AnyOptions = TypeVar("AnyOptions", bound=Options)
AnyFileOptions = TypeVar("AnyFileOptions", bound=FileOptions)

DEFAULT_HORIZON, DEFAULT_TRAIN_SECONDS = 12, 20
FIT_OPTIONS: dict[str, type[FileOptions]] = {
    "matcher": MatcherFitOptions,
    "generator": GeneratorFitOptions,
    "forecaster": ForecasterFitOptions,
}
EVALUATE_OPTIONS = {
    "matcher": {*Columns.options(), "train", "faq", "seed"},
    "generator": {"encoding", "train", "seed"},
    "forecaster": {*BacktestOptions.options(), "seed"},
}
READING_OPTIONS = {*Columns.options(), *Layout.options()}
_WITHHELD = ("device", "steps")  # the owner chooses the one, and the other would escape the caps
_KEPT_OPEN, _MAX_HITS, _MAX_COMPARED, _MAX_NOTES = 6, 20, 4, 30


@dataclass(frozen=True)
class FaqOptions(SearchOptions, IndexOptions):
    """The page indexes an FAQ and searches it in one step."""


def visitor_options(options_class: type[Options]) -> dict[str, Option]:
    """Those that the page and the API offer."""
    options = options_class.options()
    return {name: each for name, each in options.items() if each.help and name not in _WITHHELD}


class Service:
    def __init__(self, models: list[StoredModel], caps: Caps, device: str = "auto") -> None:
        self.store, self.jobs = Store(models, caps), Jobs(caps)
        self.caps, self.device = caps, device
        # One request is quicker on the CPU, and this process then need not import torch.
        self._shared = {
            m: load_model(m.task, m.path, "cpu") for m in models if m.task != "forecaster"
        }
        self._load_recent = functools.lru_cache(_KEPT_OPEN)(load_model)
        self._indexes: dict[tuple[str, Path, str], tuple[Index, list[str]]] = {}
        self._stops: dict[str, threading.Event] = {}

    def warm_up(self) -> None:
        """The first call compiles the engine, and the first visitor should not wait for that."""
        self.matcher("", None).match("你好", "您好")
        self.generator("", None).generate(length=2)

    def matcher(self, visitor: str, model: str | None, *texts: str) -> Matcher:
        _check_length(texts, self.caps.sentence)
        return self._load(visitor, "matcher", model)

    def generator(self, visitor: str, model: str | None, *prompts: str) -> Generator:
        _check_length(prompts, self.caps.prompt)
        return self._load(visitor, "generator", model)

    def generate(self, visitor: str, model: str | None, prompt: str, values: Values) -> str:
        options = self._parse(GenerateOptions, values)
        check("length", options.length, int, low=0, high=self.caps.length)
        _check_length(["".join(options.stops)], self.caps.sentence)
        return self.generator(visitor, model, prompt).generate(prompt, **options.keywords())

    def poem(self, visitor: str, model: str | None, first_line: str, values: Values) -> str:
        options = self._parse(PoemOptions, values)
        poet = self.generator(visitor, model, first_line, options.acrostic)
        return poet.poem(first_line, **options.keywords())

    def copied(self, visitor: str, model: str | None, sample: str, upload: object) -> Any:
        """Against an upload, or else the text that the visitor trained on. None with neither."""
        trained_on = self.store.find(visitor, "generator", model).corpus
        corpus = self.store.uploaded(upload) if upload else trained_on
        if not corpus or not corpus.exists():
            return None
        return self._run(Generator.copied, sample, corpus).value

    def score(
        self, visitor: str, model: str | None, data: Dataset, values: Values
    ) -> tuple[JobResult, Path]:
        folder = self.store.find(visitor, "matcher", model).path
        options, out = self._parse(ScoreOptions, values), self._download(data, "scored")
        return self._run(work.score, folder, self.device, data, options, out), out

    def search(
        self, visitor: str, model: str | None, data: Dataset, query: str, values: Values
    ) -> tuple[list[Hit], list[str]]:
        """The hits, and how the FAQ was read. The last few indexes are kept."""
        options, matcher = self._parse(FaqOptions, values), self.matcher(visitor, model, query)
        check("k", options.k, int, low=1, high=_MAX_HITS)
        folder = self.store.find(visitor, "matcher", model).path
        columns = IndexOptions(**options.keywords(IndexOptions))
        if not (cached := self._indexes.pop(key := (visitor, folder, repr((data, columns))), None)):
            out = self.store.new_folder(served=False) / "faq.index"
            notes = self._run(work.index, folder, self.device, data, columns, out).notes
            cached = matcher.index(out), notes
            out.unlink()
        index, notes = self._indexes[key] = cached
        for old in list(self._indexes)[:-_KEPT_OPEN]:
            self._indexes.pop(old, None)
        hits = index.search([query], **options.keywords(SearchOptions))[0] if query.strip() else []
        return hits, notes

    def dedupe(
        self, visitor: str, model: str | None, data: Dataset, values: Values
    ) -> tuple[JobResult, Path, Path]:
        folder = self.store.find(visitor, "matcher", model).path
        options = self._parse(DedupeOptions, values)
        files = self._download(data, "kept"), self._download(data, "removed")
        return self._run(work.dedupe, folder, self.device, data, options, *files), *files

    def forecast(
        self, visitor: str, model: str | None, data: Dataset, values: Values
    ) -> tuple[JobResult, Path]:
        folder = self.store.find(visitor, "forecaster", model).path
        options = self._parse_for(data, BacktestOptions, values)
        out = self._download(data, "forecast")
        return self._run(work.forecast, folder, self.device, data, options, out), out

    def preview(self, task: str, data: Dataset, values: Values) -> JobResult:
        options = self._parse_for(data, FIT_OPTIONS[_check_task(task)], values)
        return self._run(work.preview, task, data, options)

    def train(
        self, visitor: str, task: str, data: Dataset, name: str, values: Values
    ) -> Iterator[Progress | JobResult]:
        """Progress, and at last the outcome with the new model's `name`."""
        options = self._parse_for(data, FIT_OPTIONS[_check_task(task)], values)
        keywords = options.keywords(device=self.device)
        if not 1 <= (seconds := keywords["seconds"] or 0) <= self.caps.train_seconds:
            raise InputError(
                "Training here takes from 1 to {limit} seconds.", limit=self.caps.train_seconds
            )
        if "base" in keywords:  # a visitor gives a model's name, never its path
            base = values.get("base") and keywords["base"]
            keywords["base"] = self.store.find(visitor, task, base).path if base else None
        self.store.check_room(visitor)
        out, stop = self.store.new_folder(served=False) / "model", threading.Event()
        self._stops.setdefault(visitor, stop)
        try:
            for update in self.jobs.train(
                work.train, task, data, keywords, out, seconds=seconds, stop=stop
            ):
                if isinstance(update, JobResult):
                    corpus = data.path if task == "generator" else None
                    model = self.store.add(visitor, task, name or data.path.stem, out, corpus)
                    update.value["name"] = model.name
                    update = self._without_paths(update)
                yield update
        finally:
            if self._stops.get(visitor) is stop:
                del self._stops[visitor]

    def stop_training(self, visitor: str) -> None:
        if stop := self._stops.get(visitor):
            stop.set()

    def pack(self, visitor: str, name: str) -> Path:
        """A visitor may download their own models, and none of the owner's."""
        for model in self.store.owned(visitor):
            if model.name == name:
                out = self.store.new_folder(served=True) / name
                return Path(shutil.make_archive(str(out), "zip", model.path))
        raise InputError("There is no model called {name!r:.40} on this page.", name=name)

    def unpack(self, visitor: str, archive: Path) -> StoredModel:
        self.store.check_room(visitor)
        out = self.store.new_folder(served=False) / "model"
        task = self._run(work.unpack, archive, out).value
        return self.store.add(visitor, task, archive.stem, out, None)

    def evaluate(
        self,
        visitor: str,
        task: str,
        names: Sequence[str],
        data: Dataset,
        values: Values,
        language: str | None = None,
    ) -> tuple[JobResult, Path, Path]:
        """The report is for the page in `language`, or with None for a program's caller."""
        if len(names) > _MAX_COMPARED:
            raise InputError("Compare {limit} models at most.", limit=_MAX_COMPARED)
        models = [self.store.find(visitor, _check_task(task), name) for name in names or [""]]
        folders = {model.name: model.path for model in models}
        unused = dict.fromkeys(visitor_options(EvaluateOptions).keys() - EVALUATE_OPTIONS[task])
        options = self._parse_for(data, EvaluateOptions, {**values, **unused})
        out = self.store.new_folder(served=True)
        result = self._run(work.evaluate, task, folders, self.device, data, options, language, out)
        return result, out / "report.html", out / "predictions.csv"

    def _parse(self, options_class: type[AnyOptions], values: Values) -> AnyOptions:
        """A blank value leaves the default, and a path must be that of an upload."""
        offered, parsed = visitor_options(options_class), {}
        check_names((name for name in values if name not in READING_OPTIONS), offered)
        for name, value in values.items():
            if name not in offered or value in (None, ""):
                continue
            option = offered[name]
            # Prose, such as a stop text, keeps its spaces. A column's name does not.
            is_prose = option.type is str and not issubclass(options_class, FileOptions)
            if option.type is Path:
                parsed[name] = self.store.uploaded(value)
            elif not isinstance(value, str) or is_prose:
                parsed[name] = value
            elif text := value.strip()[:200]:
                parsed[name] = _from_text(option, text)
        return options_class.of(parsed)

    def _parse_for(
        self, data: Dataset, options_class: type[AnyFileOptions], values: Values
    ) -> AnyFileOptions:
        """Text with commas names several columns of `data`, unless one column has that name."""
        options = self._parse(options_class, {**values, **data.options})
        for name, option in options_class.options().items():
            text = getattr(options, name)
            if option.repeatable and isinstance(text, str) and (names := _split(text)) != [text]:
                columns = self._run(work.column_names, data, [text, *names], options.encoding).value
                if name_key(text) not in map(name_key, columns):
                    options = options_class.of(options.keywords() | {name: names})
        return options

    def _load(self, visitor: str, task: str, name: str | None) -> Any:
        model = self.store.find(visitor, task, name)
        return self._shared.get(model) or self._load_recent(task, model.path, "cpu")

    def _run(self, job: Callable[..., Any], *arguments: Any) -> JobResult:
        return self._without_paths(self.jobs.run(job, *arguments))

    def _without_paths(self, result: JobResult) -> JobResult:
        return replace(result, notes=[*map(self.store.without_paths, result.notes[:_MAX_NOTES])])

    def _download(self, data: Dataset, role: str) -> Path:
        suffix = ".xlsx" if data.path.suffix.lower() == ".xlsx" else ".csv"
        return self.store.new_folder(served=True) / f"{data.path.stem[:40]}-{role}{suffix}"


def _from_text(option: Option, text: str) -> Any:
    """Read "12", "true" or "7, 365". Other text is left for the option's own check to refuse."""
    if option.type is str:
        return text
    items = _split(text) if option.repeatable else [text]
    return _scalar(items[0]) if len(items) == 1 else list(map(_scalar, items))


def _scalar(text: str) -> Any:
    plain = unicodedata.normalize("NFKC", text).lower()  # as an input method types full-width
    for number in (int, float):
        with suppress(ValueError):
            return number(plain)
    return {"true": True, "false": False}.get(plain, text)


def _split(text: str) -> list[str]:
    """At commas, except within double quotes."""
    items = next(csv.reader([re.sub(r"[，\r\n]", ",", text)], skipinitialspace=True))
    return [item.strip() for item in items if item.strip()]


def _check_length(texts: Sequence[str], limit: int) -> None:
    if any(len(text) > limit for text in texts):
        raise InputError("The page reads {limit:,} characters at most.", limit=limit)


def _check_task(task: str) -> str:
    if task not in FIT_OPTIONS:
        raise InputError("The kind of model must be one of: {names}.", names=", ".join(FIT_OPTIONS))
    return task
