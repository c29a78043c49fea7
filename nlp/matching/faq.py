"""An FAQ: questions, grouped by the entry that answers them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nlp.matching.columns import STANDARD, faq_columns, plain_cells, whole_rows
from nlp.matching.conflicts import units
from nlp.matching.settings import Columns
from nlp.plain import plain
from rnnkit.table import Table, name_key

_SHORTEST_ANSWER = 5  # words or hanzi; "Yes" and "不可以" are given to unrelated questions


@dataclass(frozen=True)
class Grouped:
    """Plain texts, and for each a number that it shares with those that one entry answers."""

    texts: list[str]
    groups: np.ndarray

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: np.ndarray) -> Grouped:
        return Grouped([self.texts[i] for i in rows], self.groups[rows])

    def __add__(self, other: Grouped) -> Grouped:
        return Grouped(self.texts + other.texts, np.concatenate([self.groups, other.groups]))


@dataclass(frozen=True)
class Faq:
    questions: Grouped
    entries: list[str]  # what names each group
    rows: pd.DataFrame  # as typed: text, label and answer, indexed by line

    @property
    def is_name(self) -> np.ndarray:
        """Which questions are an entry's name, added beside the question on the same line."""
        return self.rows.index.duplicated(keep="last")

    def take(self, rows: np.ndarray) -> Faq:
        return Faq(self.questions.take(rows), self.entries, self.rows.iloc[rows])

    def groups_of(self, other: Faq) -> np.ndarray:
        """For each question of `other`, the group of the same entry here, or -1."""
        groups = pd.Index(self.entries).get_indexer(other.entries)[other.questions.groups]
        # An entry with a brief answer is named by its question too, so it is found by its label.
        by_label = dict(zip(map(plain, self.rows.label), self.questions.groups, strict=True))
        for i in np.flatnonzero(groups < 0):
            groups[i] = by_label.get(plain(other.rows.label.iloc[i]), -1)
        return groups


def faq_in(table: Table, columns: Columns, frame: pd.DataFrame | None = None) -> Faq:
    """With no intent or answer column, each question is an entry by itself."""
    text, intent, answer = faq_columns(table, columns)
    frame = table.read() if frame is None else frame
    if intent and name_key(intent) in STANDARD:
        standard = frame.drop_duplicates(intent).assign(**{text: lambda first: first[intent]})
        frame = pd.concat([standard, frame[frame[text].str.strip() != ""]]).sort_index(
            kind="stable"
        )
    texts, answers = plain_cells(table, frame[text]), frame[answer].map(str) if answer else ""
    labels = frame[intent or answer or text].str.strip()
    if answer:
        labels = labels.where(labels != "", frame[answer].str.strip())
    kept = whole_rows(table, frame, texts, labels.tolist())
    rows = pd.DataFrame({"text": frame[text].map(str), "label": labels, "answer": answers}).iloc[
        kept
    ]
    texts = [texts[i] for i in kept]
    if intent and answer:  # the answer is often written once, beside the entry's first question
        written = rows.answer.where(rows.answer.str.strip() != "")
        rows["answer"] = written.groupby(rows.label.to_numpy()).ffill().fillna("").to_numpy()
    forms = {label: plain(label) for label in rows.label.unique()}
    names = [forms[label] for label in rows.label]
    if answer and not intent:
        brief = {name for name in forms.values() if len(units(name)) < _SHORTEST_ANSWER}
        names = [
            f"{q} {name}" if name in brief else name for q, name in zip(texts, names, strict=True)
        ]
    groups, entries = pd.factorize(np.array(names, object))
    return Faq(Grouped(texts, groups), entries.tolist(), rows)
