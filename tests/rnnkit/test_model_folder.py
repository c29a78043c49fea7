import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from nlp import Generator, Matcher
from rnnkit import InputError, model_folder
from tests.test_format1 import FORMAT_1
from timeseries import Forecaster

MODEL = model_folder.Stored({"size": 2}, {"w": np.ones((2, 2), np.float32)}, ["a"], "card")


def load(path, task="generator"):
    return model_folder.load(path, task, path.parent / "pretrained")


@given(
    arrays(np.float32, array_shapes(), elements=st.floats(-100, 100, width=32)),
    st.lists(st.text(min_size=1)),
)
def test_saving_changes_nothing_once_weights_are_rounded(tmp_path_factory, values, vocabulary):
    path, weights = tmp_path_factory.mktemp("m"), model_folder.as_stored({"w": values})
    model_folder.save(
        path, "generator", model_folder.Stored({"size": 2}, weights, vocabulary, "卡")
    )
    stored = load(path)
    assert (stored.config, stored.vocabulary, stored.card) == ({"size": 2}, vocabulary, "卡")
    np.testing.assert_array_equal(stored.weights["w"], weights["w"])


def test_a_large_embedding_takes_a_byte_a_weight(tmp_path):
    table = np.random.default_rng(0).normal(size=(10_000, 128)).astype(np.float32)
    weights = model_folder.as_stored({"embedding.weight": table})
    model_folder.save(tmp_path / "m", "generator", model_folder.Stored({}, weights, [], ""))
    assert (tmp_path / "m" / model_folder.WEIGHTS).stat().st_size < 1.1 * table.size
    loaded = load(tmp_path / "m").weights["embedding.weight"]
    np.testing.assert_array_equal(loaded, weights["embedding.weight"])
    np.testing.assert_allclose(loaded, table, atol=0.03)


def test_nothing_is_overwritten_unasked(tmp_path):
    model_folder.save(tmp_path / "m", "generator", MODEL)
    with pytest.raises(InputError, match="already holds a model"):
        model_folder.save(tmp_path / "m", "generator", MODEL)
    model_folder.save(tmp_path / "m", "matcher", MODEL, overwrite=True)
    assert load(tmp_path / "m", "matcher").card == "card"
    (tmp_path / "m" / "thesis.txt").write_text("years of work")
    with pytest.raises(InputError, match="not a model's"):
        model_folder.save(tmp_path / "m", "generator", MODEL, overwrite=True)


@pytest.mark.parametrize(
    "name", [model_folder.CONFIG, model_folder.WEIGHTS, model_folder.VOCABULARY]
)
def test_damage_gets_one_message(tmp_path, name):
    model_folder.save(tmp_path / "m", "generator", MODEL)
    file = tmp_path / "m" / name
    file.write_bytes(file.read_bytes()[:-3])
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "m")
    file.unlink()
    with pytest.raises(InputError, match=f"{name} is missing"):
        load(tmp_path / "m")


def test_wrong_task_newer_format_and_no_folder(tmp_path):
    model_folder.save(tmp_path / "m", "generator", MODEL)
    with pytest.raises(InputError, match="holds a generator, not a matcher"):
        load(tmp_path / "m", "matcher")
    config = tmp_path / "m" / model_folder.CONFIG
    config.write_text(json.dumps(json.loads(config.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match="newer rnnkit"):
        load(tmp_path / "m")
    with pytest.raises(InputError, match="There is no generator"):
        load(tmp_path / "gone")


@pytest.mark.parametrize("kind", [Matcher, Generator, Forecaster])
def test_a_weight_that_is_missing_or_of_another_shape_is_damage(tmp_path, kind):
    task = kind.__name__.lower()
    stored = load(FORMAT_1 / task, task)
    for name, values in stored.weights.items():
        others = {key: value for key, value in stored.weights.items() if key != name}
        for weights in (others, others | {name: np.concatenate([values, values])}):
            model_folder.save(tmp_path / "m", task, replace(stored, weights=weights), True)
            with pytest.raises(InputError, match="damaged"):
                kind.load(tmp_path / "m")


@pytest.mark.parametrize("section", ["calibration", "search", "shape"])
def test_an_empty_section_of_the_config_is_damage(tmp_path, section):
    stored = load(FORMAT_1 / "matcher", "matcher")
    stored.config[section] = {}
    model_folder.save(tmp_path / "m", "matcher", stored)
    with pytest.raises(InputError, match="damaged"):
        Matcher.load(tmp_path / "m")


def test_a_bug_is_not_reported_as_damage(monkeypatch):
    monkeypatch.setattr("nlp.matching.matcher.weight_shapes", lambda shape, _: shape.no_such_field)
    with pytest.raises(AttributeError):
        Matcher.load(FORMAT_1 / "matcher")
