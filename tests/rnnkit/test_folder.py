import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from rnnkit import InputError, folder

MODEL = folder.Stored({"size": 2}, {"w": np.ones((2, 2), np.float32)}, ["a"], "card")


def load(path, task="toy"):
    with folder.opened(path, task, path.parent / "shelf") as stored:
        return stored


@given(
    arrays(np.float32, array_shapes(), elements=st.floats(-100, 100, width=32)),
    st.lists(st.text(min_size=1)),
)
def test_saving_changes_nothing_once_weights_are_rounded(tmp_path_factory, values, vocabulary):
    path, weights = tmp_path_factory.mktemp("m"), folder.as_stored({"w": values})
    folder.save(path, "toy", folder.Stored({"size": 2}, weights, vocabulary, "卡"))
    stored = load(path)
    assert (stored.config, stored.vocabulary, stored.card) == ({"size": 2}, vocabulary, "卡")
    np.testing.assert_array_equal(stored.weights["w"], weights["w"])


def test_a_large_embedding_takes_a_byte_a_weight(tmp_path):
    table = np.random.default_rng(0).normal(size=(10_000, 128)).astype(np.float32)
    weights = folder.as_stored({"embedding.weight": table})
    folder.save(tmp_path / "m", "toy", folder.Stored({}, weights, [], ""))
    assert (tmp_path / "m" / folder.WEIGHTS).stat().st_size < 1.1 * table.size
    loaded = load(tmp_path / "m").weights["embedding.weight"]
    np.testing.assert_array_equal(loaded, weights["embedding.weight"])
    np.testing.assert_allclose(loaded, table, atol=0.03)


def test_nothing_is_overwritten_unasked(tmp_path):
    folder.save(tmp_path / "m", "toy", MODEL)
    with pytest.raises(InputError, match="already holds a model"):
        folder.save(tmp_path / "m", "toy", MODEL)
    folder.save(tmp_path / "m", "other", MODEL, overwrite=True)
    assert load(tmp_path / "m", "other").card == "card"
    (tmp_path / "m" / "thesis.txt").write_text("years of work")
    with pytest.raises(InputError, match="not a model's"):
        folder.save(tmp_path / "m", "toy", MODEL, overwrite=True)


@pytest.mark.parametrize("name", [folder.CONFIG, folder.WEIGHTS, folder.VOCABULARY])
def test_damage_gets_one_message(tmp_path, name):
    folder.save(tmp_path / "m", "toy", MODEL)
    file = tmp_path / "m" / name
    file.write_bytes(file.read_bytes()[:-3])
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "m")
    file.unlink()
    with pytest.raises(InputError, match=f"{name} is missing"):
        load(tmp_path / "m")


def test_wrong_task_newer_format_and_no_folder(tmp_path):
    folder.save(tmp_path / "m", "toy", MODEL)
    with pytest.raises(InputError, match="holds a toy, not a matcher"):
        load(tmp_path / "m", "matcher")
    config = tmp_path / "m" / folder.CONFIG
    config.write_text(json.dumps(json.loads(config.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match="newer rnnkit"):
        load(tmp_path / "m")
    with pytest.raises(InputError, match="There is no toy"):
        load(tmp_path / "gone")
