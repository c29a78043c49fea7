import json

import pytest


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")

    def run(*arguments):
        done = command("eval.run", "--offline", "--out", tmp_path / "out", *arguments)
        report = tmp_path / "out/report.json"
        return done, report.exists() and json.loads(report.read_text("utf-8"))

    return run
