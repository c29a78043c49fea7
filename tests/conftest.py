import importlib
import logging
import random
import subprocess
import sys
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import settings

from nlp import Generator, Matcher
from rnnkit import cli
from rnnkit.nn.optimizers import Optimizers
from rnnkit.nn.recurrent import get_weights, load_weights
from timeseries import Forecaster

torch.set_num_threads(1)  # the tests run side by side, and their models are tiny

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# Two ways to say each thing, with no character in common: only a model that learns can pair them.
MEANINGS = [
    ("购买", "下单"),
    ("退货", "寄回"),
    ("价格", "多少钱"),
    ("地址", "位置"),
    ("密码", "口令"),
    ("取消", "撤掉"),
]


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("There is no CUDA device.")


@pytest.fixture(autouse=True)
def no_data_folder(monkeypatch):
    monkeypatch.delenv("RNNKIT_DATA", raising=False)


@pytest.fixture(scope="session")
def toy_pairs():
    rng = random.Random(0)

    def say(word):
        return rng.choice(["请问", "我想", "你好", "麻烦", ""]) + word + rng.choice("吗呢啊呀吧")

    rows = []
    for i in range(400):
        first, other = rng.sample(MEANINGS, 2)
        rows.append((say(first[0]), say((first if i % 2 else other)[1]), i % 2))
    return pd.DataFrame(rows, columns=["text_a", "text_b", "label"])


@pytest.fixture(scope="session")
def toy_matcher(toy_pairs):
    return Matcher.fit(toy_pairs, base=None, steps=120, device="cpu")


@pytest.fixture(scope="session")
def atec():
    return Matcher.load("atec", "cpu")


@pytest.fixture(scope="session")
def general():
    return Matcher.load("general", "cpu")


@pytest.fixture(scope="session")
def wells():
    return Generator.load("wells", "cpu")


@pytest.fixture(scope="session")
def tang():
    return Generator.load("tang", "cpu")


@pytest.fixture(scope="session")
def forecaster():
    return Forecaster.load("general", "cpu")


@pytest.fixture
def write(tmp_path):
    def write(text, name="data.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.fixture
def command(monkeypatch, capsys, caplog):
    """Run `python -m MODULE ...` in this process; give its status, output and messages."""

    def command(module, *arguments):
        app = importlib.import_module(module if "." in module else f"{module}.__main__").app
        monkeypatch.setattr(sys, "argv", [module, *map(str, arguments)])
        log = logging.getLogger("rnnkit")
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as stopped:
            patch.setattr(log, "handlers", [])
            patch.setattr(log, "propagate", True)
            cli.main(app, module)
        return subprocess.CompletedProcess(arguments, stopped.value.code, *capsys.readouterr())

    return command


@pytest.fixture(scope="session")
def with_noise():
    """A copy of a model, with Gaussian noise of `level` times each weight array's spread."""

    def with_noise(model, level, seed=0):
        rng = np.random.default_rng(seed)

        def perturbed(weights):
            return {
                name: values + level * values.std() * rng.standard_normal(values.shape, np.float32)
                for name, values in sorted(weights.items())
            }

        if isinstance(model, Forecaster):
            weights = perturbed(get_weights(model.network))
            return replace(model, network=load_weights(deepcopy(model.network), weights))
        return replace(model, weights=perturbed(model.weights))

    return with_noise


@pytest.fixture
def resumed_and_unbroken(monkeypatch, tmp_path):
    """Two models from `fit`: one was interrupted after about `stop_after` steps, and resumed.

    Steps are counted, because a run that started over would end with the same weights.
    """
    steps, step = [], Optimizers.step
    monkeypatch.setattr(Optimizers, "step", lambda *arguments: steps.append(step(*arguments)))

    def resumed_and_unbroken(fit, stop_after):
        def stop(progress):
            if len(steps) >= stop_after:
                raise KeyboardInterrupt

        steps.clear()
        assert fit(checkpoint=tmp_path / "checkpoint", progress=stop).outcome.ended == "interrupted"
        before_resuming = len(steps)
        resumed = fit(checkpoint=tmp_path / "checkpoint")
        in_all = len(steps)
        unbroken = fit()
        assert before_resuming < in_all == len(steps) - in_all
        return resumed, unbroken

    return resumed_and_unbroken
