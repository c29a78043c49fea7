"""The one table reader. Every cell stays text, and every row keeps its line number.

It finds the header, and passes over titles, footers and empty rows. What the columns mean is for
the caller to work out.
"""

from __future__ import annotations

import os
import re
import statistics
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from rnnkit import limits
from rnnkit.errors import InputError
from rnnkit.io.cells import SAMPLE_ROWS, Record, Records, open_records
from rnnkit.messages import Message, log
from rnnkit.settings import Source

_TITLE_ROWS, _CHUNK_CELLS = 20, 1_000_000
_NUMBER = re.compile(r"[-+(]?[$€£¥]?[\d.,' ]*\d(e[-+]?\d+)?[%)]?", re.IGNORECASE)


def name_key(name: object) -> str:
    """A column name without the case, spacing and punctuation that vary between files."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


@dataclass(frozen=True)
class Table:
    """A table that can be read in pieces. Columns with no header are called 1, 2, 3 and so on."""

    name: str
    columns: list[str]
    has_header: bool
    records: Records
    first_line: int = 0
    footers: bool = False  # whether closing rows of one cell are remarks, not data
    original: pd.DataFrame | None = None  # the DataFrame that it was made from, if any
    max_rows: int = 0  # 0 where it is not known before reading

    def column(self, key: str | int) -> str:
        """The column with this name, in any case, or at this position from 1."""
        for normalize in (str, name_key):
            if matches := [name for name in self.columns if normalize(name) == normalize(key)]:
                return matches[0]
        if str(key).isdecimal() and 1 <= int(key) <= len(self.columns):
            return self.columns[int(key) - 1]
        raise InputError(
            "{table} has no column {wanted!r}. It has: {columns}.",
            table=self.name,
            wanted=key,
            columns=self.column_list,
        )

    @property
    def column_list(self) -> str:
        """The column names, for a message."""
        return ", ".join(self.columns[:20]) + (", …" if len(self.columns) > 20 else "")

    def head(self) -> pd.DataFrame:
        return self._frame(list(islice(self._rows(), SAMPLE_ROWS)))

    def read(self) -> pd.DataFrame:
        """All rows, indexed by line."""
        check, pieces, cells = limits.current().check, [], 0
        check(self.name, "cells", self.max_rows * len(self.columns))
        for piece in self.chunks():
            check(self.name, "cells", cells := cells + piece.size)
            pieces.append(piece)
        return pd.concat(pieces)

    def chunks(self, rows: int = 20_000) -> Iterator[pd.DataFrame]:
        remaining = self._rows(report=True)
        while chunk := list(islice(remaining, min(rows, 1 + _CHUNK_CELLS // len(self.columns)))):
            yield self._frame(chunk)

    def original_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Rows that were read from a DataFrame, with its own types and index back."""
        return rows if self.original is None else self.original.iloc[rows.index]

    def _frame(self, rows: list[Record]) -> pd.DataFrame:
        lines = pd.Index([line for line, _ in rows], name="line")
        return pd.DataFrame([cells for _, cells in rows], lines, self.columns, dtype=object)

    def _rows(self, report: bool = False) -> Iterator[Record]:
        width, after_gap, empty = len(self.columns), False, 0
        pending: list[Record] = []  # a footer, unless data follows
        for line, cells in self.records():
            if line < self.first_line:
                continue
            if not "".join(cells).strip() and self.original is None:
                after_gap, empty = True, empty + 1
                continue
            is_footer = self.footers and (after_gap or bool(pending)) and _filled(cells) == 1
            if len(cells) != width:
                if "".join(cells[width:]).strip():
                    raise InputError(
                        "{table}, line {line}: {count} cells where the table has {width} "
                        "columns. Put quotes around text that holds the separator.",
                        table=self.name,
                        line=line,
                        count=len(cells),
                        width=width,
                    )
                cells = (cells + [""] * width)[:width]
            pending.append((line, cells))
            after_gap = False
            if not is_footer or len(pending) > _TITLE_ROWS:
                yield from pending
                pending = []
        if report and empty:
            log.info(
                Message("{table}: passed over {empty} empty row(s).", table=self.name, empty=empty)
            )
        if report and pending:
            note = Message(
                "{table}: passed over {count} footer row(s) from line {line}.",
                table=self.name,
                count=len(pending),
                line=pending[0][0],
            )
            log.warning(note)


