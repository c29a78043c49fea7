from eval import SAMPLES
from eval.report import Report
from eval.results import Result
from eval.tasks import GROUPS, TASKS, find_task


def test_with_no_data_it_scores_the_sample_and_says_what_it_skipped(run, tmp_path):
    done, report = run()
    assert report["results"]["m3"][0]["rows"]["general"]["mase"] < 1
    assert not report["failed"]
    rows = report["results"]["sample"][0]["rows"]
    assert done.returncode == 0
    assert rows["atec"]["auc"] > rows["TF-IDF"]["auc"]
    assert "--data-dir" in report["skipped"]["atec"]
    assert "--data-dir" in report["skipped"]["wells"]
    for text in (
        done.stdout,
        (tmp_path / "out/report.md").read_text("utf-8"),
        (tmp_path / "out/report.html").read_text("utf-8"),
    ):
        assert f"{rows['atec']['f1']:.1f}" in text
        assert "Skipped" in text


def test_a_data_folder_is_scored_and_a_skipped_request_fails(run, tmp_path):
    folder = tmp_path / "data/pairs/atec"
    folder.mkdir(parents=True)
    for split in ("dev", "test"):
        (folder / f"{split}.tsv").write_bytes((SAMPLES / "loan_pairs.tsv").read_bytes())
    done, report = run("--task", "atec", "wells", "--data-dir", tmp_path / "data")
    rows = report["results"]["atec"][0]["rows"]
    assert rows["atec"]["f1"] > rows["TF-IDF"]["f1"]
    assert {"pairs/atec/test.tsv", "nlp: atec"} <= report["sha256"].keys()
    assert rows["Majority"]["accuracy"] == 50
    assert (done.returncode, list(report["skipped"])) == (1, ["wells"])


def test_one_failed_task_does_not_lose_the_others(run, monkeypatch):
    monkeypatch.setattr("eval.tasks.checks.hello", lambda context: 1 / 0)
    done, report = run("--task", "hello", "airline")
    assert (done.returncode, list(report["results"])) == (1, ["airline"])
    assert "ZeroDivisionError" in report["failed"]["hello"]


def test_the_results_page_takes_new_tasks_and_keeps_the_rest(run, command, tmp_path):
    publish = ("eval.publish", tmp_path / "out/report.json", "--page", page := tmp_path / "r.md")
    for task in ("sample", "airline", "airline"):
        _, report = run("--task", task)
        assert command(*publish).returncode == 0
    text = page.read_text("utf-8")
    assert [text.count(title) for title in ("### Airline", "### Sample pairs")] == [1, 1]
    assert f"{report['results']['airline'][0]['rows']['general']['mean']:.1f}" in text


def test_an_unknown_task_lists_the_known(run):
    done, report = run("--task", "nope")
    assert (done.returncode, report) == (2, False)
    assert "speed" in done.stderr


def test_every_task_can_be_found():
    assert all(callable(find_task(name)) for name in TASKS)
    assert {name for group in GROUPS.values() for name in group} <= TASKS.keys()


def test_text_stays_text_in_the_page(tmp_path):
    result = Result("t", "m", {"<b>": {"f1": 1.0}}, {"x": "<script>alert(1)</script>"})
    Report({}, {"task": [result]}).write(tmp_path)
    assert "<script>" not in (tmp_path / "report.html").read_text("utf-8")
