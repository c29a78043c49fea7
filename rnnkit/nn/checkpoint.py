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
from rnnkit.io.write import atomic_write
from rnnkit.settings import PathLike

FORMAT = 1


def fingerprint(*items: object) -> str:
    """A digest of the arrays and settings that decide a run.

    It reads each setting's `repr`, so renaming one of those classes or its fields would make every
    saved checkpoint look like another run's. The tests resume checkpoints of format 1.
    """
    digest = hashlib.sha256()
    for item in items:
        digest.update(item.tobytes() if isinstance(item, np.ndarray) else repr(item).encode())
    return digest.hexdigest()


def save(path: PathLike, state: dict[str, Any], run_fingerprint: str) -> None:
    tensors: dict[str, torch.Tensor] = {}

    def store_tensor(tensor: torch.Tensor) -> dict[str, str]:
        name = str(len(tensors))
        tensors[name] = tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
        return {"$tensor": name}

    metadata = {
        "format": str(FORMAT),
        "run": run_fingerprint,
        "state": json.dumps(state, default=store_tensor),
    }
    with atomic_write(path) as new:
        new.write_bytes(safetensors.torch.save(tensors, metadata))


def load(path: PathLike, run_fingerprint: str) -> dict[str, Any] | None:
    """The state at `path`, or None where there is no file yet."""
    if not Path(path).exists():
        return None
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata()

            def restore(item: dict[str, Any]) -> Any:
                if "$tensor" in item:
                    return file.get_tensor(item["$tensor"]).clone()
                # JSON turned the optimiser's integer keys into text.
                return {int(key) if key.isdecimal() else key: value for key, value in item.items()}

            if int(metadata["format"]) > FORMAT:
                raise InputError(
                    "{path} was saved by a newer rnnkit. Upgrade rnnkit to resume.", path=path
                )
            if metadata["run"] != run_fingerprint:
                raise InputError(
                    "The checkpoint {path} is from a run with other data, settings, starting "
                    "model, seed or budget. Repeat that run exactly, or delete the checkpoint.",
                    path=path,
                )
            return json.loads(metadata["state"], object_hook=restore)
    except (OSError, KeyError, TypeError, safetensors.SafetensorError) as error:
        raise InputError(
            "{path} is not a readable checkpoint: {why}.", path=path, why=error
        ) from error
