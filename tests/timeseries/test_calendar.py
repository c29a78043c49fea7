import numpy as np
import pandas as pd
import pytest

TRADING = pd.bdate_range("2018-01-02", "2021-12-22")
TRADING = TRADING[~TRADING.strftime("%m-%d").isin(["12-24", "01-01"])].delete([100, 400])


@pytest.mark.parametrize(
    ("dates", "following"),
    [
        (TRADING, ["2021-12-23", "2021-12-27", "2021-12-28"]),
        (
            pd.date_range("2023-01-31", periods=12, freq="ME"),
            ["2024-01-31", "2024-02-29", "2024-03-31"],
        ),
        (
            pd.date_range("2020-01", periods=11, freq="QS"),
            ["2022-10-01", "2023-01-01", "2023-04-01"],
        ),
        (
            pd.date_range("2024-01-07", periods=9, freq="W")[::-1],
            ["2024-03-10", "2024-03-17", "2024-03-24"],
        ),
        (
            [f"{y}Q{q}" for y in (2020, 2021) for q in range(1, 5)],
            ["2022-01-01", "2022-04-01", "2022-07-01"],
        ),
        (range(1990, 2020, 5), ["2020", "2025", "2030"]),
    ],
)
def test_future_dates_follow_the_same_calendar(forecaster, dates, following):
    frame = pd.DataFrame({"ds": dates, "y": np.arange(len(dates)) % 4 + 5.0})
    assert forecaster.forecast(frame, 3).ds.astype(str).tolist() == following
