import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, strategies as st

from rnnkit import InputError
from timeseries.reading.dates import read_dates
from timeseries.reading.panel import read_panel
from timeseries.settings import Layout

MONTHS = pd.date_range("1998-11", periods=16, freq="MS")


def table(dates, values=None, separator=","):
    values = values or [10 + i % 3 for i in range(len(dates))]
    return f"日期{separator}销量\n" + "".join(
        f"{d}{separator}{v}\n" for d, v in zip(dates, values, strict=True)
    )


@pytest.mark.parametrize(
    "form",
    [
        "%Y年%-m月",
        "%Y%m",
        "%b-%y",
        "%d.%m.%Y",
        "%m/%d/%Y",
        "%Y/%m/%d",
        "%B %Y",
        "%Y%m%d",
        "%m/%Y",
        "%YM%m",
    ],
)
def test_dates_are_read_as_meant(forecaster, write, form):
    dates = [d.strftime(form.replace("%-m", str(d.month))) for d in MONTHS]
    result = forecaster.forecast(write(table(dates), encoding="gbk"), 2)
    assert result.ds.astype(str).tolist() == ["2000-03-01", "2000-04-01"]


@given(
    st.lists(st.dates(pd.Timestamp("1900").date(), pd.Timestamp("2100").date()), min_size=1),
    st.sampled_from(["%d.%m.%Y", "%Y-%m-%d", "%d %b %Y"]),
)
def test_any_dates_come_back(dates, form):
    assert (
        read_dates(pd.Series([d.strftime(form) for d in dates]), day_first=True).dt.date.tolist()
        == dates
    )


def test_where_day_and_month_cannot_be_told_apart_it_says_so(forecaster, write):
    path = write(table([f"01/0{i}/2024" for i in range(1, 9)]))
    with pytest.raises(InputError, match="day_first=True"):
        forecaster.forecast(path, 1)
    assert str(forecaster.forecast(path, 1, day_first=True).ds[0].date()) == "2024-09-01"
    assert str(forecaster.forecast(path, 1, day_first=False).ds[0].date()) == "2024-01-09"


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234", "12", "1,234,567.5"], [1234, 12, 1234567.5]),
        (["1.234,5", "1.234", "0,5"], [1234.5, 1234, 0.5]),
        (["$5", "(3)", "1 200"], [5, -3, 1200]),
    ],
)
def test_numbers_are_read_as_meant(write, cells, values):
    assert (
        read_panel(write(table(MONTHS[:3].date, cells, ";")), Layout()).values[0].tolist() == values
    )


SHOPS = pd.DataFrame(
    {"Month": MONTHS.repeat(2), "Branch": ["北", "南"] * 16, "Sold": [10, 1000] * 16}
)


def test_each_shop_is_a_series_in_any_shape(forecaster):
    wide = SHOPS.pivot(index="Month", columns="Branch", values="Sold")
    across = wide.T.set_axis(MONTHS.strftime("%Y-%m"), axis=1).reset_index()
    for frame in (SHOPS, wide, across):
        result = forecaster.forecast(frame, 1)
        assert dict(zip(result.unique_id, result.forecast, strict=True)) == {"北": 10, "南": 1000}


def test_repeated_dates_are_never_averaged(forecaster):
    with pytest.raises(InputError, match="several rows for one date"):
        forecaster.forecast(SHOPS.drop(columns="Branch"), 1)


def test_every_repair_is_reported(write):
    days = pd.date_range("2024-01-01", periods=40).date.tolist()
    values = [-9999 if i == 5 else "oops" if i == 9 else 50 + i for i in range(40)]
    order = [*range(20), 19, *range(39, 22, -1)]
    panel = read_panel(
        write(table([days[i] for i in order], [values[i] for i in order]) + "Total,2000\n"),
        Layout(),
    )
    assert np.flatnonzero(np.isnan(panel.values[0])).tolist() == [5, 9, 20, 21, 22]
    for part in ("'Total'", "'oops'", "-9999", "Sorted", "repeated", "3 step(s) have no row"):
        assert part in " ".join(panel.repairs)


@pytest.mark.parametrize(
    ("values", "gaps"), [([5, -200, 9, 7, -200], 2), ([-150, -200, 90, -190, 20], 0)]
)
def test_a_code_is_missing_only_where_it_stands_apart(values, gaps):
    assert np.isnan(read_panel(pd.DataFrame({"y": values}), Layout()).values).sum() == gaps


