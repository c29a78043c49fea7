from functools import partial

import numpy as np
import pandas as pd
import pytest

from rnnkit import InputError
from rnnkit.nn.recurrent import get_weights
from timeseries import Forecaster, airline


def shops(days=300, seed=0):
    """A promotion doubles that day's sales, and visits show two days early."""
    rng, frames = np.random.default_rng(seed), []
    for shop, size in (("north", 10), ("south", 1000)):
        promo, visits = rng.random(days) < 0.2, rng.normal(size=days + 2)
        sales = size * (2 + 2 * promo + 0.3 * visits[:-2])
        dates = pd.date_range("2023-01-01", periods=days)
        frames.append(
            pd.DataFrame(
                {
                    "date": dates,
                    "shop": shop,
                    "sales": sales,
                    "promo": 1 * promo,
                    "visits": visits[2:],
                }
            )
        )
    return pd.concat(frames, ignore_index=True)


def planned(table, days=2):
    future = table.date > table.date.max() - pd.Timedelta(days=days)
    masked = table.assign(sales=table.sales.mask(future), visits=table.visits.mask(future))
    return masked, table[future]


@pytest.fixture(scope="module")
def trained():
    return Forecaster.fit(planned(shops())[0], 2, target="sales", steps=300)


def test_known_and_past_inputs_are_used_for_every_series(trained, tmp_path):
    assert trained.choice.startswith("Kept the trained")
    assert (trained.config.known, trained.config.past) == (["promo"], ["visits"])
    table = shops(seed=1)
    table.loc[table.date == table.date.max(), ["sales", "promo"]] = [[40, 1], [4000, 1]]
    table, actual = planned(table)
    result = trained.forecast(table)
    np.testing.assert_allclose(result.forecast, actual.sales, rtol=0.3)
    trained.save(tmp_path / "m")
    pd.testing.assert_frame_equal(Forecaster.load(tmp_path / "m").forecast(table), result)


def test_a_trained_model_says_what_it_lacks(trained):
    for table, horizon, message in [
        (shops(), 2, "needs promo"),
        (shops(), 3, "2 at most"),
        (shops().drop(columns="visits"), 2, "no column 'visits'"),
        (shops()[::7], 2, "daily"),
    ]:
        with pytest.raises(InputError, match=message):
            trained.forecast(table, horizon)


def test_a_backtest_stays_off_the_training_dates(trained):
    result = trained.backtest(shops()[lambda t: t.date < "2023-10-20"])
    assert result.forecasts.ds.min() > pd.Timestamp(trained.config.trained_until, unit="ms")
    assert "flatters" in result.verdict
    with pytest.raises(InputError, match="seen all"):
        trained.backtest(shops(100))


def test_a_backtest_on_newer_dates_stays_off_the_validation_dates_too(trained):
    result = trained.backtest(shops().assign(date=lambda t: t.date + pd.Timedelta(days=14)))
    assert result.forecasts.ds.min() > pd.Timestamp(trained.config.validated_until, unit="ms")
    assert "flatters" not in result.verdict


def test_general_is_kept_where_training_does_not_win():
    assert Forecaster.fit(airline.load(), 12, steps=2).choice.startswith("Kept general")
    kept = Forecaster.fit(airline.load()[:20], 3)
    assert (kept.config, len(kept.forecast(airline.load()))) == (None, 3)


def test_the_test_period_does_not_leak(forecaster):
    table = shops()
    late = table.date > table.date.max() - pd.Timedelta(days=30)
    changed = table.assign(
        sales=table.sales.mask(late, 1000 * table.sales), visits=table.visits.mask(late, 1000)
    )
    options = {"target": "sales", "known": "promo", "holdout": 30, "steps": 120, "cell": "gru"}
    first, second = (Forecaster.fit(data, 2, **options) for data in (table, changed))
    assert first.config is not None
    np.testing.assert_equal(get_weights(first.network), get_weights(second.network))
    for model in (first, forecaster):
        one, other = (
            model.backtest(data, 2, target="sales").forecasts for data in (table, changed)
        )
        early = one.cutoff < table.date[late].min()
        assert early.any()
        pd.testing.assert_frame_equal(one[early].drop(columns="y"), other[early].drop(columns="y"))


def test_a_stopped_run_resumes_to_the_same_weights(resumed_and_unbroken):
    fit = partial(Forecaster.fit, shops(), 2, target="sales", known="promo", steps=120)
    resumed, unbroken = resumed_and_unbroken(fit, stop_after=40)
    assert resumed.config is not None
    np.testing.assert_equal(get_weights(resumed.network), get_weights(unbroken.network))
