from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from nlp import Matcher
from rnnkit import InputError

A = ["花呗怎么还款", "借", "我的花呗😀为什么用不了", "VIP 额度是多少" * 30]
B = ["如何还花呗", "借呗能提前还吗", "花呗不能用😡", "额度"]


@pytest.fixture(scope="module", params=Matcher.bundled())
def matcher(request):
    return Matcher.load(request.param, "cpu")


def test_a_saved_matcher_answers_the_same(toy_matcher, tmp_path):
    toy_matcher.save(tmp_path / "m")
    loaded = Matcher.load(tmp_path / "m")
    np.testing.assert_array_equal(loaded.score(A, B), toy_matcher.score(A, B))
    assert loaded.threshold == toy_matcher.threshold


def test_batching_order_and_threads_change_nothing(matcher):
    alone = [matcher.match(a, b).probability for a, b in zip(A, B, strict=True)]
    np.testing.assert_allclose(matcher.score(A * 50, B * 50), alone * 50, atol=1e-5)
    np.testing.assert_allclose(matcher.score(B, A), alone, atol=1e-5)
    with ThreadPoolExecutor(4) as pool:
        assert [m.probability for m in pool.map(matcher.match, A * 9, B * 9)] == alone * 9


def test_vectors_have_unit_length_and_give_the_cosine(matcher):
    u, v = matcher.encode([A[0], B[0]])
    assert u @ u == pytest.approx(1, abs=1e-5)
    assert u @ v == pytest.approx(matcher.match(A[0], B[0]).cosine, abs=1e-5)
    assert len(matcher.encode([])) == len(matcher.score([], [])) == 0


@pytest.mark.parametrize(
    ("a", "b"), [("😀😀", "😡😡"), ("𠀀𠀁𠀂𠀃𠀄𠀅", "𠀀𠀁𠀂𠀃𠀄𠀆"), ("😀😡", "😡😀")]
)
def test_unknown_characters_match_only_themselves(matcher, a, b):
    result = matcher.match(a, b)
    assert not result.is_match
    assert set(result.unknown) == set(a + b)
    assert matcher.match(a, a).is_match


def test_the_end_of_a_long_text_counts(matcher):
    opening = "我上个月在网上买了一件衣服，收到以后发现尺码不合适，联系了卖家好几次。" * 8
    same = matcher.match(opening + "我想退货", opening + "我要退货").probability
    assert matcher.match(opening + "我想退货", opening + "怎么提高额度").probability < same - 0.05


def test_ways_of_typing_score_as_the_normalized_text(matcher):
    expected = matcher.match("vip花呗分12期怎么还", B[0])
    assert matcher.match("ＶＩＰ花唄分１２期怎麼還？", B[0]) == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.match("", "好"), "Text A is empty"),
        (lambda m: m.match("好", " \u200b\n"), "Text B is empty"),
        (lambda m: m.match("好" * 10_001, "好"), "limit is 10,000"),
        (lambda m: m.score(["好", None], ["好", "好"]), "Item 1 of texts_a is None"),
        (lambda m: m.score(["好"], ["好", "好"]), "1 texts on one side"),
        (lambda m: m.encode("好"), "list of texts, .* not this str"),
        (lambda m: Matcher.load("wells"), "There is no matcher"),
        (lambda m: Matcher.load(device="cuda:99"), "cuda:99"),
        (lambda m: Matcher.fit("gone.csv"), "no file"),
    ],
)
def test_bad_input(atec, call, message):
    with pytest.raises(InputError, match=message):
        call(atec)


def test_a_scored_dataframe_keeps_its_types_and_index(atec):
    frame = pd.DataFrame({"a": ["借呗", None], "b": ["花呗", None], "n": [1, 2]}, index=[10, 20])
    scored = pd.concat(atec.score_table(frame))
    pd.testing.assert_frame_equal(scored[["a", "b", "n"]], frame)
    assert next(atec.score_table([("借呗", "花呗")])).probability[0] == scored.probability[10]


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("这张优惠券可以叠加使用", "这张优惠券不可以叠加使用"),
        ("The printer is working", "The printer is not working"),
        ("这个房间太热了", "这个房间太冷了"),
        ("How do I enable notifications?", "How do I disable notifications?"),
        ("我要订2张票", "我要订5张票"),
        ("武汉有什么好吃的", "长沙有什么好吃的"),
        ("从青岛到大连的船", "从大连到青岛的船"),
        ("打印机怎么加墨", "晚上吃什么"),
    ],
)
def test_a_changed_meaning_is_no_match(general, a, b):
    assert not general.match(a, b).is_match


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("怎么修改头像", "头像如何更改"),
        ("我打不开这个文件", "我无法打开这个文件"),
        ("我要订两张票", "我想订2张票"),
        ("How do I delete my account?", "How can I remove my account?"),
        ("火车站在哪里", "Where is the train station?"),
    ],
)
def test_a_paraphrase_matches(general, a, b):
    assert general.match(a, b).is_match


def test_an_explanation_blames_the_word_that_differs(general):
    a, b = "这个Wi-Fi在大厅可以用😀", "这个Wi-Fi在大厅不可以用"
    explanation = general.explain(a, b)
    assert ["".join(word.text for word in side) for side in (explanation.a, explanation.b)] == [
        a,
        b,
    ]
    assert "不" in min(explanation.b, key=lambda word: word.effect).text
    assert explanation.match.unknown == ("😀",)


def test_the_work_of_an_explanation_grows_in_line_with_the_text(general, monkeypatch):
    alignments, signals = [], general.signals

    def spy(a, b):
        alignments.extend(len(x) * len(y) for x, y in zip(a, b, strict=True))
        return signals(a, b)

    def work(repeats):
        text = "我上个月在网上买了一件衣服，收到以后发现尺码不合适。" * repeats
        alignments.clear()
        explanation = general.explain(text, text.replace("衣服", "裤子"))
        assert "".join(word.text for word in explanation.a) == text
        assert len(explanation.a) <= 40
        return sum(sorted(alignments)[:-2])  # apart from the match itself

    monkeypatch.setattr(general, "signals", spy)
    assert work(160) < 4.5 * work(40)
