import numpy as np
import pytest

from nlp.matching.signals import SIGNALS, contrast, negations, pair_signals, swapped, words
from nlp.normalize import normalize


@pytest.mark.parametrize(
    ("a", "b", "conflict"),
    [
        ("born in nineteen ninety", "born in 1990", False),
        ("born in nineteen ninety", "born in 109", True),
        ("三点五公斤", "3.5公斤", False),
        ("三点五公斤", "五点三公斤", True),
        ("10²是多少", "102是多少", True),
        ("10²是多少", "10^2是多少", False),
        ("2个人住3晚", "3个人住2晚", True),
        ("2个人住3晚", "住3晚，2个人", False),
        ("2个人住3晚", "3 nights for 2 people", False),
        ("从三楼搬到五楼", "从5楼搬到3楼", True),
        ("change it from 3 to 5", "change it from 5 to 3", True),
        ("change it from 3 to 5", "change it to 5 from 3", False),
        ("2 adults and 3 kids", "3 adults and 2 kids", True),
        ("2 adults and 3 kids", "3 kids and 2 adults", False),
        ("2个大人和3个小孩", "3个大人和2个小孩", True),
        ("2个大人和3个小孩", "3个小孩和2个大人", False),
        ("零下五度", "五度", True),
        ("零下五度", "-5度", False),
        ("订单-123", "订单123", False),
        ("胜负3比1", "3比1", False),
        ("3号和5号", "5号和3号", False),
        ("due on 2024-03-05", "due on 2024/3/5", False),
        ("due on 2024-03-05", "due on 2024-05-03", True),
        ("order ab12", "order ba12", True),
    ],
)
def test_numbers_and_codes_conflict_only_where_they_differ(a, b, conflict):
    a, b = normalize(a), normalize(b)
    signals = pair_signals([a, b], [b, a], np.zeros((2, 2)))
    assert signals[:, SIGNALS.index("number")].tolist() == [conflict] * 2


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
