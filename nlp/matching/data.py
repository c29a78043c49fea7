"""Hold data back so that the rest does not give their answers away."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from nlp.matching.columns import (
    STANDARD,
    as_labels,
    faq_columns,
    label_column,
    normalize_cells,
    open_texts,
    pair_columns,
    whole_rows,
)
from nlp.matching.settings import Columns
from nlp.matching.signals import units
from nlp.normalize import normalize
from rnnkit.errors import InputError
from rnnkit.io.table import Source, Table, name_key


@dataclass(frozen=True)
class Pairs:
    """Texts in their plain form, with labels from 0 (different) to 1 (the same)."""

    a: list[str]
    b: list[str]
    labels: np.ndarray
    typed: pd.DataFrame | None = field(default=None, compare=False)  # both texts, by line

    def __len__(self) -> int:
        return len(self.labels)

    def __add__(self, other: Pairs) -> Pairs:
        return Pairs(self.a + other.a, self.b + other.b, np.append(self.labels, other.labels))

    @property
    def same(self) -> np.ndarray:
        """A graded pair counts as a match above the middle of its scale."""
        return self.labels > 0.5

    def take(self, rows: np.ndarray) -> Pairs:
        a, b = ([side[i] for i in rows] for side in (self.a, self.b))
        return Pairs(a, b, self.labels[rows], None if self.typed is None else self.typed.iloc[rows])

    def as_typed(self, row: int) -> list[str]:
        return [self.a[row], self.b[row]] if self.typed is None else self.typed.iloc[row].tolist()


def read_pairs(source: Source, columns: Columns = Columns(), encoding: str | None = None) -> Pairs:
    return pairs_in(open_texts(source, columns, encoding), columns)


def pairs_in(table: Table, columns: Columns, frame: pd.DataFrame | None = None) -> Pairs:
    """With no label column, every pair is a match. `frame` is the table, if it has been read."""
    sides = pair_columns(table, columns)
    label = label_column(table, columns, sides)
    frame = table.read() if frame is None else frame
    typed = frame[list(sides)]
    a, b = (normalize_cells(table, frame[name]) for name in sides)
    if label is None:
        return Pairs(a, b, np.ones(len(a), np.float32), typed).take(whole_rows(table, frame, a, b))
    cells = frame[label].str.strip()
    labels = as_labels(cells)
    if len(odd := cells[labels.isna() & (cells != "")]):
        raise InputError(
            f"{table.name}, line {odd.index[0]}: {odd.iloc[0]!r:.40} in column {label} is not a "
            "label. Use 0 and 1, yes and no, 是 and 否, or scores."
        )
    pairs = Pairs(a, b, labels.to_numpy(), typed).take(
        whole_rows(table, frame, a, b, cells.tolist())
    )
    return replace(pairs, labels=_on_unit_scale(pairs.labels, table.name))


def _on_unit_scale(labels: np.ndarray, name: str) -> np.ndarray:
    kinds = np.unique(labels)
    if len(kinds) < 2:
        raise InputError(
            f"The labels of {name} are all of one class. A matcher needs pairs that match and "
            "pairs that do not. If they all match, remove the label column."
        )
    if (
        len(kinds) > 2
        and {0, 1} <= set(kinds)
        and np.isin(labels, (0, 1)).mean() >= 0.85
        and not 0 <= kinds[0] <= kinds[-1] <= 1
    ):
        odd = kinds[0] if kinds[0] < 0 else kinds[-1]
        raise InputError(
            f"The labels of {name} are nearly all 0 and 1, but some are {odd:g}. Correct or remove "
            "those rows."
        )
    if kinds.tolist() == [1, 2]:
        raise InputError(
            f"The labels of {name} are 1 and 2: either could mean a match. Use 0 and 1."
        )
    if kinds.tolist() == [-1, 0, 1]:
        raise InputError(
            f"The labels of {name} are -1, 0 and 1, and -1 often marks an unlabelled row. Remove "
            "those rows, or grade the pairs 0, 1 and 2."
        )
    return ((labels - kinds[0]) / (kinds[-1] - kinds[0])).astype(np.float32)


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
        by_label = dict(zip(map(normalize, self.rows.label), self.questions.groups, strict=True))
        for i in np.flatnonzero(groups < 0):
            groups[i] = by_label.get(normalize(other.rows.label.iloc[i]), -1)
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
    texts, answers = normalize_cells(table, frame[text]), frame[answer].map(str) if answer else ""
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
    forms = {label: normalize(label) for label in rows.label.unique()}
    names = [forms[label] for label in rows.label]
    if answer and not intent:
        brief = {name for name in forms.values() if len(units(name)) < _SHORTEST_ANSWER}
        names = [
            f"{q} {name}" if name in brief else name for q, name in zip(texts, names, strict=True)
        ]
    groups, entries = pd.factorize(np.array(names, object))
    return Faq(Grouped(texts, groups), entries.tolist(), rows)


MIN_PAIRS = 20
_MOST_HELD_BACK = 10_000


def _links(pairs: Pairs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair's two texts by number, in order; the distinct texts; the group that links each."""
    texts, distinct = pd.factorize(np.array(pairs.a + pairs.b, object))
    ends = np.sort(texts.reshape(2, -1), axis=0)
    links = coo_array((np.ones(len(pairs)), tuple(ends)), (len(distinct),) * 2)
    return ends, distinct, connected_components(links, directed=False)[1]


