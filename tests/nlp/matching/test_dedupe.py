import random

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


THRESHOLD = np.cos(np.radians(20.5))


def test_a_chain_is_not_merged():
    partner, _ = find_duplicates(Compass(), ["0", "15", "30"], THRESHOLD)
    assert partner.tolist() == [KEPT, 0, KEPT]


@given(st.lists(st.integers(0, 359), min_size=1, max_size=70, unique=True), st.booleans())
def test_removed_rows_match_their_keepers_and_kept_rows_do_not_match(angles, exact):
    texts = list(map(str, angles))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dedupe, "_BLOCK", 25)
        partner, probability = find_duplicates(Compass(), texts, THRESHOLD, exact=exact)
    kept, removed = np.flatnonzero(partner == KEPT), np.flatnonzero(partner != KEPT)
    assert set(partner[removed]) <= set(kept)
    assert (partner[removed] < removed).all()
    cosines = np.cos(np.radians(np.take(angles, removed) - np.take(angles, partner[removed])))
    np.testing.assert_allclose(probability[removed], cosines)
    assert (cosines >= THRESHOLD).all()
    vectors = Compass().encode_normalized([texts[i] for i in kept])
    assert np.triu(vectors @ vectors.T, 1).max() < THRESHOLD


def test_ten_identical_rows_keep_one_and_list_nine(general):
    result = general.dedupe(["怎么退货"] * 10)
    assert (len(result.kept), result.groups) == (1, {0: list(range(1, 10))})


def test_meaning_decides_and_other_columns_are_untouched(general):
    texts = ["这双鞋可以换货", "这双鞋不可以换货", None, "怎么修改头像", "头像如何更改", None]
    frame = pd.DataFrame({"text": texts, "price": np.arange(6) / 2}, index=list("abcdef"))
    result = general.dedupe(frame)
    pd.testing.assert_frame_equal(result.kept, frame.drop("e"))
    assert result.removed[["row", "kept_row", "kept_text"]].to_numpy().tolist() == [
        [4, 3, "怎么修改头像"]
    ]


def test_against_another_table_leaves_inner_duplicates(general):
    result = general.dedupe(
        ["头像如何更改", "下雨了", "下雨了", "你好"], against=["你好", "怎么修改头像"]
    )
    assert result.kept[0].tolist() == ["下雨了", "下雨了"]
    assert result.groups == {1: [0], 0: [3]}


def test_the_command_writes_a_list_back_as_a_list(command, write, tmp_path):
    path = write('Hello, "you"\n007\nhello, "you"!\n', "list.txt")
    done = command(
        "nlp", "dedupe", path, "--out", tmp_path / "kept.txt", "--removed", tmp_path / "removed.csv"
    )
    assert (tmp_path / "kept.txt").read_text("utf-8-sig") == 'Hello, "you"\n007\n'
    assert pd.read_csv(tmp_path / "removed.csv")[["row", "kept_row"]].to_numpy().tolist() == [
        [3, 1]
    ]
    assert "2 rows kept; 1 duplicate" in done.stderr
    assert command("nlp", "dedupe", path, "--out", path).returncode == 2


# Two wordings of one message, and a pattern for the fact in it. In a pattern, # is a digit, ? is a
# letter, and a list gives choices.
MESSAGES = {
    "date": ("The meeting is on {}", "The meeting will be on {}", ["2024-0", "#", "-0", "#"]),
    "time": ("会议{}开始", "会议在{}开始", ["1", "#", ":", "#", "0"]),
    "order": ("订单{}还没发货", "我的订单{}还没有发货", ["?", "20", "#", "#"]),
    "address": ("Send it to {}", "Please send it to {}", ["ann", "?", "@example.", ["com", "org"]]),
    "version": (
        "Upgrade to version {}",
        "Please upgrade to version {}",
        ["#", ".", "#", ["", "0"]],
    ),
    "dose": ("Take {} daily", "Take {} every day", ["#", " ", ["mg", "g", "ml"]]),
    "price": ("Refund {} to my card", "Please refund {} to my card", [["$", "€", "£"], "#", "0"]),
    "balance": ("My balance is {}", "Hi, my balance is {}", [["", "-"], "#", "#"]),
    "size": ("T恤 {} 有货吗", "请问T恤 {} 有货吗", [["XS", "XL", "XXL", "XXXL"]]),
}
WILDCARDS = {"#": "123456789", "?": "abcdefgh"}


def similar_facts(pattern, rng):
    """A random fact, and others in which one part is changed or two digits change places."""
    slots = [part if isinstance(part, list) else WILDCARDS.get(part, [part]) for part in pattern]
    parts = [rng.choice(slot) for slot in slots]
    variants = [parts]
    for i, slot in enumerate(slots):
        if others := [choice for choice in slot if choice != parts[i]]:
            variants.append([*parts[:i], rng.choice(others), *parts[i + 1 :]])
    digits = [i for i, part in enumerate(pattern) if part == "#"]
    swap = dict(zip(digits, reversed(digits), strict=True))
    variants.append([parts[swap.get(i, i)] for i in range(len(parts))])
    return list(dict.fromkeys(map("".join, variants)))


@pytest.mark.parametrize("kind", MESSAGES)
def test_a_rewording_is_removed_and_another_fact_is_kept(general, kind):
    wording, rewording, pattern = MESSAGES[kind]
    for seed in range(10):
        facts = similar_facts(pattern, random.Random(seed))
        texts = [template.format(fact) for template in (wording, rewording) for fact in facts]
        expected = {row: [row + len(facts)] for row in range(len(facts))}
        assert general.dedupe(texts).groups == expected, texts


COMPLAINT = (
    "I ordered a blender last week and it came with a cracked jug. I wrote twice to the shop. "
)


@pytest.mark.parametrize(
    ("endings", "kept"),
    [
        (["", "Also my card was charged again and I want to close my account."], 2),
        (["Please refund me.", "Please send a replacement."], 2),
        (["Please send a replacement.", "Please send me a replacement."], 1),
    ],
)
def test_after_a_long_shared_opening_the_ending_decides(general, endings, kept):
    assert len(general.dedupe([COMPLAINT + ending for ending in endings]).kept) == kept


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


def test_the_other_table_need_not_have_the_named_column(general):
    tickets = pd.DataFrame({"subject": ["怎么退货", "下雨了"], "note": ["很着急", "不着急"]})
    faq = pd.DataFrame({"问题": ["怎么退货"], "答案": ["去售后页"]})
    assert general.dedupe(tickets, faq, text="subject").kept.subject.tolist() == ["下雨了"]
