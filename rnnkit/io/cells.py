"""Cut a file into numbered rows of cells: delimited text, JSON Lines, a workbook or Parquet."""

from __future__ import annotations

import csv
import json
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from rnnkit import limits
from rnnkit.errors import InputError
from rnnkit.io.text import find_encoding, inner_name, open_bytes, open_text

Record = tuple[int, list[str]]  # the line on which a row starts, and its cells
Records = Callable[[], Iterator[Record]]  # each call reads from the top

SAMPLE_ROWS, _PARQUET_ROWS = 200, 256
_SEPARATOR_WEIGHTS = {"\t": 1.5, ",": 1.0, ";": 1.01, "|": 1.01, "，": 0.55}
_CELL_CHARACTERS = _SAMPLE_CHARACTERS = 1_000_000


class TypedCell(str):
    """A cell's text, which remembers the number, list or date that it was, for writing it back."""

    value: object

    @classmethod
    def of(cls, value: object) -> str:
        if isinstance(value, str):
            return value
        cell = cls(_as_text(value))
        cell.value = value
        return cell


@dataclass(frozen=True)
class RecordSource:
    records: Records
    has_header: bool = False  # False leaves it to be guessed
    max_rows: int = 0  # 0 where it is not known before reading


def open_records(
    path: Path, encoding: str | None, is_punctuation: Callable[[str, str], bool]
) -> RecordSource:
    """How to read `path`, which is refused here if it is past a limit.

    `is_punctuation(first_line, separator)` says whether a separator is only part of the text.
    """
    name = inner_name(path)
    if name.endswith((".xlsx", ".xlsm")):
        return RecordSource(partial(_workbook, path))
    if name.endswith((".parquet", ".pq")):
        with _parquet_file(path) as parquet:
            return RecordSource(partial(_parquet, path), True, parquet.metadata.num_rows)
    if name.endswith((".xls", ".ods", ".numbers")):
        raise InputError(
            "{path} is a kind of workbook that is not read. Save it as .xlsx or .csv.", path=path
        )
    with open_bytes(path) as data:
        rows = limits.count_lines(path, data)
    encoding = find_encoding(path, encoding)
    with open_text(path, encoding) as file:
        lines = file.readlines(_SAMPLE_CHARACTERS)[: 5 * SAMPLE_ROWS]
    first = next((line.strip() for line in lines if line.strip()), "")
    if re.match(r'\{\s*".*\}$', first):
        return RecordSource(partial(_json_lines, path, encoding), True, rows)
    if name.endswith((".json", ".jsonl")) and first:
        raise InputError(
            "{path} is not JSON Lines. Write it with one object on each line.", path=path
        )
    separator = _separator(lines)
    if separator not in (None, "\t") and is_punctuation(first, separator):
        separator = None
    if separator is None:
        return RecordSource(partial(_lines, path, encoding), False, rows)
    read = partial(_delimited, path, encoding, separator)
    quoted = separator != "\t" or _quotes_are_markup(read)
    return RecordSource(partial(read, quoted), False, rows)


def _separator(lines: list[str]) -> str | None:
    """The separator that gives most rows one width; ties go to the rarer in prose."""

    def agreement(separator: str) -> float:
        quote = None if separator == "\t" else '"'
        rows = csv.reader((line[:100_000] for line in lines), delimiter=separator, quotechar=quote)
        widths = [len(row) for row in rows if any(map(str.strip, row))]
        counts = Counter(width for width in widths if width > 1)
        if not counts:
            return 0
        # A tab is hardly ever text, so uneven rows count for it too.
        return (counts.total() if separator == "\t" else max(counts.values())) / len(widths)

    csv.field_size_limit(max(csv.field_size_limit(), _CELL_CHARACTERS))
    scores = {mark: agreement(mark) * weight for mark, weight in _SEPARATOR_WEIGHTS.items()}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] >= 0.4 else None


