"""Write result tables that open correctly in a spreadsheet, with no cell turned into a formula."""

from __future__ import annotations

import csv
import json
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import pandas as pd

from rnnkit.errors import InputError
from rnnkit.files import replacing
from rnnkit.settings import PathLike

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
_FORMULA = re.compile(r"\s*(?![-+]?[\d.,]+([eE][-+]?\d+)?%?\s*$)[-=+@]")
_SHEET_ROWS, _CELL_CHARACTERS = 1_048_576, 32_767


def check_output(out: PathLike | None, *inputs: object) -> None:
    """Refuse, before the work is done, an output that is an input or has no known format."""
    if out is None:
        return
    path = Path(out)
    files = [Path(given) for given in inputs if isinstance(given, str | Path)]
    if path.exists() and any(file.exists() and path.samefile(file) for file in files):
        raise InputError(f"{out} is an input. Choose another name for the output.")
    if path.suffix.lower() not in (*_SEPARATORS, ".jsonl", ".xlsx"):
        raise InputError(f"Cannot tell what to write to {out}. Use .csv, .tsv, .xlsx or .jsonl.")


def with_columns(frame: pd.DataFrame, **added: object) -> pd.DataFrame:
    """`frame` and new columns; one whose name the user has taken gets an underscore."""
    frame = frame.copy()
    for name, values in added.items():
        while name in frame.columns:
            name += "_"
        frame[name] = values
    return frame


def write_table(
    chunks: Iterable[pd.DataFrame], out: PathLike | None, as_json: bool = False
) -> None:
    """Stream to `out`, in the format that its name gives, or to standard output."""
    if out is None:
        _write_text(chunks, sys.stdout, None if as_json else "\t")
        return
    check_output(out)
    with replacing(out) as new:
        if new.suffix.lower() == ".xlsx":
            _write_workbook(chunks, new)
            return
        separator = _SEPARATORS.get(new.suffix.lower())
        # Excel reads UTF-8 as UTF-8 only after a byte order mark.
        with new.open("w", encoding="utf-8-sig" if separator else "utf-8", newline="") as file:
            _write_text(chunks, file, separator)


def _rows(chunks: Iterable[pd.DataFrame]) -> Iterator[list[object]]:
    """The header, then each row, with None for a missing value."""
    for i, chunk in enumerate(chunks):
        if not i:
            yield list(chunk.columns)
        yield from chunk.astype(object).where(chunk.notna(), None).to_numpy().tolist()


def _write_text(chunks: Iterable[pd.DataFrame], file: IO[str], separator: str | None) -> None:
    rows = _rows(chunks)
    if separator is None:
        names = next(rows, [])
        for row in rows:
            item = dict(zip(names, row, strict=True))
            file.write(json.dumps(item, ensure_ascii=False, default=str) + "\n")
        return
    csv.writer(file, delimiter=separator, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]
        for row in rows
    )


def _write_workbook(chunks: Iterable[pd.DataFrame], path: Path) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, type(sheet).write_string)  # `{=...}` is a formula otherwise
        for number, row in enumerate(_rows(chunks)):
            if sheet.write_row(number, 0, row):
                raise InputError(
                    f"A sheet holds {_SHEET_ROWS:,} rows and {_CELL_CHARACTERS:,} characters a "
                    f"cell, and row {number + 1} is past that. Write a .csv instead."
                )
