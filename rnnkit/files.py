"""Write files and folders so that a reader sees the old one or the new one, never a part."""

from __future__ import annotations

import glob
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rnnkit.errors import InputError
from rnnkit.settings import PathLike


def recover(target: Path) -> None:
    """Put back a folder that was being replaced at the moment when its writer was killed."""
    if not os.path.lexists(target):
        with suppress(OSError, ValueError):
            target = target.resolve()
            for old in target.parent.glob(f".{glob.escape(target.name)}.????????/old"):
                old.rename(target)


@contextmanager
def replacing(target: PathLike) -> Iterator[Path]:
    """Yield a path at which to make a file or folder; it takes `target`'s place on success."""
    target = Path(target).resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{target.name}.", dir=target.parent) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            new /= target.name  # writers choose a format by the name
            yield new
            for file in filter(Path.is_file, [new, *new.rglob("*")]):
                with file.open("r+b") as handle:
                    os.fsync(handle.fileno())
            try:
                if new.is_dir() and target.is_dir():
                    target.rename(old)  # a rename cannot replace a folder that holds files
                new.replace(target)
            finally:
                if old.exists() and not target.exists():
                    old.rename(target)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror or error}.") from error
