"""What the first release stored must open, give the same answers, and resume.

The files in `format1/` were written by that release. Never rebuild them.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors

from eval import SAMPLES
from nlp import Generator, Matcher
from timeseries import Forecaster, airline

FORMAT_1 = Path(__file__).with_name("format1")
EXPECTED = json.loads((FORMAT_1 / "answers.json").read_bytes())
ANSWERS = {
    "matcher": lambda path: Matcher.load(path).score(["我想购买", "退货"], ["下单吧", "地址"]),
    "generator": lambda path: Generator.load(path).surprise("It was the time"),
    "forecaster": lambda path: (
        Forecaster.load(path).forecast(airline.load()).iloc[:, 2:].to_numpy().ravel()
    ),
}
RUNS = {
    "pairs": (Matcher, "loan_pairs.tsv", "matcher", "run"),
    "faq": (Matcher, "shop_faq.csv", "matcher", "run-first.checkpoint"),
    "generator": (Generator, "prose.txt", "generator", "run"),
}


@pytest.mark.parametrize("kind", ANSWERS)
def test_a_model_gives_the_same_answers(kind):
    np.testing.assert_allclose(ANSWERS[kind](FORMAT_1 / kind), EXPECTED[kind], rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("kind", [Matcher, Generator, Forecaster])
def test_a_model_is_saved_again_as_it_was(kind, tmp_path):
    name = kind.__name__.lower()
    kind.load(FORMAT_1 / name).save(tmp_path / "m")
    before, after = (
        json.loads((folder / "config.json").read_bytes())
        for folder in (FORMAT_1 / name, tmp_path / "m")
    )
    assert after["sha256"] == before["sha256"]
    np.testing.assert_array_equal(ANSWERS[name](tmp_path / "m"), ANSWERS[name](FORMAT_1 / name))


def test_an_index_gives_the_same_hits():
    (hits,) = Matcher.load(FORMAT_1 / "matcher").index(FORMAT_1 / "faq.index").search("我想下单", 2)
    assert {h.answer: h.similarity for h in hits} == pytest.approx(EXPECTED["index"], abs=1e-3)


@pytest.mark.parametrize("name", RUNS)
def test_a_checkpoint_resumes(name, tmp_path):
    """Each was stopped at its first report from step 8 on."""
    kind, data, base, file = RUNS[name]
    shutil.copy(FORMAT_1 / f"checkpoints/{name}", tmp_path / file)
    reports = []
    model = kind.fit(
        SAMPLES / data,
        base=FORMAT_1 / base,
        steps=32,
        device="cpu",
        checkpoint=tmp_path / "run",
        progress=reports.append,
    )
    assert reports[0].step > 8
    assert model.outcome.finished
    if name == "pairs":  # a file this small is now trained to the end, with no validation
        assert model.outcome.best_step == 32


def test_a_forecasters_run_has_the_same_fingerprint(tmp_path):
    """Its checkpoint is too large to keep here. This is the digest by which one is recognised."""
    Forecaster.fit(airline.load(), 3, steps=2, device="cpu", checkpoint=tmp_path / "run")
    with safetensors.safe_open(tmp_path / "run", "np") as file:
        assert file.metadata()["run"].startswith("7e38fb8579b923a1d884d820")
