"""The matcher's two kinds of data, pairs and FAQs, as they are read from a user's table."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import pandas as pd

from nlp.matching import columns
from nlp.matching.settings import Columns, IndexOptions, ScoreOptions
from nlp.matching.signals import words
from nlp.normalize import MAX_CHARACTERS, normalize
from rnnkit import ranks
from rnnkit.errors import InputError
from rnnkit.io.table import Table, name_key
from rnnkit.io.write import with_columns
from rnnkit.messages import Message, log
from rnnkit.settings import Source

# Words or hanzi that an answer needs to name an entry: "Yes" and "不可以" fit unrelated questions.
_MIN_ANSWER_WORDS = 5


@dataclass(frozen=True)
class Pairs:
    """Normalized texts, with labels from 0 (different) to 1 (the same)."""

    a: list[str]
    b: list[str]
    labels: np.ndarray
    original: pd.DataFrame | None = field(default=None, compare=False)  # both texts, by line

    def __len__(self) -> int:
        return len(self.labels)

    def __add__(self, other: Pairs) -> Pairs:
        return Pairs(self.a + other.a, self.b + other.b, np.append(self.labels, other.labels))

    @property
    def same(self) -> np.ndarray:
        """A graded pair counts as a match above the middle of its scale."""
        return self.labels > 0.5

    @property
    def is_graded(self) -> bool:
        return len(np.unique(self.labels)) > 2

    def take(self, rows: np.ndarray) -> Pairs:
        a, b = ([side[i] for i in rows] for side in (self.a, self.b))
        original = None if self.original is None else self.original.iloc[rows]
        return Pairs(a, b, self.labels[rows], original)

    def as_typed(self, row: int) -> list[str]:
        if self.original is None:
            return [self.a[row], self.b[row]]
        return self.original.iloc[row].tolist()


@dataclass(frozen=True)
class TextGroups:
    """Normalized texts, each with the number of its group: the FAQ entry that answers it."""

    texts: list[str]
    groups: np.ndarray

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: TextGroups) -> TextGroups:
        return TextGroups(self.texts + other.texts, np.concatenate([self.groups, other.groups]))

    def take(self, rows: np.ndarray) -> TextGroups:
        return TextGroups([self.texts[i] for i in rows], self.groups[rows])


@dataclass(frozen=True)
class Faq:
    questions: TextGroups
    entries: list[str]  # what names each group
    rows: pd.DataFrame  # as typed: text, label and answer, indexed by line

    @property
    def is_entry_name(self) -> np.ndarray:
        """Which questions are an entry's name, added beside the question on the same line."""
        return self.rows.index.duplicated(keep="last")

    def take(self, rows: np.ndarray) -> Faq:
        return Faq(self.questions.take(rows), self.entries, self.rows.iloc[rows])

    def groups_of(self, other: Faq) -> np.ndarray:
        """For each question of `other`, the group of the same entry here, or -1."""
        groups = pd.Index(self.entries).get_indexer(other.entries)[other.questions.groups]
        # An entry with a brief answer is named by its question too, so it is found by its label.
        by_label = dict(zip(map(normalize, self.rows.label), self.questions.groups, strict=True))
        for i in np.flatnonzero(groups < 0):
            groups[i] = by_label.get(normalize(other.rows.label.iloc[i]), -1)
        return groups


def read_pairs(source: Source, options: Columns = Columns()) -> Pairs:
    table = columns.open_text_table(source, options)
    return pairs_from_table(table, table.read(), options)


def read_faq(source: Source, options: IndexOptions = IndexOptions()) -> Faq:
    table = columns.open_text_table(source, options, may_be_list=True)
    return faq_from_table(table, table.read(), options)


def read_pairs_or_faq(source: Source, options: Columns) -> Pairs | Faq:
    table = columns.open_text_table(source, options)
    read = pairs_from_table if columns.is_pair_table(table, options) else faq_from_table
    return read(table, table.read(), options)


def pairs_from_table(table: Table, frame: pd.DataFrame, options: Columns) -> Pairs:
    """`frame` has the rows of `table`. With no label column, every pair is a match."""
    sides = columns.pair_columns(table, options)
    label = columns.label_column(table, options, sides)
    original = frame[list(sides)]
    a, b = (normalize_column(table, frame[name]) for name in sides)
    if label is None:
        pairs = Pairs(a, b, np.ones(len(a), np.float32), original)
        return pairs.take(_complete_rows(table, frame, a, b))
    cells = frame[label].str.strip()
    labels = columns.as_labels(cells)
    if len(invalid := cells[labels.isna() & (cells != "")]):
        raise InputError(
            "{table}, line {line}: {cell!r:.40} in column {column} is not a label. Use 0 and 1, "
            "yes and no, 是 and 否, or scores.",
            table=table.name,
            line=invalid.index[0],
            cell=invalid.iloc[0],
            column=label,
        )
    pairs = Pairs(a, b, labels.to_numpy(), original)
    pairs = pairs.take(_complete_rows(table, frame, a, b, cells.tolist()))
    return replace(pairs, labels=_scale_labels(pairs.labels, table.name))


