"""Work out what the columns of a user's table mean: pairs, labels, questions, answers."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from nlp.matching.settings import Columns, IndexOptions, ScoreOptions
from nlp.normalize import normalize
from rnnkit.errors import InputError
from rnnkit.io.table import Table, name_key, open_table
from rnnkit.messages import Message, listed, log, option_name
from rnnkit.settings import FileOptions, Source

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
# These have no role, but show that a row is a header.
_OTHER_HEADERS = "title content description 标题 内容 描述 source target".split()
_ANSWERS = (
    "answer answers answertext response reply solution a 答案 答案内容 回答 答复 回复 答 标准答案 "
    "解决方案"
).split()
STANDARD_QUESTION = "标准问 标准问题".split()  # an entry's name, and also one of its questions
_INTENTS = ["intent", "意图", *STANDARD_QUESTION]
# These are intents where there are no answers.
_TOPICS = "labeltext label category class tag topic 标签 类别 分类".split()
_IDS = "id idx index qid uuid 序号 编号".split()
_YES = "yes y true t same match similar duplicate positive 是 对 相同 相似 匹配 一致"
_NO = (
    "no n false f different nomatch dissimilar negative 否 错 不是 不同 不相同 不相似 不匹配 不一致"
)
_YES_NO = dict.fromkeys(_YES.split(), 1.0) | dict.fromkeys(_NO.split(), 0.0)


def open_text_table(source: Source, options: FileOptions, may_be_list: bool = False) -> Table:
    """Open a table whose header is recognised by a common column name, or one in `options`."""
    requested = [getattr(options, role, None) for role in ("a", "b", "label", "text", "answer")]
    sides = [name for side in _SIDES for name in side]
    names = [*sides, *_LABELS, *_TEXTS, *_ANSWERS, *_INTENTS, *_TOPICS, *_OTHER_HEADERS]
    names += [str(name) for name in requested if name is not None]
    return open_table(source, names, encoding=options.encoding, may_be_list=may_be_list)


def pair_columns(table: Table, options: ScoreOptions) -> tuple[str, str]:
    if (options.a is None) != (options.b is None):
        raise InputError("Name both text columns ({--a} and {--b}), or neither.")
    if options.a is not None and options.b is not None:
        return table.column(options.a), table.column(options.b)
    if named := _sides_by_name(table):
        return named
    label = isinstance(options, Columns) and options.label and table.column(options.label)
    texts = [name for name in _text_columns(table) if name != label]
    if len(table.columns) == 2 and not _by_name(table, _LABELS):
        texts = table.columns
    if len(texts) != 2:
        question = Message("which two columns hold the texts")
        raise _cannot_tell(table, question, Message("{--a} and {--b}"))
    _note_columns(table, (Message("text A"), texts[0]), (Message("text B"), texts[1]))
    return texts[0], texts[1]


def label_column(table: Table, options: Columns, texts: tuple[str, str]) -> str | None:
    """None where the table has nothing but the texts and perhaps ids."""
    if options.label is not None:
        return table.column(options.label)
    if named := _by_name(table, _LABELS, texts):
        return named
    head, candidates = table.head(), []
    others = [name for name in table.columns if name not in texts and name_key(name) not in _IDS]
    for name in others.copy():
        values = as_labels(head[name]).dropna()
        if len(values) > 6 and values.is_unique and (values % 1 == 0).all():
            others.remove(name)  # ids
        elif len(values) > len(head) / 2:
            candidates.append(name)
    if others and len(candidates) != 1:
        raise _cannot_tell(table, Message("which column holds the labels"), option_name("label"))
    if candidates:
        _note_columns(table, (Message("labels"), candidates[0]))
    return candidates[0] if candidates else None


def text_column(table: Table, requested: str | int | None) -> str:
    if requested is not None and (table.has_header or len(table.columns) > 1):
        return table.column(requested)
    if named := table.columns[0] if len(table.columns) == 1 else _by_name(table, _TEXTS):
        return named
    head = table.head()
    texts = _text_columns(table)
    texts = [name for name in texts if head[name].nunique() > len(head) / 2] or texts
    if table.has_header:  # a short heading repeats, and would make different rows look the same
        texts = [name for name in texts if name_key(name) not in _TOPICS]
    if len(texts) == 1 or (texts and len(table.columns) == 2 and not table.has_header):
        _note_columns(table, (Message("texts"), texts[0]))
        return texts[0]
    raise _cannot_tell(table, Message("which column holds the texts"), option_name("text"))


def faq_columns(table: Table, options: IndexOptions) -> tuple[str, str | None, str | None]:
    """The question, intent and answer columns."""
    text = text_column(table, options.text)
    intent, answer = (table.column(n) if n else None for n in (options.label, options.answer))
    answer = answer or _by_name(table, _ANSWERS, [text, intent])
    intent = intent or _by_name(table, _INTENTS, [text, answer])
    if not (intent or answer):
        topic = _by_name(table, _TOPICS, [text])
        others = [name for name in _text_columns(table) if name not in (text, topic)]
        if len(others) + bool(topic) > 1:
            question = Message("which column holds the answers")
            raise _cannot_tell(table, question, Message("{--answer} or {--label}"))
        if not others and not table.has_header and len(table.columns) == 2:
            others = [name for name in table.columns if name != text]  # intents may be numbers
        intent = topic or next(iter(others), None)
    roles = Message("questions"), Message("intents"), Message("answers")
    _note_columns(table, *zip(roles, (text, intent, answer), strict=True))
    return text, intent, answer


def is_pair_table(table: Table, options: Columns) -> bool:
    """Whether a training file is pairs of texts rather than an FAQ."""
    if options.a or options.b or options.text or options.answer:
        return not (options.text or options.answer)
    if _sides_by_name(table):
        return not (_by_name(table, STANDARD_QUESTION) and _by_name(table, _ANSWERS))
    texts, head = _text_columns(table), table.head()
    label = table.column(options.label) if options.label else _by_name(table, _LABELS)
    if label:
        graded = as_labels(head[label]).notna().mean() > 0.5
        return graded and len([name for name in texts if name != label]) >= 2
    if _by_name(table, _ANSWERS + _INTENTS + _TOPICS) or len(texts) < 2:
        return False
    return len(table.columns) > 2 or all(head[name].nunique() > len(head) / 2 for name in texts)


def as_labels(cells: pd.Series) -> pd.Series:
    """Numbers, yes and no as floats; NaN for anything else."""

    def number(cell: str) -> float:
        try:
            value = float(normalize(cell).replace(",", "."))
        except ValueError:
            return _YES_NO.get(name_key(cell), np.nan)
        return value if np.isfinite(value) else np.nan

    return cells.map({cell: number(cell) for cell in cells.unique()}).astype(float)


def _by_name(table: Table, names: Iterable[str], taken: Iterable[str | None] = ()) -> str | None:
    """The column with the earliest of `names`, among those that are not `taken`."""
    by_key = {name_key(name): name for name in table.columns if name not in taken}
    return next((by_key[name] for name in names if name in by_key), None)


def _sides_by_name(table: Table) -> tuple[str, str] | None:
    candidates = ((_by_name(table, [a]), _by_name(table, [b])) for a, b in _SIDES)
    return next(((a, b) for a, b in candidates if a and b), None)


def _text_columns(table: Table) -> list[str]:
    """Columns that are mostly words: not numbers, verdicts, dates or ids."""

    def is_text(name: str, cells: pd.Series) -> bool:
        cells = cells[cells.str.strip() != ""]
        words = cells.str.contains(r"[^\W\d_]") & as_labels(cells).isna()
        codes = cells.str.fullmatch(r"[A-Za-z_-]*\d[\dA-Fa-f_-]*")
        return name_key(name) not in (*_IDS, *_LABELS) and (words & ~codes).mean() > 0.5

    return [str(name) for name, cells in table.head().items() if is_text(str(name), cells)]


def _cannot_tell(table: Table, question: Message, options: str) -> InputError:
    return InputError(
        "Cannot tell {question} in {table}; it has: {columns}. Use {options}.",
        question=question,
        table=table.name,
        columns=table.column_list,
        options=options,
    )


def _note_columns(table: Table, *roles: tuple[Message, str | None]) -> None:
    """Say which column was taken for each role."""
    notes = (
        Message("{role} in column {column}", role=role, column=column)
        for role, column in roles
        if column
    )
    log.info(Message("{table}: {columns}.", table=table.name, columns=listed(*notes)))
