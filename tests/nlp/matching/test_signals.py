import pytest
from hypothesis import given, strategies as st

from nlp.matching.signals import contrast, negations, numbers, swapped, words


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
