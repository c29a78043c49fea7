"""Everything that a visitor can do. The tabs and the API both call this, and only format."""

from __future__ import annotations

import functools
import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from demo import work
from demo.caps import Caps
from demo.jobs import Done, Jobs
from demo.reading import Given
from demo.store import PRETRAINED_DIRS, Store, StoredModel
from eval import load_model
from nlp import SearchOptions
from rnnkit import InputError, Progress, check

if TYPE_CHECKING:
    from nlp import Generator, Hit, Index, Matcher

_KEPT_OPEN, _MOST_HITS, _MOST_COMPARED = 6, 20, 4


class Service:
    def __init__(self, models: list[StoredModel], caps: Caps, device: str = "auto") -> None:
        self.store, self.jobs = Store(models, caps), Jobs(caps)
        self.caps, self.device = caps, device
        # One request is quicker on the CPU, and this process then need not import torch.
        self._shared = {
            m: load_model(m.task, m.path, "cpu") for m in models if m.task != "forecaster"
        }
        self._visitors = functools.lru_cache(_KEPT_OPEN)(load_model)
        self._indexes: dict[tuple[str, Path, str], tuple[Index, list[str]]] = {}
        self._stops: dict[str, threading.Event] = {}

    def warm_up(self) -> None:
        """The first call compiles the engine, and the first visitor should not wait for that."""
        self.matcher("", None).match("你好", "您好")
        self.generator("", None).generate(length=2)

    def _opened(self, who: str, task: str, name: str | None) -> Any:
        model = self.store.find(who, task, name)
        return self._shared.get(model) or self._visitors(task, model.path, "cpu")

    def matcher(self, who: str, name: str | None, *texts: str) -> Matcher:
        self.caps.check_text("sentence", "", *texts)
        return self._opened(who, "matcher", name)

    def generator(self, who: str, name: str | None, prompt: str = "", length: int = 0) -> Generator:
        self.caps.check_text("prompt", prompt)
        check("length", length, int, low=0, high=self.caps.length)
        return self._opened(who, "generator", name)

    def upload(self, path: object) -> Given:
        return Given(self.store.upload(path))

    def _call(self, job: Callable[..., Any], *arguments: Any) -> Done:
        return self._told(self.jobs.call(job, *arguments))

    def _told(self, done: Done) -> Done:
        return replace(done, notes=[self.store.without_paths(note) for note in done.notes[:30]])

    def _on(self, who: str, task: str, name: str | None) -> tuple[Path, str]:
        return self.store.find(who, task, name).path, self.device

    def _download(self, given: Given, what: str) -> Path:
        kind = ".xlsx" if given.name.lower().endswith(".xlsx") else ".csv"
        return self.store.new_folder(served=True) / f"{Path(given.name).stem[:40]}-{what}{kind}"

    def score(self, who: str, model: str | None, given: Given) -> tuple[Done, Path]:
        out = self._download(given, "scored")
        return self._call(work.score, *self._on(who, "matcher", model), given, out), out

    def search(
        self, who: str, model: str | None, given: Given, query: str, k: int = SearchOptions.k
    ) -> tuple[list[Hit], list[str]]:
        """The hits, and how the FAQ was read. The last few indexes are kept."""
        check("k", k, int, low=1, high=_MOST_HITS)
        matcher, (path, device) = self.matcher(who, model, query), self._on(who, "matcher", model)
        if not (found := self._indexes.pop(key := (who, path, repr(given)), None)):
            out = self.store.new_folder(served=False) / "faq.index"
            notes = self._call(work.index, path, device, given, out).notes
            found = matcher.index(out), notes
            out.unlink()
        self._indexes[key] = found
        for old in list(self._indexes)[:-_KEPT_OPEN]:
            self._indexes.pop(old, None)
        return found[0].search([query], k)[0] if query.strip() else [], found[1]

    def dedupe(
        self, who: str, model: str | None, given: Given, threshold: float | None
    ) -> tuple[Done, Path, Path]:
        kept, removed = self._download(given, "kept"), self._download(given, "removed")
        on = self._on(who, "matcher", model)
        return self._call(work.dedupe, *on, given, threshold, kept, removed), kept, removed

    def copied(self, who: str, model: str | None, sample: str, given: Given | None) -> Any:
        """Against `given`, or else the text that the visitor trained on. None with neither."""
        corpus = given.source if given else self.store.find(who, "generator", model).corpus
        return (
            self._call(work.copied, sample, corpus).value
            if corpus and Path(corpus).exists()
            else None
        )

    def forecast(
        self, who: str, model: str | None, given: Given, horizon: int
    ) -> tuple[Done, Path]:
        out = self._download(given, "forecast")
        on = self._on(who, "forecaster", model)
        return self._call(work.forecast, *on, given, horizon, out), out

    def preview(self, task: str, given: Given) -> Done:
        return self._call(work.preview, _checked(task), given)

    def train(
        self,
        who: str,
        task: str,
        given: Given,
        seconds: float,
        base: str | None,
        horizon: int,
        name: str,
    ) -> Iterator[Progress | Done]:
        """Progress, and at last the outcome with the new model's `name`."""
        if not isinstance(seconds, Real) or not 1 <= seconds <= self.caps.train_seconds:
            raise InputError(
                "Training here takes from 1 to {train_seconds} seconds.",
                train_seconds=self.caps.train_seconds,
            )
        self.store.check_room(who)
        start = self.store.find(who, _checked(task), base).path if base else None
        out, stop = self.store.new_folder(served=False) / "model", threading.Event()
        arguments = _checked(task), start, self.device, given, seconds, horizon, out
        self._stops.setdefault(who, stop)
        try:
            for news in self.jobs.train(work.train, *arguments, seconds=seconds, stop=stop):
                if isinstance(news, Done):
                    corpus = Path(given.source) if task == "generator" else None
                    model = self.store.add(who, task, name or Path(given.name).stem, out, corpus)
                    news = self._told(replace(news, value=news.value | {"name": model.name}))
                yield news
        finally:
            if self._stops.get(who) is stop:
                del self._stops[who]

    def stop(self, who: str) -> None:
        if stop := self._stops.get(who):
            stop.set()

    def pack(self, who: str, name: str) -> Path:
        """A visitor may download their own models, and none of the owner's."""
        for model in self.store.owned(who):
            if model.name == name:
                out = self.store.new_folder(served=True) / name
                return Path(shutil.make_archive(str(out), "zip", model.path))
        raise InputError("There is no model called {name!r:.40} on this page.", name=name)

    def unpack(self, who: str, given: Given) -> StoredModel:
        self.store.check_room(who)
        out = self.store.new_folder(served=False) / "model"
        task = self._call(work.unpack, given.source, out).value
        return self.store.add(who, task, Path(given.name).stem, out, None)

    def evaluate(
        self, who: str, task: str, models: Sequence[str], given: Given, train: Given | None,
        horizon: int | None, language: str = "en",
    ) -> tuple[Done, Path, Path]:  # fmt: skip
        check("models", len(models), int, low=0, high=_MOST_COMPARED)
        found = [self.store.find(who, _checked(task), name) for name in models or [""]]
        homes, out = {m.name: m.path for m in found}, self.store.new_folder(served=True)
        learned = train.source if train and task != "forecaster" else None
        done = self._call(
            work.evaluate, task, homes, self.device, given, learned, horizon, language, out
        )
        return done, out / "report.html", out / "predictions.csv"


def _checked(task: str) -> str:
    if task not in PRETRAINED_DIRS:
        raise InputError(
            "The kind of model must be one of: {names}.", names=", ".join(PRETRAINED_DIRS)
        )
    return task
