import hashlib

import pandas as pd
import pytest
from sklearn.metrics import f1_score

from eval import SAMPLES
from timeseries import airline

PAIRS, FAQ, PROSE = SAMPLES / "loan_pairs.tsv", SAMPLES / "shop_faq.csv", SAMPLES / "prose.txt"


@pytest.fixture
def predictions(tmp_path):
    return lambda: pd.read_csv(tmp_path / "out/predictions.csv")


def test_two_matchers_side_by_side(run, write, predictions, tmp_path):
    rows = pd.read_csv(PAIRS, sep="\t").assign(note="=cmd")
    rows.loc[3, "text_b"], rows.loc[0, "text_a"] = "", "<script>x</script>"
    data = write("导出\n" + rows.to_csv(index=False, sep=";"), "问题.csv", "gbk")
    train = write(rows[40:].rename(columns={"text_a": "text_b", "text_b": "text_a"}).to_csv())
    done, report = run("--data", data, "--model", "atec", "--model", "general", "--train", train)
    (result,), said = report["results"]["data"], predictions()
    scored = said.dropna(subset="atec is_match")
    low, high = result["intervals"]["atec"]["f1"]
    assert (done.returncode, len(said), len(scored), said.note[0]) == (0, 60, 59, "'=cmd")
    assert low < result["rows"]["atec"]["f1"] < high
    assert result["rows"]["atec"]["f1"] == pytest.approx(
        100 * f1_score(scored.label, scored["atec is_match"].astype(bool))
    )
    assert f"{20 / 59:.1%} of the data is also in the training file" in done.stdout
    assert report["sha256"]["data: 问题.csv"] == hashlib.sha256(data.read_bytes()).hexdigest()
    assert any("left out 1 row" in note for note in report["notes"])
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "<script" not in page
    assert str(tmp_path) not in page
    assert page.index("atec beats") < page.index("<svg") < page.index("Worst mistakes")


def test_queries_against_an_faq(run, write, predictions):
    faq = pd.read_csv(FAQ)
    asked = pd.concat([faq[:9], faq[:1].assign(**dict.fromkeys(faq.columns, "明天会下雨吗"))])
    _, report = run("--data", write(asked.to_csv(index=False)), "--faq", FAQ)
    scores = report["results"]["data"][0]["rows"]["general"]
    assert scores["top_1"] == scores["out_of_scope_refused"] == 100
    assert predictions()["general is_match"].tolist() == [True] * 9 + [False]


def test_an_faq_alone_is_asked_its_own_held_out_questions(run, write, predictions):
    done, _ = run("--data", write(pd.concat([pd.read_csv(FAQ)] * 2).to_csv(index=False)))
    assert "held out" in done.stdout
    assert 0 < predictions()["general label"].count() <= len(predictions()) / 2
    assert predictions()["general probability"].max() < 1


def test_standard_questions_are_not_counted_as_queries(run, write, predictions):
    faq = write(
        "标准问,相似问,答案\n怎么退货,如何退货,去售后页申请退货\n邮费多少,包邮吗,满九十九元包邮\n",
        "faq.csv",
    )
    done, _ = run(
        "--data",
        write("标准问,相似问,答案\n怎么退货,我想退货,去售后页申请退货\n,没有标签,\n"),
        "--faq",
        faq,
    )
    assert "1 queries" in done.stdout
    assert predictions()["general label"].isna().tolist() == [False, True]


def test_a_model_gains_nothing_by_not_knowing_the_characters(run, write):
    verse = (SAMPLES / "verse.txt").read_text("utf-8") * 2
    done, _ = run("--data", write(verse, "x.txt"), "--model", "wells", "--model", "tang")
    assert "tang beats wells" in done.stdout


def test_generators_on_a_text(run, wells, predictions):
    _, report = run("--data", PROSE, "--model", "wells", "--model", "shakespeare")
    rows, text = report["results"]["data"][0]["rows"], PROSE.read_text()
    assert rows["wells"]["bits_per_character"] == pytest.approx(wells.bits_per_character(text))
    assert rows["wells"]["bits_per_character"] < rows["shakespeare"]["bits_per_character"]
    assert len(predictions()) == len(text.splitlines())


def test_a_forecaster_scores_as_its_backtest_does(run, write, forecaster, predictions):
    _, report = run("--data", write(airline.load().to_csv(index=False)), "--horizon", 6)
    backtest = forecaster.backtest(airline.load(), 6)
    assert report["results"]["data"][0]["rows"]["general"] == pytest.approx(
        backtest.scores.loc["Model"].to_dict()
    )
    assert len(predictions()) == len(backtest.forecasts)


@pytest.mark.parametrize(("horizon", "words"), [(6, "beats"), (24, "beats"), (60, "too little")])
def test_a_forecaster_gets_the_verdict_of_its_backtest(run, write, forecaster, horizon, words):
    _, report = run("--data", write(airline.load().to_csv(index=False)), "--horizon", horizon)
    (verdict,) = report["results"]["data"][0]["verdicts"]
    assert words in verdict["text"]
    assert verdict["text"].replace("general", "The model") in str(
        forecaster.backtest(airline.load(), horizon)
    )


@pytest.mark.parametrize(
    ("bounds", "status"),
    [
        (("--min", "F1=50", "--max", "calibration_error=90"), 0),
        (("--min", "f1=99"), 1),
        (("--max", "f1=5"), 1),
        (("--min", "f2=50"), 1),
        (("--min", "f1=0.9"), 2),
        (("--min", "f1"), 2),
    ],
)
def test_bounds_set_the_exit_status(run, bounds, status):
    assert run("--data", PAIRS, *bounds)[0].returncode == status


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--model", "atec"), "--data"),
        (("--data", PAIRS, "--model", "atec", "--model", "wells"), "different kinds"),
        (("--data", PAIRS, "--model", "nope"), "no model called"),
    ],
)
def test_a_bad_request_is_named(run, arguments, message):
    done, _ = run(*arguments)
    assert done.returncode == 2
    assert message in done.stderr


def test_an_input_in_the_report_folder_is_not_overwritten(run, tmp_path):
    (tmp_path / "out").mkdir()
    (data := tmp_path / "out/predictions.csv").write_bytes(PAIRS.read_bytes())
    assert run("--data", data)[0].returncode == 2
    assert data.read_bytes() == PAIRS.read_bytes()
