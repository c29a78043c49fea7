"""The model folder: `config.json`, `model.safetensors`, `vocabulary.json` and a card.

It holds no pickle, device, absolute path or training text. A folder may come from anyone, and the
CPU kernels check no bounds, so everything in it is checked before a model is built from it.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy

from rnnkit.errors import InputError
from rnnkit.io.write import atomic_write, recover
from rnnkit.messages import Message
from rnnkit.options import Options, check
from rnnkit.settings import PathLike

FORMAT = 2
TASKS = ("matcher", "generator", "forecaster")
FILES = CONFIG, WEIGHTS, VOCABULARY, CARD = (
    "config.json",
    "model.safetensors",
    "vocabulary.json",
    "README.md",
)
_SCALE = ".scale"
_LARGE_TABLE = 1_000_000  # weights in an embedding table past which it is stored as int8

Weights = dict[str, np.ndarray]
Shapes = dict[str, tuple[int, ...]]  # of weights, by name
Section = TypeVar("Section", bound=Options)


@dataclass(frozen=True)
class Stored:
    """What a model folder holds. `load` checks the files, and each model checks its own parts."""

    config: dict[str, Any]
    weights: Weights
    vocabulary: list[str]
    card: str
    name: str = ""  # by which it was asked for

    def require(self, intact: object, file: str) -> None:
        if not intact:
            raise _damaged(self.name, Message("{file} does not fit the model", file=file))

    def require_shapes(self, shapes: Shapes) -> None:
        self.require({name: w.shape for name, w in self.weights.items()} == shapes, WEIGHTS)

    def section(self, key: str, kind: type[Section]) -> Section:
        """A part of `config.json`, as the dataclass that checks it."""
        self.require(isinstance(self.config.get(key), dict), CONFIG)
        try:
            return kind.of(self.config[key])
        except InputError as error:
            problem = Message("its {section} in {file} is not valid", section=key, file=CONFIG)
            raise _damaged(self.name, problem) from error


def _damaged(model: PathLike, problem: Message) -> InputError:
    return InputError("The model folder {model} is damaged: {why}.", model=model, why=problem)


def quantize(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows as int8, and the scale that restores each."""
    # A scale of few bits survives the round trip, so rounding twice gives what rounding once did.
    mantissa, exponent = np.frexp(np.maximum(np.abs(rows).max(axis=1), 1e-12) / 127)
    scale = np.ldexp(np.rint(mantissa * 4096) / 4096, exponent).astype(np.float32)
    return np.rint(rows / scale[:, None]).astype(np.int8), scale


def _pack(weights: Mapping[str, np.ndarray]) -> Weights:
    packed = {}
    for name, values in weights.items():
        if name == "embedding.weight" and values.size > _LARGE_TABLE:
            packed[name], packed[name + _SCALE] = quantize(values)
        else:
            packed[name] = np.ascontiguousarray(values, np.float16).reshape(values.shape)
    return packed


def _unpack(packed: Weights) -> Weights:
    """A scale that fits no table is left in, and so fails the model's check of shapes."""
    weights = {name: values.astype(np.float32) for name, values in packed.items()}
    for name, values in list(weights.items()):
        if values.ndim == 2 and np.shape(weights.get(name + _SCALE, 0)) == (len(values),):
            values *= weights.pop(name + _SCALE)[:, None]
    return weights


def as_stored(weights: Mapping[str, np.ndarray]) -> Weights:
    """Weights rounded as a folder rounds them, so a model answers the same once it is saved."""
    return _unpack(_pack(weights))


def check_destination(folder: PathLike, overwrite: bool) -> None:
    """Refuse a place where saving would destroy something."""
    recover(path := Path(check("path", folder, PathLike)))
    if path.exists() and not path.is_dir():
        raise InputError(
            "{path} is a file. A model is saved as a folder: choose another name.", path=path
        )
    names = {entry.name for entry in path.iterdir()} if path.exists() else set()
    names.discard(".DS_Store")
    if names and (WEIGHTS not in names or names - {*FILES}):
        raise InputError(
            "{path} holds files that are not a model's. Choose an empty folder.", path=path
        )
    if not check("overwrite", overwrite, bool) and names:
        raise InputError(
            "{path} already holds a model. Choose another folder, or use {--overwrite=True}.",
            path=path,
        )


