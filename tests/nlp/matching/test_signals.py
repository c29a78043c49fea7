import pytest
from hypothesis import given, strategies as st

from nlp.matching.signals import contrast, negations, numbers, swapped, words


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
    assert len(general.explain("好" * 500 + "，坏" * 500, "好").a) <= 40


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("一千二和1,200.5元", [1200, 1200.5]),
        ("两万三千零五,3万,十二", [23005, 30000, 12]),
        ("二零二四年", [2024]),
        ("twenty-one or two hundred and five", [21, 205]),
        ("帮我看一下,十分感谢 someone", []),
    ],
)
def test_numbers_are_read_however_spelled(text, values):
    assert numbers(text) == values


def test_long_ids_are_not_rounded():
    assert numbers("1" * 40) != numbers("1" * 39 + "2")


@given(st.integers(0, 99_999_999), st.text("一二十百万零两0,.٣ ab", max_size=12))
def test_digits_are_read_back_and_nothing_breaks(value, noise):
    assert numbers(f"共{value:,}元{noise}")[0] == numbers(f"no {value}")[0] == value


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("不能退", 1),
        ("能不能退", 0),
        ("可不可以退", 0),
        ("到了没有", 0),
        ("挺不错", 0),
        ("i don't, not ever", 2),
        ("a notice", 0),
    ],
)
def test_negations(text, count):
    assert negations(text) == count


@pytest.mark.parametrize(
    ("a", "b", "strength"),
    [
        ("从北京到南京", "从南京到北京", 1),
        ("ann met bo", "bo met ann", 1),
        ("猫和狗", "狗和猫", 0),
        ("怎么退货", "退货怎么", 0),
    ],
)
def test_swaps(a, b, strength):
    assert swapped(words(a), words(b)) == strength


def test_a_lone_character_contrasts_only_in_the_same_place():
    assert contrast(words("他很高"), words("他很矮")) == (1, 0)
    assert contrast(words("高楼在那边"), words("那是矮树")) == (0, 0)
