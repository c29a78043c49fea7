import pytest
from hypothesis import given, strategies as st

from nlp.normalize import normalize
from nlp.numerals import numbers


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("一千二和1,200.5元", [1200, 1200.5]),
        ("两万三千零五,3万,十二,一百零五", [23005, 30000, 12, 105]),
        ("二零二四年,打幺二零,伍佰陆拾元", [2024, 120, 560]),
        ("twenty-one or two hundred and five", [21, 205]),
        ("between one and five", [1, 5]),
        ("the twenty-first, the twelfth", [21, 12]),
        ("nineteen ninety, nineteen eighty-four, twenty twenty-four", [1990, 1984, 2024]),
        ("nineteen oh five, nineteen hundred, two thousand and five", [1905, 1900, 2005]),
        ("call nine one one at seven thirty", [911, 7, 30]),
        ("三点五,零点二五,三十六点五度,一点五万", [3.5, 0.25, 36.5, 15000]),
        ("three point five, two point five million", [3.5, 2_500_000]),
        ("三点五分,三点五十,3点半,三点一刻,两点一起走", [3, 5, 3, 50, 3, 30, 3, 15, 2]),
        ("一个半小时,两年半,two and a half", [1.5, 2.5, 2.5]),
        ("三四天,周五三点", [3, 4, 5, 3]),
        ("10²,10⁻³,1½", [10, 2, 10, 3, 1.5]),
        ("收拾一下,队伍一直,大陆三日游,2020年半年报,五点三个人", [3, 2020, 5, 3]),
        ("工资2万5,3万5千,两千一个月,三百一晚,三百一", [25000, 35000, 2000, 300, 310]),
        ("八点十分,周一下午,有一点五米", [8, 10, 1, 1.5]),
        ("first one, 1.5 million", [1, 1, 1_500_000]),
        ("帮我看一下,十分感谢,登陆,收拾 someone, wait a second, oh no one", []),
    ],
)
def test_numbers_are_read_however_spelled(text, values):
    assert numbers(normalize(text)) == values


def test_long_ids_are_not_rounded():
    assert numbers("1" * 40) != numbers("1" * 39 + "2")
    assert len(numbers("9" * 9000 + "点五")) == 1


PIECES = [
    *"一二三十百万零两0,.٣ a点半个年刻分周幺陆",
    "one ",
    "oh ",
    "point ",
    "and ",
    "a half",
    "twenty ",
    "hundred ",
]


@given(st.integers(0, 99_999_999), st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_digits_are_read_back_and_nothing_breaks(value, noise):
    assert numbers(f"共{value:,}元{noise}")[0] == numbers(f"no {value}")[0] == value
