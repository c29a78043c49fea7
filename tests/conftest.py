import random
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
from hypothesis import settings

from nlp import Generator, Matcher
from timeseries import Forecaster

ROOT = Path(__file__).parent.parent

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
    import importlib
    import logging

    from rnnkit import cli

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
