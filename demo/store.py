"""The models and examples that every visitor gets, and each visitor's own files and models.

Those lie in a private temporary folder, which is swept as they age.
"""

from __future__ import annotations

import functools
import os
import re
import secrets
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nlp
import timeseries
from demo.guard import Caps
from eval import SAMPLES
from nlp import DEFAULT_GENERATOR, DEFAULT_MATCHER
from rnnkit import InputError, Message, edit_arguments, log, model_folder
from timeseries import DEFAULT_FORECASTER

PRETRAINED_DIRS = {
    "matcher": nlp.PRETRAINED_DIR,
    "generator": nlp.PRETRAINED_DIR,
    "forecaster": timeseries.PRETRAINED_DIR,
}
DEFAULTS = {
    "matcher": DEFAULT_MATCHER,
    "generator": DEFAULT_GENERATOR,
    "forecaster": DEFAULT_FORECASTER,
}


@dataclass(frozen=True)
class Dataset:
    """An upload or an example."""

    source: Path | str  # a file, or the name of a table that comes installed
    options: Mapping[str, Any] = field(default_factory=dict)  # that overrule a visitor's
    fit: Callable[[str], Any] | None = None  # given a device, a forecaster in place of `general`

    @property
    def path(self) -> Path:
        return Path(self.source)

    def table(self) -> Any:
        return timeseries.sample_table(self.source) if isinstance(self.source, str) else self.source


def _fit_rain(device: str) -> Any:
    log.info(Message("This example trains a small model, which forecasts one day ahead."))
    return timeseries.weather.fit_seattle_rain(steps=150, device=device)


EXAMPLES = {
    "pairs": Dataset(SAMPLES / "loan_pairs.tsv"),
    "faq": Dataset(SAMPLES / "shop_faq.csv"),
    "questions": Dataset(SAMPLES / "questions.txt"),
    "prose": Dataset(SAMPLES / "prose.txt"),
    "villages": Dataset(SAMPLES / "villages.txt"),
    "airline": Dataset("airline"),
    "weather": Dataset("seattle", {"target": "temp_max"}),
    "rain": Dataset("seattle", {"target": "rain", "horizon": 1}, _fit_rain),
}


@dataclass(frozen=True)
class StoredModel:
    task: str
    name: str
    path: Path
    corpus: Path | None = field(default=None, compare=False)  # what a generator learned


def shared_models(sources: Sequence[str], bundled: bool = True) -> list[StoredModel]:
    """The owner's models, then the bundled ones. The first of each task is the page's default."""
    shipped = [
        StoredModel(task, name, folder / name)
        for task, folder in PRETRAINED_DIRS.items()
        for name in sorted(model_folder.bundled(folder, task), key=DEFAULTS[task].__ne__)
    ]
    chosen: list[StoredModel] = []
    for source in sources:
        for task, path in model_folder.find(source, set(PRETRAINED_DIRS.values())).items():
            folder = path.resolve()
            named = [model for model in shipped if model.path.resolve() == folder]
            chosen += named or [
                StoredModel(task, _unused_name(folder.name, [*shipped, *chosen]), folder)
            ]
    return list(dict.fromkeys(chosen + shipped * bundled))


def _unused_name(name: str, models: Sequence[StoredModel]) -> str:
    taken = {model.name for model in models}
    names = (f"{name}-{n}" if n > 1 else name for n in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """One for the process, as Gradio's upload folder is. It is removed at exit."""
    scratch = tempfile.TemporaryDirectory(prefix="rnnkit-", ignore_cleanup_errors=True)
    os.environ["GRADIO_TEMP_DIR"] = str(Path(scratch.name, "files").resolve())
    return scratch


class Store:
    """A visitor reaches a model by its name alone, and a file by a path that cannot be guessed."""

    def __init__(self, shared: list[StoredModel], caps: Caps) -> None:
        self.shared, self.caps = shared, caps
        self.root = Path(_scratch().name).resolve()
        self.files = self.root / "files"  # Gradio serves this part, and no other
        self.files.mkdir(exist_ok=True)
        self._by_visitor: dict[str, list[StoredModel]] = {}
        self._lock = threading.Lock()

    def models(self, visitor: str, task: str | None = None) -> list[StoredModel]:
        return [m for m in (*self.shared, *self.owned(visitor)) if task in (None, m.task)]

    def owned(self, visitor: str) -> list[StoredModel]:
        return list(self._by_visitor.get(visitor, ()))

    def find(self, visitor: str, task: str, name: str | None) -> StoredModel:
        for model in self.models(visitor, task):
            if not name or name == model.name:
                if model not in self.shared:
                    for path in filter(None, (model.path, model.corpus)):
                        self.touch(path)
                return model
        raise InputError("There is no model called {name!r:.40} on this page.", name=name)

    def add(
        self, visitor: str, task: str, name: str, path: Path, corpus: Path | None
    ) -> StoredModel:
        with self._lock:
            plain = re.sub(r"[^\w-]+", "-", name).strip("-")[:40] or task
            model = StoredModel(task, _unused_name(plain, self.models(visitor)), path, corpus)
            self._by_visitor.setdefault(visitor, []).append(model)
        return model

    def remove(self, visitor: str, name: str) -> None:
        with self._lock:
            for model in [m for m in self.owned(visitor) if m.name == name]:
                self._by_visitor[visitor].remove(model)
                shutil.rmtree(model.path.parent, ignore_errors=True)

    def check_room(self, visitor: str) -> None:
        if len(self.owned(visitor)) >= self.caps.models:
            raise InputError(
                "You may keep {models} models here. Delete one first.", models=self.caps.models
            )

    def new_folder(self, served: bool) -> Path:
        if self.is_full():
            raise InputError("The page has no room for more files just now. Try again later.")
        path = (self.files if served else self.root / "private") / secrets.token_hex(24)
        path.mkdir(parents=True)
        return path

    def is_full(self, adding: int = 0) -> bool:
        for path in self.root.glob("*/*/**/*"):
            with suppress(OSError):
                adding += max(path.stat().st_size, 4096)
        return adding > self.caps.disk_mb * 1e6

    def uploaded(self, upload: object) -> Path:
        """The file that a request names by its path or its `FileData`, if it was uploaded."""
        if not (path := upload.get("path") if isinstance(upload, dict) else upload):
            raise InputError("Choose a file first, or pick an example.")
        if not (file := Path(str(path)).resolve()).is_relative_to(self.files):
            raise InputError("Upload the file. A path on the server is not read.")
        if not file.is_file():
            raise InputError("That file is no longer here. Upload it again.")
        self.touch(file)
        return file

    def touch(self, path: Path) -> None:
        with suppress(OSError):
            if path.is_relative_to(self.root):
                os.utime(path.parent)

    def without_paths(self, message: str) -> str:
        """With files and models called by their names alone."""

        def shorten(text: str) -> str:
            for model in self.shared:
                text = text.replace(str(model.path), model.name)
            text = text.replace(f"{SAMPLES}{os.sep}", "")
            return re.sub(re.escape(str(self.root)) + r"[\\/]\w+[\\/]\w+[\\/]", "", text)

        return edit_arguments(message, shorten)

    def sweep(self) -> None:
        """Delete what has not been used for `keep_minutes`."""
        for path in self.root.glob("*/*"):
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > 60 * self.caps.keep_minutes:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
        with self._lock:
            self._by_visitor = {
                visitor: remaining
                for visitor, models in self._by_visitor.items()
                if (remaining := [model for model in models if model.path.exists()])
            }

    def keep_sweeping(self) -> None:
        while True:
            time.sleep(60)
            self.sweep()
