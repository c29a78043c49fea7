import numpy as np
from hypothesis import given, strategies as st

from nlp.normalize import normalize
from nlp.sequences import Sequences, batches_by_length
from nlp.tokenizer import Vocabulary

WORDS = Vocabulary(["研究", "生命", *"研究生命的 cards12", "研究生", " card"])


def pieces(text):
    return [WORDS.entry(token) for token in WORDS.tokenize([text])[0]]


def test_words_are_preferred_and_commoner_ones_win():
    assert pieces("研究生命") == ["研究", "生命"]
    assert pieces("研究生的cards") == ["研究生", "的", " card", "s"]


def test_spaces_count_only_before_words_and_between_digits():
    assert pieces("研 究 card") == pieces("研究card")
    assert pieces("1 2") != pieces("12")


def test_unknown_characters_stay_distinct():
    assert WORDS.tokenize(["😀的😡"])[0].tolist() == [-ord("😀"), WORDS.ids["的"], -ord("😡")]
    assert WORDS.character_ids("😀的").tolist() == [0, WORDS.ids["的"]]


def test_growing_keeps_old_ids():
    grown = WORDS.extended(["的", "新词"])
    assert grown.entries == [*WORDS.entries, "新词"]


@given(st.lists(st.text("研究生命 cards1😀", max_size=20) | st.text(max_size=9), max_size=5))
def test_tokenizing_loses_nothing_but_spaces(texts):
    tokens = WORDS.tokenize(texts)
    rejoined = ["".join(map(WORDS.entry, tokens[i])) for i in range(len(tokens))]
    assert [t.replace(" ", "") for t in rejoined] == [t.replace(" ", "") for t in texts]


@given(st.lists(st.lists(st.integers(1, 9), max_size=9), min_size=1, max_size=9), st.randoms())
def test_padding_keeps_each_row(rows, rng):
    texts = Sequences(
        np.array([i for row in rows for i in row], np.int32), np.cumsum([0, *map(len, rows)])
    )
    order = rng.choices(range(len(rows)), k=5)
    padded = texts.take(np.array(order)).padded()
    assert [row[row > 0].tolist() for row in padded] == [rows[i] for i in order]


@given(st.lists(st.integers(1, 60), max_size=80), st.booleans())
def test_batches_hold_each_row_once_and_within_limits(lengths, shuffle):
    lengths = np.array(lengths, int)
    batches = batches_by_length(lengths, 8, 50, np.random.default_rng(0) if shuffle else None)
    assert sorted(i for batch in batches for i in batch) == list(range(len(lengths)))
    assert all(len(b) == 1 or (len(b) <= 8 and len(b) * lengths[b].max() <= 50) for b in batches)


def test_batches_are_full_and_of_like_lengths():
    lengths = np.tile([2, 25], 8)
    batches = batches_by_length(lengths, 8, 50, None)
    assert sorted(lengths[batch].tolist() for batch in batches) == [[2] * 8, *[[25, 25]] * 4]


def test_normalizing():
    assert normalize("\ufeff 密碼忘記了  ＶＩＰ１２３？！") == "密码忘记了 vip123"
    assert normalize("C++") == "c++"
    assert normalize("？") == "?"
