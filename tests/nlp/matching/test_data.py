import numpy as np
import pytest

from nlp.matching.calibration import fit_threshold
from nlp.matching.data import Pairs, read_pairs
from nlp.matching.settings import Columns
from nlp.matching.training.splits import hold_out_pairs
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


@pytest.mark.parametrize("texts", [12, 10_000])
@pytest.mark.parametrize("seed", range(3))
def test_a_pair_and_its_mirror_stay_on_one_side(texts, seed):
    rng = np.random.default_rng(seed)
    a, b = (rng.integers(texts, size=200).astype(str).tolist() for _ in "ab")
    sides = hold_out_pairs(
        Pairs(a + b, b + a, np.tile(rng.random(200) < 0.3, 2).astype(float)), seed
    )
    train, held_out = ({frozenset(pair) for pair in zip(s.a, s.b, strict=True)} for s in sides)
    assert sum(map(len, sides)) == 400
    assert 20 <= len(sides[1]) <= 100
    assert not train & held_out
    if texts > 1000:
        assert not frozenset.union(*train) & frozenset.union(*held_out)


def test_rare_matches_get_a_threshold_that_finds_them():
    rng = np.random.default_rng(0)
    scores = rng.beta(1, 9, 20_000)
    same = rng.random(20_000) < scores
    assert 0.08 < fit_threshold(scores, same) < 0.25
