import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from rnnkit import InputError, model_folder

MODEL = model_folder.Stored({"size": 2}, {"w": np.ones((2, 2), np.float32)}, ["a"], "card")


def load(path, task="toy"):
    with model_folder.opened(path, task, path.parent / "shelf") as stored:
        return stored


@given(
    arrays(np.float32, array_shapes(), elements=st.floats(-100, 100, width=32)),
    st.lists(st.text(min_size=1)),
)
def test_saving_changes_nothing_once_weights_are_rounded(tmp_path_factory, values, vocabulary):
    path, weights = tmp_path_factory.mktemp("m"), model_folder.as_stored({"w": values})
    model_folder.save(path, "toy", model_folder.Stored({"size": 2}, weights, vocabulary, "卡"))
    stored = load(path)
    assert (stored.config, stored.vocabulary, stored.card) == ({"size": 2}, vocabulary, "卡")
    np.testing.assert_array_equal(stored.weights["w"], weights["w"])


def test_a_large_embedding_takes_a_byte_a_weight(tmp_path):
    table = np.random.default_rng(0).normal(size=(10_000, 128)).astype(np.float32)
    weights = model_folder.as_stored({"embedding.weight": table})
    model_folder.save(tmp_path / "m", "toy", model_folder.Stored({}, weights, [], ""))
    assert (tmp_path / "m" / model_folder.WEIGHTS).stat().st_size < 1.1 * table.size
    loaded = load(tmp_path / "m").weights["embedding.weight"]
    np.testing.assert_array_equal(loaded, weights["embedding.weight"])
    np.testing.assert_allclose(loaded, table, atol=0.03)


def test_nothing_is_overwritten_unasked(tmp_path):
    model_folder.save(tmp_path / "m", "toy", MODEL)
    with pytest.raises(InputError, match="already holds a model"):
        model_folder.save(tmp_path / "m", "toy", MODEL)
    model_folder.save(tmp_path / "m", "other", MODEL, overwrite=True)
    assert load(tmp_path / "m", "other").card == "card"
    (tmp_path / "m" / "thesis.txt").write_text("years of work")
    with pytest.raises(InputError, match="not a model's"):
        model_folder.save(tmp_path / "m", "toy", MODEL, overwrite=True)


@pytest.mark.parametrize(
    "name", [model_folder.CONFIG, model_folder.WEIGHTS, model_folder.VOCABULARY]
)
def test_damage_gets_one_message(tmp_path, name):
    model_folder.save(tmp_path / "m", "toy", MODEL)
    file = tmp_path / "m" / name
    file.write_bytes(file.read_bytes()[:-3])
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "m")
    file.unlink()
    with pytest.raises(InputError, match=f"{name} is missing"):
        load(tmp_path / "m")


def test_wrong_task_newer_format_and_no_folder(tmp_path):
    model_folder.save(tmp_path / "m", "toy", MODEL)
    with pytest.raises(InputError, match="holds a toy, not a matcher"):
        load(tmp_path / "m", "matcher")
    config = tmp_path / "m" / model_folder.CONFIG
    config.write_text(json.dumps(json.loads(config.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match="newer rnnkit"):
        load(tmp_path / "m")
    with pytest.raises(InputError, match="There is no toy"):
        load(tmp_path / "gone")
