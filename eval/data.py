"""Find public data: in the user's data folder, else by a checksummed download where terms allow."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import pooch

from eval.catalogue import DOWNLOADS, ELSEWHERE

_TIMEOUT_SECONDS = 10


class UnavailableError(Exception):
    """A task cannot run here. The message says how to get what it lacks."""


@dataclass(frozen=True)
class Data:
    folder: Path | None = None
    download: bool = True
    cache: Path | None = None  # the user's cache folder by default
    used: dict[str, Path] = field(default_factory=dict)

    def file(self, name: str) -> Path:
        """The file with this path below a data folder."""
        self.used[name] = self._find(name)
        return self.used[name]

    def _find(self, name: str) -> Path:
        if self.folder and (self.folder / name).is_file():
            return self.folder / name
        advice = f"Put it at {name} in a folder, and pass that folder as --data-dir."
        if name not in DOWNLOADS:
            source = next((how for start, how in ELSEWHERE.items() if name.startswith(start)), "")
            raise UnavailableError(f"{source} {advice} See docs/data.md.".strip())
        url, sha256 = DOWNLOADS[name]
        path = (self.cache or pooch.os_cache("rnnkit")) / name
        if path.is_file() and pooch.file_hash(str(path)) == sha256:
            return path
        if not self.download:
            raise UnavailableError(f"Downloads are off. Get {url} yourself. {advice}")
        try:
            fetch = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
            return Path(pooch.retrieve(url, sha256, path.name, path.parent, downloader=fetch))
        except ValueError as error:
            raise UnavailableError(f"{url} does not match its checksum. {advice}") from error
        except OSError as error:
            raise UnavailableError(f"Could not download {url}. {advice}") from error
