import pytest

from nlp import read_pairs_or_faq
from nlp.matching.data import Faq, read_pairs
from nlp.matching.settings import Columns
from rnnkit import InputError


@pytest.mark.parametrize(
    "text",
    [
        "text_a,text_b,label\n怎么还,如何还,1\n怎么还,多少钱,0\n",
        "Label;Sentence 1;Sentence 2\nYES;怎么还;如何还\nNo;怎么还;多少钱\n",
        "序号,句子1,句子2,是否相似\n1,怎么还,如何还,是\n2,怎么还,多少钱,否\n",
        "id,qid1,qid2,question1,question2,is_duplicate\n0,1,2,怎么还,如何还,1\n1,1,3,怎么还,多少钱,0\n",
        "甲,乙,结果\n怎么还,如何还,1\n怎么还,多少钱,0\n",
        "怎么还\t如何还\t5\n怎么还\t多少钱\t0\n",
        '{"sentence1": "怎么还", "sentence2": "如何还", "label": true}\n'
        '{"sentence1": "怎么还", "sentence2": "多少钱", "label": false}\n',
    ],
)
def test_columns_and_labels_are_understood(write, text):
    pairs = read_pairs(write(text))
    assert (pairs.a, pairs.b, pairs.labels.tolist()) == (
        ["怎么还"] * 2,
        ["如何还", "多少钱"],
        [1, 0],
    )


def test_a_row_number_is_not_the_label(write):
    pairs = read_pairs(write("".join(f"{i}\t问{i}\t答{i}\t{i % 2}\n" for i in range(1, 9))))
    assert pairs.labels.tolist() == [1, 0] * 4


def test_scores_are_graded(write):
    pairs = read_pairs(write("a;b;score\nx;y;0\nx;z;2,5\nx;w;5\n"))
    assert pairs.labels.tolist() == [0, 0.5, 1]


def test_columns_can_be_named(write):
    path = write("city,ask,reply,ok\nRome,x,w,1\nOslo,x,z,0\n")
    with pytest.raises(InputError, match="`a` and `b`"):
        read_pairs(path)
    assert read_pairs(path, Columns(a="ASK", b=3)).b == ["w", "z"]


def test_incomplete_rows_are_counted(write, caplog):
    assert len(read_pairs(write("a,b,label\nx,y,1\nx,,1\nx,z,\nx,w,0\n"))) == 2
    assert "left out 2 row(s)" in caplog.text


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["0", "0"], "one class"),
        (["1", "2"], "either could"),
        (["1", "maybe"], "line 3: 'maybe'"),
        (["-1", "0", "1"], "unlabelled"),
        (["0", "1"] * 4 + ["99"], "some are 99"),
    ],
)
def test_labels_that_cannot_be_used(write, labels, message):
    with pytest.raises(InputError, match=message):
        read_pairs(write("a,b,label\n" + "".join(f"x,y,{label}\n" for label in labels)))


@pytest.mark.parametrize(
    ("text", "is_faq"),
    [
        ("text,label\nwhere is it,1\nhow much,0\n", True),
        ("question,answer\nwhere is it,here\nhow much,ten\n", True),
        ("question,answer,label\nwhere is it,here,1\nhow much,here,0\n", False),
        ("where is it\tplace\nwhere to go\tplace\nhow much\tprice\nwhat cost\tprice\n", True),
        ("where is it\twhere to go\nhow much\twhat cost\n", False),
        ("where is it\twhere to go\t1\nhow much\twhere to go\t0\n", False),
    ],
)
def test_the_kind_of_file_is_recognised(write, text, is_faq):
    assert isinstance(read_pairs_or_faq(write(text), Columns()), Faq) is is_faq