def test_a_period_is_found_without_dates_or_given():
    frame = pd.DataFrame(
        {"y": np.tile([1.0, 5, 2, 9, 3, 3, 0], 20) + np.random.default_rng(0).normal(size=140) / 4}
    )
    assert read_panel(frame, Layout()).periods == (7, 1)
    assert read_panel(frame, Layout(season=[28, 4])).periods == (4, 28)


@given(
    st.lists(
        st.lists(
            st.sampled_from(["", "x", "1", "2.5", "2024-01", "2024-03-05", "1,5", "3/4/21", "yes"]),
            min_size=2,
            max_size=2,
        ),
        min_size=1,
        max_size=7,
    )
)
@example([["2024-01", "1"], ["2024-02", "2.5"]])
def test_any_cells_give_a_forecast_or_an_input_error(forecaster, rows):
    try:
        result = forecaster.forecast(pd.DataFrame(rows, columns=["date", "y"]), 2)
    except InputError:
        assert rows[-1][0] != "2024-02"  # only the example has that month, and it is readable
        return
    assert len(result) >= 2
    assert result.forecast.notna().all()


def test_an_id_typed_another_way_is_the_same_shop_unless_both_share_dates():
    frame = pd.DataFrame(
        {
            "Date": [45300, 45301, 45302] * 2,
            "shop": ["NORTH", "North", "North", *["South"] * 3],
            "y": 2,
        }
    )
    panel = read_panel(frame, Layout())
    assert (panel.names.tolist(), panel.calendar.name) == (["North", "South"], "daily")
    assert read_panel(frame.assign(shop=list("aaaAAA")), Layout()).names.tolist() == ["a", "A"]


DAYS, Y = pd.date_range("2024-01-01", periods=60), np.arange(60) % 7 + 5.0
YEARS = np.arange(2010, 2025)


@pytest.mark.parametrize(
    ("frame", "following"),
    [
        (
            pd.DataFrame({"No": range(1, 61), "Order Date": DAYS, "Month": DAYS.month, "n": Y}),
            "2024-03-01",
        ),
        (pd.Series(Y, DAYS), "2024-03-01"),
        (pd.DataFrame({"n": Y}, DAYS.date), "2024-03-01"),
        (
            pd.DataFrame(
                {"Year": YEARS.repeat(4), "Quarter": ["Q1", "Q2", "Q3", "Q4"] * 15, "n": Y}
            ),
            "2025-01-01",
        ),
        (
            pd.DataFrame({"Year": YEARS[:5].repeat(12), "Month": [*range(1, 13)] * 5, "n": Y}),
            "2015-01-01",
        ),
        (pd.DataFrame({"week": [f"2024{w:02}" for w in range(1, 41)], "n": Y[:40]}), "2024-10-07"),
        (
            pd.DataFrame({"date": DAYS[:2].repeat(24), "hour": [*range(24)] * 2, "n": Y[:48]}),
            "2024-01-03",
        ),
        (
            pd.DataFrame(
                Y.reshape(5, 12),
                pd.Index(YEARS[:5], name="Year"),
                pd.date_range("2020", periods=12, freq="MS").strftime("%b"),
            ),
            "2015-01-01",
        ),
        (
            pd.DataFrame([["a", *Y[:16], 99]], columns=["sku", *MONTHS.strftime("%Y-%m"), "Total"]),
            "2000-03-01",
        ),
        (
            pd.DataFrame(
                {"ds": pd.date_range("2024-03", periods=60, tz="CET").astype(str).str[:-3], "n": Y}
            ),
            "2024-04-30",
        ),
        (pd.DataFrame({"ds": pd.date_range("2020", periods=60, freq="SMS"), "n": Y}), "2022-07-01"),
        (pd.DataFrame({"timestamp": 1_704_067_200 + 86_400 * np.arange(60), "n": Y}), "2024-03-01"),
        (
            pd.DataFrame(
                {"year": [f"{y}-{y + 1 - 2000:02}" for y in range(2000, 2012)], "n": Y[:12]}
            ),
            "2012",
        ),
    ],
)
def test_usual_exports_are_one_dated_series(forecaster, frame, following):
    result = forecaster.forecast(frame, 1)
    assert (result.ds.astype(str).tolist(), result.attrs["repairs"]) == ([following], [])


def test_a_short_second_series_and_a_stray_comma_change_nothing(forecaster):
    days = pd.date_range("2022", periods=700)
    frame = pd.DataFrame(
        {"date": [*days, *days[-9:]], "branch": ["old"] * 700 + ["new"] * 9, "n": "1,350"}
    )
    frame["note"] = ["3,7", *["fine"] * 708]
    result = forecaster.forecast(frame, 1, target="n")
    assert dict(zip(result.unique_id, result.forecast, strict=True)) == {"old": 1350, "new": 1350}
