import json

import numpy as np
import pandas as pd


def test_one_bad_series_among_2000(command, tmp_path):
    frame = pd.DataFrame(
        {"unique_id": np.arange(2000).repeat(6), "ds": np.tile(range(6), 2000), "y": 5.0}
    )
    frame.loc[frame.unique_id == 77, "y"] = np.nan
    frame.to_csv(tmp_path / "x.csv", index=False)
    done = command(
        "timeseries", "forecast", tmp_path / "x.csv", "--horizon", 2, "--out", tmp_path / "out.csv"
    )
    assert done.returncode == 1
    assert "Cannot forecast 77" in done.stderr
    assert pd.read_csv(tmp_path / "out.csv").unique_id.nunique() == 1999


def test_the_commands(command, tmp_path):
    done = command(
        "timeseries", "forecast", "airline", "--horizon", 2, "--plot", tmp_path / "x.png"
    )
    assert (done.returncode, done.stdout.splitlines()[1].split("\t")[1]) == (0, "1961-01-01")
    assert "The model beat" in done.stderr
    assert (tmp_path / "x.png").read_bytes().startswith(b"\x89PNG")
    done = command(
        "timeseries", "backtest", "seattle", "--target", "temp_max", "--horizon", 7, "--json"
    )
    assert "Last value" in json.loads(done.stdout)["scores"]
    done = command(
        "timeseries", "train", "airline", "--horizon", 6, "--steps", 3, "--out", tmp_path / "m"
    )
    assert done.stdout.startswith("Kept general")
    done = command("timeseries", "forecast", "airline", "--model", tmp_path / "m")
    assert len(done.stdout.splitlines()) == 1 + 6  # the horizon was saved with the model
