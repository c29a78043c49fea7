from hypothesis import given, strategies as st

from nlp.normalize import normalize
from nlp.tokenizer import Vocabulary, read_dictionary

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


def test_normalizing():
    assert normalize("\ufeff 密碼忘記了  ＶＩＰ１２３？！") == "密码忘记了 vip123"
    assert normalize("C++") == "c++"
    assert normalize("？") == "?"


def test_dictionary_lines(write):
    assert read_dictionary(write("云计算 5\n凯特琳 nz\n\nlog in\n台中\n")) == [
        "云计算",
        "凯特琳",
        "log in",
        "台中",
    ]
