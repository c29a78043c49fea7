import re

import pytest

from nlp.generation.poems import is_regular
from rnnkit import InputError


@pytest.mark.parametrize("width", [5, 7])
@pytest.mark.parametrize("lines", [4, 8])
def test_a_poem_has_the_form_asked_for(tang, width, lines):
    poem = tang.poem(width=width, lines=lines, seed=0)
    assert is_regular(poem)
    assert [len(line) for line in re.findall(r"\w+", poem)] == [width] * lines


def test_a_poem_keeps_what_it_is_given(tang):
    assert re.fullmatch(r"床前明月光，\w{5}。.{12}", tang.poem("床前明月光,", seed=0))
    assert re.fullmatch(r"風雲\w{5}，.{24}", tang.poem("風雲", seed=0))
    poem = tang.poem(acrostic="我爱喝咖啡", seed=0)
    assert (poem[::8][:5], len(poem)) == ("我爱喝咖啡", 64)


def test_free_poems_are_regular(tang):
    assert sum(map(is_regular, tang.samples("", 40, length=99, stop="\n", seed=0))) >= 36


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"first_line": "hello"}, "'h' is not one"),
        ({"first_line": "一二三四五六七八"}, "does not fit"),
        ({"first_line": "一二三，"}, "does not fit"),
        ({"first_line": "床前明月光", "acrostic": "春"}, "does not start with"),
        ({"acrostic": "一二三四五", "lines": 4}, "needs 5 lines"),
        ({"width": 6}, "`width` must"),
    ],
)
def test_a_poem_that_cannot_be_written_is_refused(tang, options, message):
    with pytest.raises(InputError, match=message):
        tang.poem(**options)


def test_an_english_model_writes_no_poem(wells):
    with pytest.raises(InputError, match="tang"):
        wells.poem()
