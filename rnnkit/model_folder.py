"""The model folder: `config.json`, `model.safetensors`, `vocabulary.json` and a card.

It holds no pickle, device, absolute path or training text.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from rnnkit.errors import InputError
from rnnkit.io.write import recover, replacing
from rnnkit.settings import PathLike

FORMAT = 1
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


@dataclass(frozen=True)
class Stored:
    """What a model folder holds."""

    config: dict[str, Any]
    weights: Weights
    vocabulary: list[str]
    card: str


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
    weights = {k: v.astype(np.float32) for k, v in packed.items() if not k.endswith(_SCALE)}
    for name, values in weights.items():
        if name + _SCALE in packed:
            values *= packed[name + _SCALE][:, None]
    return weights


def as_stored(weights: Mapping[str, np.ndarray]) -> Weights:
    """Weights rounded as a folder rounds them, so a model answers the same once it is saved."""
    return _unpack(_pack(weights))


def check_destination(folder: PathLike, overwrite: bool) -> None:
    """Refuse a place where saving would destroy something."""
    recover(path := Path(folder))
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file. A model is saved as a folder: choose another name.")
    names = {entry.name for entry in path.iterdir()} if path.exists() else set()
    names.discard(".DS_Store")
    if names and (WEIGHTS not in names or names - {*FILES}):
        raise InputError(f"{path} holds files that are not a model's. Choose an empty folder.")
    if names and not overwrite:
        raise InputError(f"{path} already holds a model. Choose another folder, or overwrite it.")


def save(folder: PathLike, task: str, model: Stored, overwrite: bool = False) -> None:
    check_destination(folder, overwrite)
    contents = {
        WEIGHTS: safetensors.numpy.save(_pack(model.weights)),
        VOCABULARY: json.dumps(
            model.vocabulary, ensure_ascii=False, separators=(",", ":")
        ).encode(),
    }
    sums = {name: hashlib.sha256(data).hexdigest() for name, data in contents.items()}
    config = {"format": FORMAT, "task": task, **model.config, "sha256": sums}
    contents[CONFIG] = (json.dumps(config, ensure_ascii=False, indent=2) + "\n").encode()
    contents[CARD] = model.card.encode()
    with replacing(folder) as new:
        new.mkdir()
        for name, data in contents.items():
            (new / name).write_bytes(data)


def bundled(shelf: Path, task: str) -> list[str]:
    """The names of the models on `shelf` that do `task`."""
    configs = sorted(shelf.glob(f"*/{CONFIG}"))
    return [path.parent.name for path in configs if task_of(path.parent) == task]


def task_of(path: Path) -> str:
    try:
        task = json.loads((path / CONFIG).read_bytes())["task"]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        task = None
    if task not in TASKS:
        raise InputError(f"{path} is not a whole model folder: {CONFIG} is missing or damaged.")
    return task


def find(model: str, shelves: Iterable[Path]) -> dict[str, Path]:
    """By task, the bundled models of this name, or else the folder."""
    homes = [config.parent for shelf in shelves for config in sorted(shelf.glob(f"*/{CONFIG}"))]
    if not (found := [home for home in homes if home.name == model]) and not Path(model).is_dir():
        names = ", ".join(dict.fromkeys(home.name for home in homes))
        raise InputError(
            f"There is no model called {model!r}. Give a model folder or one of: {names}."
        )
    return {task_of(home): home for home in found or [Path(model)]}


@contextmanager
def opened(model: PathLike, task: str, shelf: Path) -> Iterator[Stored]:
    """Read a bundled name or a folder. A failure to build the model from it counts as damage.

    A bare bundled name always means the bundled model; `./name` means the folder.
    """
    names = bundled(shelf, task)
    path = shelf / model if model in names else Path(model)
    recover(path)
    if not path.is_dir():
        raise InputError(
            f"There is no {task} called {str(model)!r}. Give a model folder or one of: "
            f"{', '.join(names)}."
        )
    try:
        yield _read(path, task)
    except InputError:
        raise
    except FileNotFoundError as error:
        missing = Path(error.filename).name
        raise InputError(f"{model} is not a whole model folder: {missing} is missing.") from error
    except (
        OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError, ArithmeticError,
        safetensors.SafetensorError,
    ) as error:  # fmt: skip
        raise InputError(f"The model folder {model} is damaged: {error}.") from error


def _read(path: Path, task: str) -> Stored:
    config = json.loads((path / CONFIG).read_bytes())
    if config.pop("format") > FORMAT:
        raise InputError(f"{path} was saved by a newer rnnkit. Upgrade rnnkit to open it.")
    if (found := config.pop("task")) != task:
        raise InputError(f"{path} holds a {found}, not a {task}.")
    sums = config.pop("sha256")
    contents = {name: (path / name).read_bytes() for name in (WEIGHTS, VOCABULARY)}
    for name, data in contents.items():
        if hashlib.sha256(data).hexdigest() != sums[name]:
            raise ValueError(f"{name} is not the file that was saved")
    card = (path / CARD).read_text("utf-8", "replace") if (path / CARD).exists() else ""
    weights = _unpack(safetensors.numpy.load(contents[WEIGHTS]))
    vocabulary = json.loads(contents[VOCABULARY])
    if not isinstance(vocabulary, list) or not all(isinstance(entry, str) for entry in vocabulary):
        raise ValueError("the vocabulary is not a list of texts")
    if not all(np.isfinite(values).all() for values in weights.values()):
        raise ValueError("some weights are not finite")
    return Stored(config, weights, vocabulary, card)
