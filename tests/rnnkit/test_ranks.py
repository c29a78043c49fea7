"""Two local processes, which meet through a file and talk over loopback alone."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rnnkit
from eval import SAMPLES
from eval.speed import inputs
from nlp import Generator, Matcher
from timeseries import Forecaster

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It names Linux's loopback.")

WORKER = Path(__file__).with_name("rank_worker.py")


@pytest.fixture(scope="module")
def job(tmp_path_factory, toy_pairs):
    """Every job once with two processes, in `two`, and once with one, in `one`."""
    folder = tmp_path_factory.mktemp("ranks")
    toy_pairs.to_csv(folder / "pairs.csv", index=False)
    many = inputs.pairs(301, 0).assign(n=range(301))
    many.loc[7, "text_a"] = ""
    many.to_csv(folder / "many.csv", index=False)
    inputs.series(7, 60, 0).to_csv(folder / "series.csv", index=False)
    shared = os.environ | {
        "RNNKIT_RENDEZVOUS": (folder / "meet").as_uri(), "GLOO_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": "1", "RNNKIT_FLOAT32": "1", "CUDA_VISIBLE_DEVICES": "",
        "PYTHONPATH": str(Path(rnnkit.__file__).parent.parent),
    }  # fmt: skip
    places = [("two", "0", "2"), ("two", "1", "2"), ("one", "0", "1")]
    workers = [
        subprocess.Popen(
            [sys.executable, WORKER, name], cwd=folder, text=True, stdout=subprocess.PIPE,
            env=shared | {"RANK": rank, "WORLD_SIZE": count},
        )
        for name, rank, count in places
    ]  # fmt: skip
    try:
        said = [worker.communicate(timeout=240)[0] for worker in workers]
    finally:
        for worker in workers:
            worker.kill()
    assert [worker.returncode for worker in workers] == [0, 0, 0]
    return folder, said


@pytest.mark.parametrize("name", ["english", "tied"])
def test_the_generator_ends_where_one_process_does(job, name):
    one, two = (np.load(job[0] / run / f"{name}.npz") for run in ("one", "two"))
    for key in one:
        np.testing.assert_allclose(two[key], one[key], atol=1e-4, rtol=0)


def test_the_matcher_scores_within_a_point(job, toy_pairs):
    def accuracy(run):
        matcher = Matcher.load(job[0] / run / "matcher")
        said = matcher.score(toy_pairs.text_a, toy_pairs.text_b) >= matcher.threshold
        return 100 * np.mean(said == toy_pairs.label)

    assert accuracy("two") == pytest.approx(accuracy("one"), abs=1)
    assert accuracy("two") > 95


def test_each_train_command_leaves_one_model(job):
    faq = Matcher.load(job[0] / "two/faq").index(SAMPLES / "shop_faq.csv")
    assert "三个工作日" in faq.search("退的钱几天能到")[0][0].answer
    assert Generator.load(job[0] / "two/generator").bits_per_character("Ashford\n") < 5
    assert Forecaster.load(job[0] / "two/forecaster").horizon == 3
    assert not list((job[0] / "two").glob("*.checkpoint"))


@pytest.mark.parametrize(
    ("name", "rows"), [("scored.csv", 301), ("forecast.csv", 21), ("backtest.csv", 42)]
)
def test_rows_are_merged_with_none_lost_or_repeated(job, name, rows):
    one, two = (pd.read_csv(job[0] / run / name) for run in ("one", "two"))
    pd.testing.assert_frame_equal(two, one, rtol=1e-5)
    assert len(two) == rows


def test_only_the_first_rank_writes_and_all_stop_together(job):
    first, second, _ = (json.loads(said.splitlines()[-1]) for said in job[1])
    assert len(job[1][1].splitlines()) == 1 < len(job[1][0].splitlines())
    assert second["files_written"] == 0 < first["files_written"]
    assert first["stopped_at"] == second["stopped_at"] < 24
    assert first["timed_steps"] == second["timed_steps"]
    assert first["refusal"] == second["refusal"] is not None
    assert first["resumed_exactly"]
