"""What a visitor may ask of the page. The handlers apply these, so the API obeys them too."""

from __future__ import annotations

import os
from dataclasses import dataclass, fields

from rnnkit import InputError
from rnnkit.limits import Limits


@dataclass(frozen=True)
class Caps:
    """The owner changes one through the environment, as in `RNNKIT_MAX_UPLOAD_MB=200`."""

    upload_mb: int = 30  # and four times that once unpacked
    rows: int = 200_000  # of a table; an FAQ may have a tenth of that
    sentence: int = 1000  # characters
    prompt: int = 20_000
    length: int = 5000
    train_seconds: int = 300
    job_seconds: int = 180  # for any other work on a file
    memory_mb: int = 4000  # of one job
    disk_mb: int = 2000  # of all visitors' files and models
    models: int = 5  # a visitor
    queue: int = 100
    keep_minutes: int = 60

    @classmethod
    def from_environment(cls) -> Caps:
        given = {}
        for name in (field.name for field in fields(cls)):
            if value := os.environ.get(variable := f"RNNKIT_MAX_{name.upper()}"):
                if not value.isdecimal() or not int(value):
                    raise InputError(
                        "{variable} must be a whole number above zero.", variable=variable
                    )
                given[name] = int(value)
        return cls(**given)

    @property
    def limits(self) -> Limits:
        return Limits(4_000_000 * self.upload_mb, 1_000_000, self.rows, 5000, 25 * self.rows)

    def check_text(self, cap: str, *texts: str) -> None:
        if max(map(len, texts)) > (most := getattr(self, cap)):
            raise InputError("The page reads {most:,} characters at most.", most=most)
