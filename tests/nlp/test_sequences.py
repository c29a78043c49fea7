import numpy as np
from hypothesis import given, strategies as st

from nlp.sequences import Sequences, batches_by_length


@given(st.lists(st.lists(st.integers(1, 9), max_size=9), min_size=1, max_size=9), st.randoms())
def test_padding_keeps_each_row(rows, rng):
    texts = Sequences(
        np.array([i for row in rows for i in row], np.int32), np.cumsum([0, *map(len, rows)])
    )
    order = rng.choices(range(len(rows)), k=5)
    padded = texts.take(np.array(order)).padded()
    assert [row[row > 0].tolist() for row in padded] == [rows[i] for i in order]


@given(st.lists(st.integers(1, 60), max_size=80), st.booleans())
def test_batches_hold_each_row_once_and_within_limits(lengths, shuffle):
    lengths = np.array(lengths, int)
    batches = batches_by_length(lengths, 8, 50, np.random.default_rng(0) if shuffle else None)
    assert sorted(i for batch in batches for i in batch) == list(range(len(lengths)))
    assert all(len(b) == 1 or (len(b) <= 8 and len(b) * lengths[b].max() <= 50) for b in batches)


def test_batches_are_full_and_of_like_lengths():
    lengths = np.tile([2, 25], 8)
    batches = batches_by_length(lengths, 8, 50, None)
    assert sorted(lengths[batch].tolist() for batch in batches) == [[2] * 8, *[[25, 25]] * 4]
