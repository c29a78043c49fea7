from hypothesis import given, strategies as st

from eval import SAMPLES
from nlp import Generator
from nlp.generation.overlap import shared_lengths

PROSE = (SAMPLES / "prose.txt").read_text()
VERSE = (SAMPLES / "verse.txt").read_text("utf-8")


@given(st.text("abc", min_size=1, max_size=25), st.text("abd", max_size=40))
def test_shared_substrings_are_the_longest(text, corpus):
    expected = [
        max(n for n in range(end + 1) if text[end - n : end] in corpus)
        for end in range(1, len(text) + 1)
    ]
    assert shared_lengths(text, corpus).tolist() == expected


def test_a_copy_is_forty_letters_or_ten_hanzi():
    copies = Generator.copied(f"{'#' * 10}{PROSE[100:140]}#{PROSE[300:339]}{'#' * 10}", [PROSE])
    assert (copies.share, copies.longest, copies.spans) == (0.4, PROSE[100:140], [(10, 50)])
    assert Generator.copied(f"{VERSE[:10]}#{VERSE[30:39]}", [VERSE]).spans == [(0, 10)]
