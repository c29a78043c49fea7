"""Open a user's file as text, whatever its encoding."""

from __future__ import annotations

import codecs
import gzip
import io
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

from rnnkit import limits
from rnnkit.errors import InputError
from rnnkit.settings import PathLike

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
_ENCODINGS = (*_UNICODE, "gb18030", "big5", "cp1252", "cp1251", "cp932")
_SAMPLE_BYTES = 200_000


@contextmanager
def open_bytes(path: PathLike) -> Iterator[IO[bytes]]:
    """The bytes of a file, or of the one file in a `.gz` or `.zip`."""
    path = Path(path)
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        raise InputError("There is no file at {path!s:.200}.", path=path)
    if not path.is_file():
        raise InputError("{path} is a folder or a pipe. Give a file.", path=path)
    limits.current().check(path, "size", path.stat().st_size)
    try:
        with ExitStack() as stack:
            if path.suffix.lower() == ".gz":
                yield cast(IO[bytes], stack.enter_context(gzip.open(path)))
            elif path.suffix.lower() == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(path))
                limits.check_archive(path, archive)
                yield stack.enter_context(archive.open(_only_member(archive)))
            else:
                yield stack.enter_context(path.open("rb"))
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
        raise InputError("Cannot read {path}: {why}.", path=path, why=error) from error


def inner_name(path: Path) -> str:
    """The name, in lower case, of what `open_bytes` gives."""
    if path.suffix.lower() != ".zip":
        return path.name.lower().removesuffix(".gz")
    with open_bytes(path) as file:
        return file.name.lower()


def _only_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not Path(member.filename).name.startswith(".")
    ]
    if len(members) != 1:
        raise InputError(
            "{filename} holds {count} files. Unpack the one you need.",
            filename=archive.filename,
            count=len(members),
        )
    if members[0].flag_bits & 1:
        raise InputError("{filename} needs a password. Unpack it first.", filename=archive.filename)
    return members[0]


def find_encoding(path: PathLike, encoding: str | None = None) -> str:
    """The encoding to read `path` in: the one given, else the one that chardet finds."""
    if encoding is not None:
        try:
            "".encode(encoding)
        except LookupError:
            raise InputError(
                "Unknown encoding {encoding!r}. Try utf-8 or gb18030.", encoding=encoding
            ) from None
        return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    import chardet  # slow to import, and most commands read no file

    with open_bytes(path) as file:  # lines of ASCII say nothing, so the sample starts after them
        lines = iter(lambda: file.readline(_SAMPLE_BYTES), b"")
        first_non_ascii = next((line for line in lines if not line.isascii() or b"\0" in line), b"")
        sample = first_non_ascii + file.read(_SAMPLE_BYTES)
    detected = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
    if detected is None:
        raise InputError("{path} is not a text file.", path=path)
    return detected


@contextmanager
def open_text(path: PathLike, encoding: str) -> Iterator[IO[str]]:
    """The file's lines, with every kind of line end read as a newline."""
    with open_bytes(path) as file:
        try:
            yield io.TextIOWrapper(file, encoding)
        except UnicodeError as error:
            raise InputError(
                "{path} is not {encoding} throughout. Name its encoding with {--encoding}, or save "
                "it again as UTF-8.",
                path=path,
                encoding=encoding,
            ) from error


def read_text(path: PathLike, encoding: str | None = None, limit: int = 200_000_000) -> str:
    with open_bytes(path) as data:
        limits.count_lines(path, data, any_length=True)
    with open_text(path, find_encoding(path, encoding)) as file:
        text = file.read(limit + 1)
    if len(text) > limit:
        raise InputError(
            "{path} is past the limit of {limit:,} characters.", path=path, limit=limit
        )
    return text
