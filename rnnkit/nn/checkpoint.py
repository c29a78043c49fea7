"""A training run's state as one safetensors file: nested dicts of tensors and plain values."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

from rnnkit.errors import InputError
from rnnkit.io.write import replacing
from rnnkit.settings import PathLike

FORMAT = 1


def fingerprint(*parts: object) -> str:
    """A digest of the arrays and settings that decide a run."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    return digest.hexdigest()


def save(path: PathLike, state: dict[str, Any], run: str) -> None:
    tensors: dict[str, torch.Tensor] = {}

    def set_aside(tensor: torch.Tensor) -> dict[str, str]:
        name = str(len(tensors))
        tensors[name] = tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
        return {"$tensor": name}

    notes = {"format": str(FORMAT), "run": run, "state": json.dumps(state, default=set_aside)}
    with replacing(path) as new:
        new.write_bytes(safetensors.torch.save(tensors, notes))


def load(path: PathLike, run: str) -> dict[str, Any] | None:
    """The state at `path`, or None where there is no file yet."""
    if not Path(path).exists():
        return None
    try:
        with safetensors.safe_open(path, "pt") as file:
            notes = file.metadata()

            def restore(item: dict[str, Any]) -> Any:
                if "$tensor" in item:
                    return file.get_tensor(item["$tensor"]).clone()
                # JSON turned the optimiser's integer keys into text.
                return {int(key) if key.isdecimal() else key: value for key, value in item.items()}

            if int(notes["format"]) > FORMAT:
                raise InputError(f"{path} was saved by a newer rnnkit. Upgrade rnnkit to resume.")
            if notes["run"] != run:
                raise InputError(
                    f"The checkpoint {path} is from a run with other data, settings, seed or "
                    "budget. Repeat that run exactly, or delete the checkpoint."
                )
            return json.loads(notes["state"], object_hook=restore)
    except (OSError, KeyError, TypeError, safetensors.SafetensorError) as error:
        raise InputError(f"{path} is not a readable checkpoint: {error}.") from error