def open_table(
    source: Source,
    names: Collection[str] = (),
    *,
    encoding: str | None = None,
    may_be_list: bool = False,
) -> Table:
    """Look at a file or DataFrame. `names` are column names that mark a row as the header.

    With `may_be_list`, a `.txt` file with no such header is one text a line.
    """
    if not isinstance(source, str | os.PathLike):
        return _from_frame(source)
    path = Path(source)
    keys = {key for key in map(name_key, names) if not key.isdecimal()}

    def is_punctuation(line: str, separator: str) -> bool:
        cells = line.split(separator)
        has_name = _count_names(cells, keys) > 0
        if len(cells) == 1 or not may_be_list:
            return has_name and len(cells) == 1  # a header of one name
        prose = separator == "，" or all(cell[:1] == " " for cell in cells[1:])
        return not has_name and (prose or path.suffix.lower() not in (".csv", ".tsv"))

    file = open_records(path, encoding, is_punctuation)
    lines, rows = [], []
    for line, cells in islice((row for row in file.records() if _filled(row[1])), SAMPLE_ROWS):
        limits.current().check(path, "columns", len(cells))
        lines.append(line)
        rows.append(cells)
    typical_width = statistics.median_high([_filled(cells) for cells in rows] or [0])
    top = 0 if file.has_header else _first_row(rows, typical_width, keys)
    if top:
        lines, rows = lines[top:], rows[top:]
        note = Message(
            "{path}: passed over {top} title row(s) above line {line}.",
            path=path,
            top=top,
            line=lines[0],
        )
        log.warning(note)
    has_header = file.has_header or (bool(rows) and _is_header(rows, keys))
    if len(rows) <= has_header:
        raise InputError("{path} has no rows of data.", path=path)
    if not has_header:
        note = Message(
            "{path}: found no header, so line {line} is read as data.", path=path, line=lines[0]
        )
        log.info(note)

    body, first_line = rows[has_header:], lines[has_header]
    width = statistics.mode(map(len, rows[:1] if has_header else body))
    while not any(cell.strip() for cells in rows for cell in cells[width - 1 : width]):
        width -= 1  # separators left at the end of every line
    columns = _distinct(rows[0][:width] if has_header else [""] * width)
    above_footers = body[: max(1, len(body) - 5)]
    footers = typical_width > 1 and all(_filled(cells) > 1 for cells in above_footers)
    return Table(
        str(path), columns, has_header, file.records, first_line, footers, max_rows=file.max_rows
    )


def _from_frame(source: Any) -> Table:
    problem = InputError(
        "A table is a path, a DataFrame, or a list of rows, not this {kind}.",
        kind=type(source).__name__,
    )
    if not isinstance(source, Iterable) or isinstance(source, bytes):
        raise problem
    try:
        if isinstance(source, pd.DataFrame):
            frame = source
        else:
            frame = pd.DataFrame(source if isinstance(source, dict) else list(source))
    except (TypeError, ValueError) as error:
        raise problem from error
    if frame.empty:
        raise InputError("The table has no rows of data.")

    def records() -> Iterator[Record]:
        cells = frame.astype(object).where(frame.notna(), "").to_numpy()
        return ((row, list(map(str, values))) for row, values in enumerate(cells))

    named = not pd.api.types.is_integer_dtype(frame.columns)
    columns = _distinct([str(name) if named else "" for name in frame.columns])
    return Table(Message("The table"), columns, named, records, original=frame)


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _count_names(cells: list[str], keys: set[str]) -> int:
    return sum(name_key(cell) in keys for cell in cells)


def _first_row(rows: list[list[str]], typical_width: int, keys: set[str]) -> int:
    """Where the table starts: at a row of known names, else at the first that is full enough."""
    top = rows[:_TITLE_ROWS]
    for i, cells in enumerate(top):
        names, width = _count_names(cells, keys), _filled(cells)
        widest_so_far = all(_filled(row) < width for row in top[:i])
        if names >= 2 or (names and width >= typical_width > 1 and widest_so_far):
            return i
    return next((i for i, cells in enumerate(top) if _filled(cells) >= min(2, typical_width)), 0)


def _is_header(rows: list[list[str]], keys: set[str]) -> bool:
    """A header has a known name that is not also a value, or a word above a column of numbers."""
    first, *body = rows
    for i, cell in enumerate(first):
        below = [cells[i].strip() for cells in body if i < len(cells) and cells[i].strip()]
        # `same` may name a column of verdicts, or be the rarer of its two or three values.
        if _is_name(cell, keys) and cell.strip() in below and len(set(below)) <= 3:
            continue
        if _is_name(cell, keys) and below.count(cell.strip()) <= len(below) // 20:
            return True
        numbers = sum(bool(_NUMBER.fullmatch(value)) for value in below)
        word = cell.strip() and not _NUMBER.fullmatch(cell.strip()) and cell.strip() not in below
        if word and numbers > 0.8 * len(below):
            return True
    return False


def _is_name(cell: str, keys: set[str]) -> bool:
    """A known name, or one put together as programs do it, such as `customer_text`."""
    snake_case = re.fullmatch(r"[A-Za-z]+(_[A-Za-z\d]+)+", cell.strip())
    words = set(cell.lower().split("_")) if snake_case else set()
    return name_key(cell) in keys or bool({"text", "question", "answer"} & keys & words)


def _distinct(names: list[str]) -> list[str]:
    columns: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        name = name.strip() or str(position)
        while name in columns:
            name += f"_{position}"
        columns[name] = None
    return list(columns)
