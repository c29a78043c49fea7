import errno
import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import rnnkit
from eval import SAMPLES
from nlp import Generator, read_pairs_or_faq
from nlp.matching.settings import Columns
from rnnkit import InputError
from rnnkit.io.table import open_table
from rnnkit.io.write import write_table
from tests.test_format1 import ANSWERS, FORMAT_1
from timeseries import airline


def python(*arguments, **environment):
    shared = {"PYTHONPATH": str(Path(rnnkit.__file__).parent.parent), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, env=os.environ | shared | environment, capture_output=True, text=True
    )


@pytest.mark.skipif(sys.platform != "linux", reason="It forks.")
def test_killed_at_twenty_moments_the_model_opens_and_the_run_resumes_exactly(tmp_path):
    done = python(Path(__file__).with_name("kill_worker.py"), tmp_path, CUDA_VISIBLE_DEVICES="")
    assert done.returncode == 0, done.stderr


def test_a_model_that_was_moved_aside_when_its_writer_died_is_put_back(tmp_path):
    shutil.copytree(FORMAT_1 / "generator", tmp_path / ".model.a1b2c3d4/old")
    assert Generator.load(tmp_path / "model").shape.hidden == 16
    assert (tmp_path / "model/config.json").exists()


def test_a_full_disk_is_named_and_loses_nothing(tmp_path, monkeypatch, caplog, write):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    shutil.copytree(FORMAT_1 / "generator", tmp_path / "m")
    table, before = write("old"), Generator.load(tmp_path / "m").weights
    monkeypatch.setattr(os, "fsync", full)
    trained = Generator.fit(SAMPLES / "prose.txt", steps=8, checkpoint=tmp_path / "run")
    assert "No space left on device. Training goes on" in caplog.text
    with pytest.raises(InputError, match="No space left"):
        trained.save(tmp_path / "m", overwrite=True)
    with pytest.raises(InputError, match="No space left"):
        write_table([airline.load()], table)
    np.testing.assert_equal(Generator.load(tmp_path / "m").weights, before)
    assert (table.read_text(), len(list(tmp_path.iterdir()))) == ("old", 2)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="It stands in for an older x86.")
def test_a_processor_without_avx512_gives_the_same_answers(tmp_path):
    script = (
        "import sys; from nlp import Generator; from rnnkit.nn import cpu_kernels\n"
        "print(cpu_kernels.WIDTH, *Generator.load(sys.argv[1]).surprise('It was the time'))"
    )
    older = {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "+avx2,+fma",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    width, *bits = python("-c", script, FORMAT_1 / "generator", **older).stdout.split()
    assert width == "16"
    np.testing.assert_allclose(
        np.array(bits, float), ANSWERS["generator"](FORMAT_1 / "generator"), atol=1e-3
    )


def places(item):
    """Each container in a config, with each of its keys."""
    keys = item if isinstance(item, dict) else range(len(item)) if isinstance(item, list) else ()
    return [place for key in keys for place in [(item, key), *places(item[key])]]


ODD = st.sampled_from([None, -1, 0, 1, 7, 0.5, float("nan"), 10**6, True, "", "gru", [], [0], {}])


@pytest.mark.parametrize("kind", ANSWERS)
@settings(max_examples=120)
@given(st.integers(0, 999), ODD, st.booleans())
def test_any_config_gives_answers_or_an_input_error(tmp_path_factory, kind, at, value, remove):
    path = shutil.copytree(FORMAT_1 / kind, tmp_path_factory.mktemp("fuzz") / "m")
    config = json.loads((path / "config.json").read_bytes())
    holder, key = places(config)[at % len(places(config))]
    holder.pop(key) if remove else holder.__setitem__(key, value)
    (path / "config.json").write_text(json.dumps(config))
    with suppress(InputError):
        assert np.isfinite(ANSWERS[kind](path)).all()


@pytest.fixture(scope="module")
def containers(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("whole"), airline.load()[:5]
    frame.to_excel(folder / "x.xlsx"), frame.to_parquet(folder / "x.parquet")
    frame.to_csv(folder / "x.csv.gz"), frame.to_csv(folder / "x.zip")
    return sorted(folder.iterdir())


@settings(max_examples=200)
@given(st.integers(0, 3), st.integers(0, 10**6), st.binary(max_size=3))
def test_a_damaged_container_gives_a_table_or_an_input_error(
    tmp_path_factory, containers, kind, at, junk
):
    data = containers[kind].read_bytes()
    at, path = at % len(data), tmp_path_factory.mktemp("fuzz") / containers[kind].name
    path.write_bytes(data[:at] + junk + (data[at + len(junk) :] if junk else b""))
    with suppress(InputError):
        assert len(open_table(path).read())


CELLS = st.sampled_from(
    ["", "1", "0", "-2.5", "1,5", "1e999", "2024-01-01", "2024-02-01", "9999-12-31", "13/01/2024",
     "202401", "是", "no", "你好", "a b", "date", "label", "y", "问题", "答案", '"', "NA"]
)  # fmt: skip


@settings(max_examples=200)
@given(
    st.integers(1, 4).flatmap(
        lambda n: st.lists(st.lists(CELLS, min_size=n, max_size=n), max_size=6)
    )
)
def test_any_cells_are_understood_or_give_an_input_error(tmp_path_factory, forecaster, rows):
    pd.DataFrame(rows).to_csv(
        path := tmp_path_factory.mktemp("fuzz") / "x.csv", header=False, index=False
    )
    with suppress(InputError):
        assert len(forecaster.forecast(path, 2)) >= 2
    with suppress(InputError):
        assert read_pairs_or_faq(path, Columns())