def save(folder: PathLike, task: str, model: Stored, overwrite: bool = False) -> None:
    check_destination(folder, overwrite)
    vocabulary = json.dumps(model.vocabulary, ensure_ascii=False, separators=(",", ":"))
    contents = {
        WEIGHTS: safetensors.numpy.save(_pack(model.weights)),
        VOCABULARY: vocabulary.encode(),
    }
    sums = {name: hashlib.sha256(data).hexdigest() for name, data in contents.items()}
    config = {"format": FORMAT, "task": task, **model.config, "sha256": sums}
    contents[CONFIG] = (json.dumps(config, ensure_ascii=False, indent=2) + "\n").encode()
    contents[CARD] = model.card.encode()
    with atomic_write(folder) as new:
        new.mkdir()
        for name, data in contents.items():
            (new / name).write_bytes(data)


def bundled(pretrained_dir: Path, task: str | None = None) -> list[str]:
    """The names of the models in `pretrained_dir`, or of those that do `task`."""
    folders = (config.parent for config in sorted(pretrained_dir.glob(f"*/{CONFIG}")))
    return [folder.name for folder in folders if task in (None, task_of(folder))]


def find(model: str, pretrained_dirs: Iterable[Path]) -> dict[str, Path]:
    """By task, the bundled models of this name, or else the folder."""
    shipped = [parent / name for parent in pretrained_dirs for name in bundled(parent)]
    folders = [folder for folder in shipped if folder.name == model]
    return {
        task_of(folder): folder
        for folder in folders or [_existing(model, (folder.name for folder in shipped))]
    }


def _existing(model: PathLike, bundled_names: Iterable[str], kind: str = "model") -> Path:
    recover(Path(model))
    if not (model and os.path.isdir(model)):  # noqa: PTH112 (Path.is_dir raises on a long name)
        raise InputError(
            "There is no {kind} called {model!r:.200}. Give a model folder or one of: {names}.",
            kind=kind,
            model=str(model),
            names=", ".join(dict.fromkeys(bundled_names)),
        )
    return Path(model)


def task_of(folder: Path) -> str:
    return _read_config(folder)["task"]


def load(model: PathLike, task: str, pretrained_dir: Path) -> Stored:
    """Read a model. A bare bundled name always means the bundled one; `./name` means the folder."""
    model, names = check("model", model, PathLike), bundled(pretrained_dir, task)
    folder = pretrained_dir / model if model in names else _existing(model, names, task)
    config = _read_config(folder)
    if config["task"] != task:
        raise InputError(
            "{path} holds a {found}, not a {task}.", path=folder, found=config["task"], task=task
        )
    contents = {file: _read(folder, file) for file in (WEIGHTS, VOCABULARY)}
    for file, data in contents.items():
        if hashlib.sha256(data).hexdigest() != config["sha256"].get(file):
            raise _damaged(model, Message("{file} is not the file that was saved", file=file))
    try:
        packed = safetensors.numpy.load(contents[WEIGHTS])
    except (safetensors.SafetensorError, KeyError) as error:  # KeyError: a type that NumPy lacks
        raise _unreadable(folder, WEIGHTS) from error
    weights, vocabulary = _unpack(packed), _parse_json(folder, VOCABULARY, contents[VOCABULARY])
    if not all(np.isfinite(values).all() for values in weights.values()):
        raise _damaged(model, Message("some weights are not finite"))
    if not isinstance(vocabulary, list) or not all(isinstance(entry, str) for entry in vocabulary):
        raise _unreadable(folder, VOCABULARY)
    card = _read(folder, CARD).decode("utf-8", "replace") if (folder / CARD).exists() else ""
    sections = {key: config[key] for key in config if key not in ("format", "task", "sha256")}
    return Stored(sections, weights, vocabulary, card, str(model))


def _read_config(folder: Path) -> dict[str, Any]:
    config = _parse_json(folder, CONFIG, _read(folder, CONFIG))
    if not isinstance(config, dict) or not isinstance(config.get("format"), int):
        raise _unreadable(folder, CONFIG)
    if config["format"] > FORMAT:
        raise InputError("{path} was saved by a newer rnnkit. Upgrade to open it.", path=folder)
    if config.get("task") not in TASKS or not isinstance(config.get("sha256"), dict):
        raise _unreadable(folder, CONFIG)
    return config


def _read(folder: Path, file: str) -> bytes:
    try:
        return (folder / file).read_bytes()
    except FileNotFoundError as error:
        raise InputError(
            "{model} is not a whole model folder: {file} is missing.", model=folder, file=file
        ) from error
    except OSError as error:
        raise InputError(
            "Cannot read {path}: {why}.", path=folder / file, why=error.strerror
        ) from error


def _parse_json(folder: Path, file: str, data: bytes) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise _unreadable(folder, file) from error


def _unreadable(folder: Path, file: str) -> InputError:
    return _damaged(folder, Message("{file} cannot be read", file=file))