def linked_groups(pairs: Pairs) -> Grouped:
    """The groups of texts that matching pairs join together."""
    _, distinct, linked = _links(pairs)
    return Grouped(distinct.tolist(), linked)


def hold_back_members(data: Grouped, askable: int, seed: int) -> tuple[Grouped, Grouped]:
    """The rest, and a seventh of the first `askable` texts. Every group keeps a member in the rest.

    A text that occurs twice is not held back, as finding its own copy would prove nothing.
    """
    order = np.random.default_rng(seed).permutation(len(data))
    order = order[np.argsort(order < askable, kind="stable")]
    spare = pd.Series(data.groups[order]).duplicated().to_numpy()
    unique = ~pd.Series(data.texts).duplicated(keep=False).to_numpy()
    held = order[spare & unique[order] & (order < askable)][: int(np.clip(askable // 7, 4, 1500))]
    if len(held) < 2 or len(np.unique(data.groups)) < 2:
        raise InputError(
            "There is too little to learn from. Training needs two entries or more, and a few that "
            "have a second question or an answer. A plain list can be searched with no training."
        )
    return data.take(np.setdiff1d(order, held)), data.take(held)


def hold_back(pairs: Pairs, seed: int, share: float = 0.1) -> tuple[Pairs, Pairs]:
    """The rest, and about `share` of the pairs. Both have matches and non-matches.

    Where it can be done, no text is on both sides. Where shared texts tie most of the file
    together, it is still sure that (A, B) and (B, A) stay on one side.
    """
    if len(pairs) < MIN_PAIRS:
        raise InputError(
            f"There are {len(pairs)} usable pairs. Training needs {MIN_PAIRS} or more."
        )
    (low, high), distinct, linked = _links(pairs)
    by_text, by_pair = linked[low], low * len(distinct) + high
    wanted = min(max(share * len(pairs), 6), _MOST_HELD_BACK)
    for groups in (by_text, by_pair):
        held = _choose(groups, pairs.same, wanted, np.random.default_rng(seed))
        both_kinds = all(
            0 < side.sum() < len(side) for side in (pairs.same[held], pairs.same[~held])
        )
        alike = both_kinds and abs(pairs.same[held].mean() - pairs.same.mean()) < 0.1 + 1 / wanted
        if both_kinds and (groups is by_pair or (alike and held.sum() > wanted / 2)):
            return pairs.take(np.flatnonzero(~held)), pairs.take(np.flatnonzero(held))
    raise InputError(
        f"Of {len(pairs)} pairs, {pairs.same.sum()} match. Training needs a few different pairs "
        "of each kind, to learn from some and to check on others."
    )


def _choose(
    groups: np.ndarray, same: np.ndarray, wanted: float, rng: np.random.Generator
) -> np.ndarray:
    """Rows of whole groups, drawn apart from those that hold a match and those that do not."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    has_match = np.bincount(group, same) > 0
    chosen = np.zeros(len(sizes), bool)
    for kind in (has_match, ~has_match):
        quota = wanted * sizes[kind].sum() / len(groups)
        order = rng.permutation(np.flatnonzero(kind & (sizes <= wanted)))
        chosen[order[np.cumsum(sizes[order]) - sizes[order] < quota]] = True
    return chosen[group]
