"""Visitors' files and models, in a private temporary folder that is swept as they age."""

from __future__ import annotations

import functools
import os
import re
import secrets
import shutil
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import nlp
import timeseries
from demo.caps import Caps
from nlp import DEFAULT_GENERATOR, DEFAULT_MATCHER
from rnnkit import InputError, model_folder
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
class StoredModel:
    task: str
    name: str
    path: Path
    corpus: Path | None = field(default=None, compare=False)  # what a generator learned


def offered(sources: Sequence[str], bundled: bool = True) -> list[StoredModel]:
    """The owner's models, then the bundled ones. The first of each task is the page's default."""
    shipped = [
        StoredModel(task, name, shelf / name)
        for task, shelf in PRETRAINED_DIRS.items()
        for name in sorted(model_folder.bundled(shelf, task), key=DEFAULTS[task].__ne__)
    ]
    chosen: list[StoredModel] = []
    for source in sources:
        for task, path in model_folder.find(source, set(PRETRAINED_DIRS.values())).items():
            own = StoredModel(task, path.resolve().name, path.resolve())
            named = [model for model in shipped if model.path.resolve() == own.path]
            chosen += named or [StoredModel(task, _unused(own.name, [*shipped, *chosen]), own.path)]
    return list(dict.fromkeys(chosen + shipped * bundled))


def _unused(name: str, models: Sequence[StoredModel]) -> str:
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
        self._own: dict[str, list[StoredModel]] = {}
        self._lock = threading.Lock()

    def models(self, visitor: str, task: str | None = None) -> list[StoredModel]:
        return [m for m in (*self.shared, *self.owned(visitor)) if task in (None, m.task)]

    def owned(self, visitor: str) -> list[StoredModel]:
        return list(self._own.get(visitor, ()))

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
            model = StoredModel(task, _unused(plain, self.models(visitor)), path, corpus)
            self._own.setdefault(visitor, []).append(model)
        return model

    def remove(self, visitor: str, name: str) -> None:
        with self._lock:
            for model in [own for own in self.owned(visitor) if own.name == name]:
                self._own[visitor].remove(model)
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

    def upload(self, path: object) -> Path:
        """A path that a request has given, if it is a file that was uploaded."""
        if not path:
            raise InputError("Choose a file first, or pick an example.")
        if not (file := Path(str(path)).resolve()).is_relative_to(self.files) or not file.is_file():
            raise InputError("That file is no longer here. Upload it again.")
        self.touch(file)
        return file

    def touch(self, path: Path) -> None:
        with suppress(OSError):
            if path.is_relative_to(self.root):
                os.utime(path.parent)

    def without_paths(self, text: str) -> str:
        folders = re.escape(str(self.root)) + r"[\\/]\w+[\\/]\w+[\\/]"
        for model in self.shared:
            text = text.replace(str(model.path), model.name)
        return re.sub(folders, "", text)

    def sweep(self) -> None:
        """Delete what has not been used for `keep_minutes`."""
        for path in self.root.glob("*/*"):
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > 60 * self.caps.keep_minutes:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
        with self._lock:
            left = {who: [m for m in own if m.path.exists()] for who, own in self._own.items()}
            self._own = {who: own for who, own in left.items() if own}

    def keep_sweeping(self) -> None:
        while True:
            time.sleep(60)
            self.sweep()
