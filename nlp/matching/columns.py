"""Work out what the columns of a user's table mean: pairs, labels, questions, answers."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from dataclasses import astuple

import numpy as np
import pandas as pd

from nlp.matching.settings import Columns
from nlp.normalize import MAX_CHARACTERS, normalize
from rnnkit.errors import InputError
from rnnkit.io.table import Source, Table, name_key, open_table

log = logging.getLogger("rnnkit")

_STEMS = "text sentence sent question query title s q 句子 文本 问题 问句 语句".split()
_SIDES = [
    *((stem + a, stem + b) for stem in _STEMS for a, b in ("12", "ab", "一二", "01")),
    ("a", "b"), ("left", "right"), ("anchor", "positive"), ("premise", "hypothesis"),
    ("标准问", "相似问"), ("标准问题", "相似问题"),
]  # fmt: skip
_LABELS = (
    "label labels goldlabel isduplicate duplicate ismatch match same similar score similarity y "
    "标签 是否相似 是否匹配 是否相同 相似度 分数 得分 匹配 相似"
).split()
_TEXTS = (
    "相似问 相似问题 question questions query queries text texts utterance sentence q message "
    "问题 问句 用户问题 问题描述 提问 问法 文本 句子 问 标准问 标准问题"
).split()
_VAGUE = "title content description 标题 内容 描述 source target".split()  # mark only a header
_ANSWERS = (
    "answer answers answertext response reply solution a 答案 答案内容 回答 答复 回复 答 标准答案 "
    "解决方案"
).split()
STANDARD = "标准问 标准问题".split()  # an entry's name, and also one of its questions
_INTENTS = ["intent", "意图", *STANDARD]
_TOPICS = (
    "labeltext label category class tag topic 标签 类别 分类".split()
)  # intents, if no answers
_IDS = "id idx index qid uuid 序号 编号".split()
_YES = "yes y true t same match similar duplicate positive 是 对 相同 相似 匹配 一致"
_NO = (
    "no n false f different nomatch dissimilar negative 否 错 不是 不同 不相同 不相似 不匹配 不一致"
)
_VERDICTS = dict.fromkeys(_YES.split(), 1.0) | dict.fromkeys(_NO.split(), 0.0)


def open_texts(
    source: Source, columns: Columns, encoding: str | None, may_be_list: bool = False
) -> Table:
    given = [str(name) for name in astuple(columns) if name is not None]
    sides = [name for side in _SIDES for name in side]
    names = [*sides, *_LABELS, *_TEXTS, *_ANSWERS, *_INTENTS, *_TOPICS, *_VAGUE, *given]
    return open_table(source, names, encoding=encoding, may_be_list=may_be_list)


def _named(table: Table, names: Iterable[str], taken: Iterable[str | None] = ()) -> str | None:
    keyed = {name_key(name): name for name in table.columns if name not in taken}
    return next((keyed[name] for name in names if name in keyed), None)


def _cannot_tell(table: Table, what: str, options: str) -> InputError:
    return InputError(
        f"Cannot tell which {what} in {table.name}; it has: {table.listing}. Use {options}."
    )


def _wordy(table: Table) -> list[str]:
    """Columns that are mostly words: not numbers, verdicts, dates or ids."""

    def is_text(name: str, cells: pd.Series) -> bool:
        cells = cells[cells.str.strip() != ""]
        words = cells.str.contains(r"[^\W\d_]") & as_labels(cells).isna()
        codes = cells.str.fullmatch(r"[A-Za-z_-]*\d[\dA-Fa-f_-]*")
        return name_key(name) not in (*_IDS, *_LABELS) and (words & ~codes).mean() > 0.5

    return [str(name) for name, cells in table.head().items() if is_text(str(name), cells)]


def _named_sides(table: Table) -> tuple[str, str] | None:
    found = ((_named(table, [a]), _named(table, [b])) for a, b in _SIDES)
    return next(((a, b) for a, b in found if a and b), None)


def pair_columns(table: Table, columns: Columns) -> tuple[str, str]:
    if (columns.a is None) != (columns.b is None):
        raise InputError("Name both text columns (--a and --b), or neither.")
    if columns.a is not None and columns.b is not None:
        return table.column(columns.a), table.column(columns.b)
    if named := _named_sides(table):
        return named
    label = columns.label and table.column(columns.label)
    texts = [name for name in _wordy(table) if name != label]
    if len(table.columns) == 2 and not _named(table, _LABELS):
        texts = table.columns
    if len(texts) != 2:
        raise _cannot_tell(table, "two columns hold the texts", "--a and --b")
    log.info("%s: reading the texts from columns %s and %s.", table.name, *texts)
    return texts[0], texts[1]


def label_column(table: Table, columns: Columns, texts: tuple[str, str]) -> str | None:
    """None where the table has nothing but the texts and perhaps ids."""
    if columns.label is not None:
        return table.column(columns.label)
    if named := _named(table, _LABELS, texts):
        return named
    head, found = table.head(), []
    others = [name for name in table.columns if name not in texts and name_key(name) not in _IDS]
    for name in others.copy():
        values = as_labels(head[name]).dropna()
        if len(values) > 6 and values.is_unique and (values % 1 == 0).all():
            others.remove(name)
        elif len(values) > len(head) / 2:
            found.append(name)
    if others and len(found) != 1:
        raise _cannot_tell(table, "column holds the labels", "--label")
    if found:
        log.info("%s: reading the labels from column %s.", table.name, found[0])
    return found[0] if found else None


def text_column(table: Table, wanted: str | int | None) -> str:
    if wanted is not None and (table.has_header or len(table.columns) > 1):
        return table.column(wanted)
    if named := table.columns[0] if len(table.columns) == 1 else _named(table, _TEXTS):
        return named
    head = table.head()
    texts = [name for name in _wordy(table) if head[name].nunique() > len(head) / 2] or _wordy(
        table
    )
    if table.has_header:  # a short heading repeats, and would make different rows look the same
        texts = [name for name in texts if name_key(name) not in _TOPICS]
    if len(texts) == 1 or (texts and len(table.columns) == 2 and not table.has_header):
        log.info("%s: reading the texts from column %s.", table.name, texts[0])
        return texts[0]
    raise _cannot_tell(table, "column holds the texts", "--text")


def faq_columns(table: Table, columns: Columns) -> tuple[str, str | None, str | None]:
    """The question, intent and answer columns."""
    text = text_column(table, columns.text)
    intent, answer = (table.column(n) if n else None for n in (columns.label, columns.answer))
    answer = answer or _named(table, _ANSWERS, [text, intent])
    intent = intent or _named(table, _INTENTS, [text, answer])
    if not (intent or answer):
        topic = _named(table, _TOPICS, [text])
        others = [name for name in _wordy(table) if name not in (text, topic)]
        if len(others) + bool(topic) > 1:
            raise _cannot_tell(table, "column holds the answers", "--answer or --label")
        bare = not table.has_header and len(table.columns) == 2  # its intents may be numbers
        intent = topic or next(
            iter(others or [n for n in table.columns if bare and n != text]), None
        )
    roles = zip(("questions", "intents", "answers"), (text, intent, answer), strict=True)
    log.info("%s: %s.", table.name, ", ".join(f"{role} in column {n}" for role, n in roles if n))
    return text, intent, answer


def holds_pairs(table: Table, columns: Columns) -> bool:
    """Whether a training file is pairs of texts rather than an FAQ."""
    if columns.a or columns.b or columns.text or columns.answer:
        return not (columns.text or columns.answer)
    if _named_sides(table):
        return not (_named(table, STANDARD) and _named(table, _ANSWERS))
    texts, head = _wordy(table), table.head()
    label = table.column(columns.label) if columns.label else _named(table, _LABELS)
    if label:
        graded = as_labels(head[label]).notna().mean() > 0.5
        return graded and len([name for name in texts if name != label]) >= 2
    if _named(table, _ANSWERS + _INTENTS + _TOPICS) or len(texts) < 2:
        return False
    return len(table.columns) > 2 or all(head[name].nunique() > len(head) / 2 for name in texts)


def as_labels(cells: pd.Series) -> pd.Series:
    """Numbers, yes and no as floats; NaN for anything else."""

    def number(cell: str) -> float:
        try:
            value = float(normalize(cell).replace(",", "."))
        except ValueError:
            return _VERDICTS.get(name_key(cell), np.nan)
        return value if np.isfinite(value) else np.nan

    return cells.map({cell: number(cell) for cell in cells.unique()}).astype(float)


def normalize_cells(table: Table, cells: pd.Series) -> list[str]:
    """A column's plain forms. An empty cell stays empty."""
    too_long = cells.index[cells.str.len() > MAX_CHARACTERS]
    if len(too_long):
        raise InputError(
            f"{table.name}, line {too_long[0]}: the text in column {cells.name} is over the limit "
            f"of {MAX_CHARACTERS:,} characters."
        )
    return [normalize(cell) for cell in cells.tolist()]


def whole_rows(table: Table, frame: pd.DataFrame, *columns: list[str]) -> np.ndarray:
    """The positions of rows with something in each column. The rest are counted."""
    whole = np.array([all(cells) for cells in zip(*columns, strict=True)])
    if not whole.any():
        raise InputError(f"Every row of {table.name} has an empty text or label.")
    if not whole.all():
        message = "%s: left out %d row(s) with an empty text or label, the first at line %d."
        log.warning(message, table.name, (~whole).sum(), frame.index[~whole][0])
    return np.flatnonzero(whole)
