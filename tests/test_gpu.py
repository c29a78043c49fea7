"""CPU and GPU agree, and a model moves between them. `pytest -m gpu` runs just these."""

import numpy as np
import pandas as pd
import pytest
import torch

from eval import SAMPLES
from eval.speed import inputs
from nlp import Generator, Matcher
from rnnkit.nn import training
from timeseries import Forecaster, airline

pytestmark = pytest.mark.gpu

PAIRS, PROSE = SAMPLES / "loan_pairs.tsv", SAMPLES / "prose.txt"
FITS = {
    "pairs": lambda **run: Matcher.fit(inputs.pairs(200, 0), **run),
    "faq": lambda **run: Matcher.fit(SAMPLES / "shop_faq.csv", **run),
    "text": lambda **run: Generator.fit(PROSE, **run),
    "series": lambda **run: Forecaster.fit(inputs.series(5, 120, 0), 6, **run),
}


def answers(model):
    if isinstance(model, Matcher):
        pairs = pd.read_csv(PAIRS, sep="\t")
        return model.score(pairs.text_a, pairs.text_b)
    if isinstance(model, Generator):
        return model.bits_per_character(PROSE.read_text()) / 10
    return np.log(model.forecast(airline.load(), 6).forecast.to_numpy())


@pytest.mark.parametrize(
    ("kind", "name"),
    [(Matcher, "general"), (Matcher, "atec"), (Generator, "wells"), (Forecaster, "general")],
)
def test_a_bundled_model_answers_alike_on_both(kind, name):
    cpu, gpu = (answers(kind.load(name, device)) for device in ("cpu", "cuda"))
    np.testing.assert_allclose(gpu, cpu, atol=2e-3)


@pytest.mark.parametrize("data", FITS)
@pytest.mark.parametrize(("trained_on", "opened_on"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_model_trained_on_one_opens_on_the_other(tmp_path, data, trained_on, opened_on):
    model = FITS[data](steps=24, device=trained_on)
    model.save(tmp_path / "m")
    opened = type(model).load(tmp_path / "m", opened_on)
    np.testing.assert_allclose(answers(opened), answers(model), atol=2e-3)


@pytest.mark.parametrize("data", FITS)
def test_a_training_step_does_not_wait_for_the_host(monkeypatch, data):
    step = training._Loop._step

    def step_without_syncing(loop):
        torch.cuda.set_sync_debug_mode("error" if loop.state.step > 4 else "default")
        try:
            step(loop)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    monkeypatch.setattr(training._Loop, "_step", step_without_syncing)
    assert FITS[data](steps=24, device="cuda").outcome.steps > 4
