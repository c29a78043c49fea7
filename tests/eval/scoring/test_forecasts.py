import numpy as np
import pandas as pd
import pytest
from utilsforecast import losses

from eval.scoring.forecasts import score_forecasts
from timeseries import Cutoffs, airline


def test_forecast_scores_agree_with_utilsforecast(forecaster):
    y = airline.load()
    table = pd.concat([y.assign(unique_id="a"), y.assign(unique_id="b", y=y.y[::-1].to_numpy())])
    past, future = table[table.ds < "1960"], table[table.ds >= "1960"]
    panel, series = forecaster.read(past), np.arange(2)
    quantiles = {"m": forecaster.predictor(panel)(series, panel.ends, 12)}
    cutoffs = Cutoffs(panel, series, panel.ends, future.y.to_numpy().reshape(2, 12))
    result = score_forecasts("", "", quantiles, cutoffs, 0)
    names = {"m forecast": "m", "m lo_80": "m-lo-80", "m hi_80": "m-hi-80"}
    said = pd.concat(result.predictions()).drop(columns="cutoff").rename(columns=names)
    expected = {
        "mae": losses.mae(said, ["m"]).m.mean(),
        "rmse": losses.mse(said, ["m"]).m.mean() ** 0.5,
        "smape": 200 * losses.smape(said, ["m"]).m.mean(),
        "mase": losses.mase(said, ["m"], 12, past).m.mean(),
        "coverage_80": 100 * losses.coverage(said, ["m"], 80).m.mean(),
    }
    assert {name: result.rows["m"][name] for name in expected} == pytest.approx(expected)
