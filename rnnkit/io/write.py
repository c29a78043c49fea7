"""Write files whole or not at all, and tables that open correctly in a spreadsheet."""

from __future__ import annotations

import csv
import glob
import json
import os
import re
import sys
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any
from uuid import UUID

from rnnkit import ranks
from rnnkit.errors import InputError
from rnnkit.io.cells import TypedCell
from rnnkit.messages import Message, log
from rnnkit.settings import PathLike

if TYPE_CHECKING:
    import pandas as pd

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
_FORMULA = re.compile(r"\s*(?![-+]?[\d.,]+([eE][-+]?\d+)?%?\s*$)[-=+@]")  # but not a number
_NOT_FOR_SHEETS = (list, dict, bytes, UUID)  # written as their text
_SHEET_ROWS, _CELL_CHARACTERS = 1_048_576, 32_767


def recover(target: Path) -> None:
    """Put back a folder that was being replaced at the moment when its writer was killed."""
    if not os.path.lexists(target):
        with suppress(OSError, ValueError):
            target = target.resolve()
            for old in target.parent.glob(f".{glob.escape(target.name)}.????????/old"):
                old.rename(target)


@contextmanager
def atomic_write(target: PathLike) -> Iterator[Path]:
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
        raise InputError(
            "Cannot write {target}: {why}.", target=target, why=error.strerror or error
        ) from error


def check_not_input(out: PathLike, *inputs: object) -> None:
    path = Path(out)
    for file in (Path(source) for source in inputs if isinstance(source, str | Path)):
        both_exist = path.exists() and file.exists()
        if path.samefile(file) if both_exist else path.resolve() == file.resolve():
            raise InputError(
                "{out} is an input, or another output. Choose another name for it.", out=out
            )


def check_output(out: PathLike | None, *inputs: object) -> None:
    """Refuse, before the work is done, an output that is one of `inputs` or of no known format."""
    if out is None:
        return
    check_not_input(out, *inputs)
    if Path(out).suffix.lower() not in (*_SEPARATORS, ".jsonl", ".xlsx"):
        raise InputError(
            "Cannot tell what to write to {out}. Use .csv, .tsv, .xlsx or .jsonl.", out=out
        )


def with_columns(frame: pd.DataFrame, **added: object) -> pd.DataFrame:
    """`frame` and new columns; one whose name the user has taken gets an underscore."""
    frame = frame.copy()
    for name, values in added.items():
        while name in frame.columns:
            name += "_"
        frame[name] = values
    return frame


def write_table(
    chunks: Iterable[pd.DataFrame], out: PathLike | None, as_json: bool = False, header: bool = True
) -> None:
    """Stream to `out`, in the format that its name gives, or to standard output."""
    if ranks.rank:  # the first rank writes; the others only do their share of making the pieces
        deque(chunks, maxlen=0)
        return
    rows = _rows(chunks)
    if not header and not (Path(out).suffix.lower() == ".jsonl" if out else as_json):
        next(rows)
    if out is None:
        _write_text(rows, sys.stdout, None if as_json else "\t")
        return
    check_output(out)
    with atomic_write(out) as new:
        if new.suffix.lower() == ".xlsx":
            _write_workbook(rows, new)
            return
        separator = _SEPARATORS.get(new.suffix.lower())
        # Excel reads UTF-8 as UTF-8 only after a byte order mark.
        with new.open("w", encoding="utf-8-sig" if separator else "utf-8", newline="") as file:
            _write_text(rows, file, separator)


def _rows(chunks: Iterable[pd.DataFrame]) -> Iterator[list[object]]:
    """The header, then each row, with None for a missing value."""
    for i, chunk in enumerate(chunks):
        if not i:
            yield list(chunk.columns)
        yield from chunk.astype(object).where(chunk.notna(), None).to_numpy().tolist()


def _value(cell: object) -> object:
    value = cell.value if isinstance(cell, TypedCell) else cell
    return None if isinstance(value, float) and value != value else value


def _write_text(rows: Iterator[list[object]], file: IO[str], separator: str | None) -> None:
    if separator is None:
        names = next(rows, [])
        for row in rows:
            item = dict(zip(names, map(_value, row), strict=True))
            file.write(json.dumps(item, ensure_ascii=False, default=str) + "\n")
        return
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    guarded = 0
    for row in rows:
        cells = [f"'{c}" if isinstance(c, str) and _FORMULA.match(c) else c for c in row]
        guarded += cells != row
        if separator == "\t" and len(cells) == 1 and "\n" not in str(cells[0]):
            file.write(f"{cells[0]}\n")  # a list of lines has no quoting
        else:
            writer.writerow(cells)
    if guarded:
        note = Message(
            "Put a ' before text that a spreadsheet would run, in {guarded} row(s).",
            guarded=guarded,
        )
        log.warning(note)


def _write_workbook(rows: Iterator[list[object]], path: Path) -> None:
    import xlsxwriter

    options = {
        "constant_memory": True,
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "remove_timezone": True,
        "nan_inf_to_errors": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
    }
    try:
        with xlsxwriter.Workbook(path, options) as book:
            _fill_sheet(book.add_worksheet(), rows)
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from error  # the OSError behind it


def _fill_sheet(sheet: Any, rows: Iterator[list[object]]) -> None:
    for text in (str, TypedCell):  # `{=...}` is a formula otherwise
        sheet.add_write_handler(text, type(sheet).write_string)
    for number, row in enumerate(rows):
        cells = [
            cell if isinstance(_value(cell), _NOT_FOR_SHEETS) else _value(cell) for cell in row
        ]
        if sheet.write_row(number, 0, cells):
            raise InputError(
                "A sheet holds {sheet_rows:,} rows and {cell_characters:,} characters a cell, "
                "and row {row} is past that. Write a .csv instead.",
                sheet_rows=_SHEET_ROWS,
                cell_characters=_CELL_CHARACTERS,
                row=number + 1,
            )


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The first column is set left and the rest right."""
    cells = [[cell.replace("|", "\\|") for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * (w - 1) + (":" if i else "-") for i, w in enumerate(widths)])
    padded = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in cells)
    return "".join(f"| {' | '.join(row)} |\n" for row in padded)