def _quotes_are_markup(read: Callable[[bool], Iterator[Record]]) -> bool:
    """Excel quotes cells between tabs; corpora do not, and a stray `"` there would merge rows."""
    try:
        width = max((len(cells) for _, cells in islice(read(False), SAMPLE_ROWS)), default=0)
        for _, cells in read(True):
            multiline = [cell for cell in cells if "\n" in cell]
            if multiline and (len(cells) > 1 + width or any("\t" in cell for cell in multiline)):
                return False
    except InputError:
        return False
    return True


def _delimited(path: Path, encoding: str, separator: str, quoted: bool) -> Iterator[Record]:
    with open_text(path, encoding) as file:
        reader = csv.reader(
            file,
            delimiter=separator,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=separator != "\t",
            strict=True,
        )
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                "{path}, line {line}: a quoted cell does not end properly ({why}). Put the "
                'whole cell in quotes, and write each " inside it as "".',
                path=path,
                line=line,
                why=error,
            ) from error


def _lines(path: Path, encoding: str) -> Iterator[Record]:
    """One column. Only a `.csv` has quoting to undo."""
    if inner_name(path).endswith(".csv"):
        yield from _delimited(path, encoding, "\0", quoted=True)
        return
    with open_text(path, encoding) as file:
        yield from ((number, [line.rstrip("\n")]) for number, line in enumerate(file, 1))


def _json_lines(path: Path, encoding: str) -> Iterator[Record]:
    def objects() -> Iterator[tuple[int, dict[str, Any]]]:
        with open_text(path, encoding) as file:
            for number, line in enumerate(file, 1):
                try:
                    yield number, dict(json.loads(line.strip() or "{}").items())
                except (ValueError, AttributeError, RecursionError):
                    raise InputError(
                        "{path}, line {number}: not a JSON object.", path=path, number=number
                    ) from None

    keys = list(dict.fromkeys(key for _, item in objects() for key in item))
    limits.current().check(path, "columns", len(keys))
    yield 0, keys
    for number, item in objects():
        yield number, [TypedCell.of(item.get(key)) for key in keys]


def _workbook(path: Path) -> Iterator[Record]:
    import openpyxl

    with open_bytes(path) as file:
        limits.check_archive(path, zipfile.ZipFile(file))
        try:
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
                sheets = [s for s in book.worksheets if any(any(row) for row in s.values)]
                if len(sheets) > 1:
                    names = ", ".join(sheet.title for sheet in sheets)
                    raise InputError(
                        "{path} has several sheets ({names}). Save one by itself.",
                        path=path,
                        names=names,
                    )
                for sheet in sheets:
                    sheet.reset_dimensions()  # some programs write the wrong size
                    for number, row in enumerate(sheet.values, 1):
                        limits.current().check(path, "rows", number)
                        yield number, [TypedCell.of(value) for value in row]
        except InputError:
            raise
        except (LookupError, SyntaxError, ValueError, TypeError, AttributeError) as error:
            raise InputError(
                "{path} is not a readable workbook: {why}.", path=path, why=error
            ) from error


@contextmanager
def _parquet_file(path: Path) -> Iterator[Any]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    with open_bytes(path) as file:
        try:
            parquet = ParquetFile(file)
            metadata, check = parquet.metadata, limits.current().check
            groups = map(metadata.row_group, range(metadata.num_row_groups))
            check(path, "size", sum(group.total_byte_size for group in groups))
            check(path, "rows", metadata.num_rows)
            yield parquet
        except (pyarrow.ArrowException, UnicodeError, OverflowError) as error:
            raise InputError(
                "{path} is not a readable Parquet file: {why}.", path=path, why=error
            ) from error


def _parquet(path: Path) -> Iterator[Record]:
    """Rows count from 1. A long text may be stored once for many rows, so sizes are added up."""
    with _parquet_file(path) as file:
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level")]
        yield 0, names
        number = size = 0
        for batch in file.iter_batches(_PARQUET_ROWS, columns=names, use_threads=False):
            limits.current().check(path, "size", size := size + batch.nbytes)
            for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                yield (number := number + 1), [TypedCell.of(value) for value in row]


def _as_text(value: object) -> str:
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None or value != value else str(value)