def faq_from_table(table: Table, frame: pd.DataFrame, options: IndexOptions) -> Faq:
    """With no intent or answer column, each question is an entry by itself."""
    text, intent, answer = columns.faq_columns(table, options)
    if intent and name_key(intent) in columns.STANDARD_QUESTION:
        standard = frame.drop_duplicates(intent).assign(**{text: lambda first: first[intent]})
        similar = frame[frame[text].str.strip() != ""]
        frame = pd.concat([standard, similar]).sort_index(kind="stable")
    texts, answers = normalize_column(table, frame[text]), frame[answer].map(str) if answer else ""
    labels = frame[intent or answer or text].str.strip()
    if answer:
        labels = labels.where(labels != "", frame[answer].str.strip())
    complete = _complete_rows(table, frame, texts, labels.tolist())
    rows = pd.DataFrame({"text": frame[text].map(str), "label": labels, "answer": answers})
    rows, texts = rows.iloc[complete], [texts[i] for i in complete]
    if intent and answer:  # the answer is often written once, beside the entry's first question
        written = rows.answer.where(rows.answer.str.strip() != "")
        rows["answer"] = written.groupby(rows.label.to_numpy()).ffill().fillna("").to_numpy()
    normalized = {label: normalize(label) for label in rows.label.unique()}
    names = [normalized[label] for label in rows.label]
    if answer and not intent:
        brief = {name for name in normalized.values() if len(words(name)) < _MIN_ANSWER_WORDS}
        names = [f"{q} {n}" if n in brief else n for q, n in zip(texts, names, strict=True)]
    groups, entries = pd.factorize(np.array(names, object))
    return Faq(TextGroups(texts, groups), entries.tolist(), rows)


def score_table(
    source: Source,
    options: ScoreOptions,
    score: Callable[[list[str], list[str]], np.ndarray],
    threshold: float,
) -> Iterator[pd.DataFrame]:
    """Stream pairs through `score`. Every row is kept; one with an empty text gets no score."""
    table = columns.open_text_table(source, options)
    sides, unscored = columns.pair_columns(table, options), 0
    for chunk in table.chunks(20_000 * ranks.count):
        a, b = (normalize_column(table, chunk[name]) for name in sides)
        complete = np.array([bool(x and y) for x, y in zip(a, b, strict=True)])
        unscored += int(np.count_nonzero(~complete))
        probability = np.full(len(chunk), np.nan)
        probability[complete] = score(list(compress(a, complete)), list(compress(b, complete)))
        is_match = pd.arrays.BooleanArray(probability >= threshold, ~complete)
        rows = table.original_rows(chunk)
        yield with_columns(rows, probability=probability.round(6), is_match=is_match)
    if unscored:
        facts = {"table": table.name, "count": unscored}
        log.warning(Message("{table}: {count} row(s) have an empty text, and no score.", **facts))


def normalize_column(table: Table, cells: pd.Series) -> list[str]:
    """An empty cell stays empty."""
    if len(too_long := cells.index[cells.str.len() > MAX_CHARACTERS]):
        raise InputError(
            "{table}, line {line}: the text in column {column} is over the limit of {limit:,} "
            "characters.",
            table=table.name,
            line=too_long[0],
            column=cells.name,
            limit=MAX_CHARACTERS,
        )
    return [normalize(cell) for cell in cells.tolist()]


def _scale_labels(labels: np.ndarray, table: str) -> np.ndarray:
    """From 0 to 1. Labels whose meaning is in doubt are refused."""
    values = np.unique(labels)
    if len(values) < 2:
        raise InputError(
            "The labels of {table} are all of one class. A matcher needs pairs that match and "
            "pairs that do not. If they all match, remove the label column.",
            table=table,
        )
    mostly_binary = {0, 1} < set(values) and np.isin(labels, (0, 1)).mean() >= 0.85
    if mostly_binary and not 0 <= values[0] <= values[-1] <= 1:
        raise InputError(
            "The labels of {table} are nearly all 0 and 1, but some are {label:g}. Correct or "
            "remove those rows.",
            table=table,
            label=values[0] if values[0] < 0 else values[-1],
        )
    if values.tolist() == [1, 2]:
        raise InputError(
            "The labels of {table} are 1 and 2: either could mean a match. Use 0 and 1.",
            table=table,
        )
    if values.tolist() == [-1, 0, 1]:
        raise InputError(
            "The labels of {table} are -1, 0 and 1, and -1 often marks an unlabelled row. Remove "
            "those rows, or grade the pairs 0, 1 and 2.",
            table=table,
        )
    return ((labels - values[0]) / (values[-1] - values[0])).astype(np.float32)


def _complete_rows(table: Table, frame: pd.DataFrame, *cells: list[str]) -> np.ndarray:
    """The positions of rows with something in each list of `cells`. The rest are counted."""
    complete = np.array([all(row) for row in zip(*cells, strict=True)])
    if not complete.any():
        raise InputError("Every row of {table} has an empty text or label.", table=table.name)
    if not complete.all():
        note = Message(
            "{table}: left out {count} row(s) with an empty text or label, the first at line "
            "{line}.",
            table=table.name,
            count=(~complete).sum(),
            line=frame.index[~complete][0],
        )
        log.warning(note)
    return np.flatnonzero(complete)
