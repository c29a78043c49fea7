import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from nlp.matching import dedupe
from nlp.matching.dedupe import KEPT, find_duplicates
from nlp.matching.settings import Shape


class Compass:
    """A stand-in whose texts are angles, and match when within 20 degrees."""

    shape = Shape(projection=16)

    def encode_normalized(self, texts):
        angles = np.radians(np.array(texts, float))
        return np.pad(np.c_[np.cos(angles), np.sin(angles)], [(0, 0), (0, 14)]).astype(np.float32)

    def compare_normalized(self, a, b):
        return [np.cos(np.radians(np.array(a, float) - np.array(b, float)))]


BAR = np.cos(np.radians(20.5))


def test_a_chain_is_not_merged():
    partner, _ = find_duplicates(Compass(), ["0", "15", "30"], BAR)
    assert partner.tolist() == [KEPT, 0, KEPT]


@given(st.lists(st.integers(0, 359), min_size=1, max_size=70, unique=True), st.booleans())
def test_removed_rows_match_their_keepers_and_kept_rows_do_not_match(angles, exact):
    texts = list(map(str, angles))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dedupe, "_BLOCK", 25)
        partner, probability = find_duplicates(Compass(), texts, BAR, exact=exact)
    kept, gone = np.flatnonzero(partner == KEPT), np.flatnonzero(partner != KEPT)
    assert set(partner[gone]) <= set(kept)
    assert (partner[gone] < gone).all()
    assert (probability[gone] >= BAR).all()
    vectors = Compass().encode_normalized([texts[i] for i in kept])
    assert np.triu(vectors @ vectors.T, 1).max() < BAR


def test_ten_identical_rows_keep_one_and_list_nine(general):
    found = general.dedupe(["怎么退货"] * 10)
    assert (len(found.kept), found.groups) == (1, {0: list(range(1, 10))})


def test_meaning_decides_and_other_columns_are_untouched(general):
    texts = ["这双鞋可以换货", "这双鞋不可以换货", None, "怎么修改头像", "头像如何更改", None]
    frame = pd.DataFrame({"text": texts, "price": np.arange(6) / 2}, index=list("abcdef"))
    found = general.dedupe(frame)
    pd.testing.assert_frame_equal(found.kept, frame.drop("e"))
    assert found.removed[["row", "kept_row", "kept_text"]].to_numpy().tolist() == [
        [4, 3, "怎么修改头像"]
    ]


def test_against_another_table_leaves_inner_duplicates(general):
    found = general.dedupe(
        ["头像如何更改", "下雨了", "下雨了", "你好"], against=["你好", "怎么修改头像"]
    )
    assert found.kept[0].tolist() == ["下雨了", "下雨了"]
    assert found.groups == {1: [0], 0: [3]}


def test_the_command_writes_a_list_back_as_a_list(command, write, tmp_path):
    path = write('Hello, "you"\n007\nhello, "you"!\n', "list.txt")
    done = command(
        "nlp", "dedupe", path, "--out", tmp_path / "kept.txt", "--removed", tmp_path / "gone.csv"
    )
    assert (tmp_path / "kept.txt").read_text("utf-8-sig") == 'Hello, "you"\n007\n'
    assert pd.read_csv(tmp_path / "gone.csv")[["row", "kept_row"]].to_numpy().tolist() == [[3, 1]]
    assert "2 rows kept; 1 duplicate" in done.stderr
    assert command("nlp", "dedupe", path, "--out", path).returncode == 2


COMPLAINT = (
    "I ordered a blender last week and it came with a cracked jug. I wrote twice to the shop. "
)


@pytest.mark.parametrize(
    "texts",
    [
        ["Meeting on 2024-03-04", "Meeting on 2024-04-03"],
        ["T恤 XL 有货吗", "T恤 XXL 有货吗"],
        ["Balance is -50", "Balance is 50"],
        ["Upgrade to version 3.1", "Upgrade to version 3.10"],
        ["订单A123没发货", "订单B123没发货"],
        ["Take 5 mg daily", "Take 5 g daily"],
        ["Refund $50", "Refund €50"],
        ["Send it to anna@example.com", "Send it to anne@example.com"],
        [COMPLAINT, COMPLAINT + "Also my card was charged again and I want to close my account."],
        [COMPLAINT + "Please refund me.", COMPLAINT + "Please send a replacement."],
    ],
)
def test_a_row_with_other_facts_is_kept(general, texts):
    assert len(general.dedupe(texts).kept) == 2


@pytest.mark.parametrize(
    "text",
    [
        "问题\n你好，怎么退货\n你好，多久发货\n你好，可以开发票吗\n",
        "Hi, where is my parcel?\nThanks, it arrived\nHi, how do I pay?\n",
        "question\tnote\nhow to pay\tx\nwhere is it\ty\ncan I return it\n",
        "id,title,content\n1,Refund,It is broken\n2,Refund,Charged twice\n3,Refund,Wrong size\n",
    ],
)
def test_no_row_is_lost_to_a_misread_file(general, write, text):
    assert len(general.dedupe(write(text)).kept) == 3


def test_json_values_keep_their_types(command, write, tmp_path):
    line = '{"id": 1, "text": "hello", "tags": ["a"], "ok": true, "n": null}\n'
    command("nlp", "dedupe", write(line * 2, "x.jsonl"), "--out", tmp_path / "kept.jsonl")
    assert (tmp_path / "kept.jsonl").read_text() == line
