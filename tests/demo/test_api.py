import gzip
import json
import os
import subprocess
import sys
import time
import zipfile
from dataclasses import replace
from pathlib import Path

import httpx
import pandas as pd
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

from demo import work
from demo.app import launch
from demo.guard import Caps
from demo.jobs import JobResult, Jobs
from demo.store import EXAMPLES, Dataset, shared_models
from eval import SAMPLES
from rnnkit import InputError
from timeseries import BacktestOptions, airline

PAIRS, FAQ = handle_file(SAMPLES / "loan_pairs.tsv"), handle_file(SAMPLES / "shop_faq.csv")


@pytest.fixture
def connect(served, tmp_path):
    return lambda: Client(
        served.local_url, verbose=False, analytics_enabled=False, download_files=tmp_path
    )


@pytest.fixture
def client(connect):
    return connect()


def test_it_listens_on_loopback(served):
    assert served.server.config.host == "127.0.0.1"


def test_match_score_search_and_dedupe(client, general):
    answer = client.predict("怎么还花呗", "花呗如何还", api_name="/match")
    assert answer["probability"] == general.match("怎么还花呗", "花呗如何还").probability
    summary, scored = client.predict(PAIRS, api_name="/score")
    assert summary["rows"] == len(pd.read_csv(scored)) == 60
    assert "三个工作日" in client.predict(FAQ, "退款多久到账", api_name="/search")[0]["answer"]
    summary, _, removed = client.predict(handle_file(SAMPLES / "questions.txt"), api_name="/dedupe")
    assert summary["removed"] == len(pd.read_csv(removed)) > 0


def test_generate_and_poem(client, wells, tang):
    assert client.predict("The", length=30, seed=1, api_name="/generate") == wells.generate(
        "The", 30, seed=1
    )
    assert client.predict(acrostic="春夏", seed=1, api_name="/poem") == tang.poem(
        acrostic="春夏", seed=1
    )


def test_forecast_and_evaluate(client, forecaster, write):
    table = write(airline.load().assign(other=1).to_csv(index=False))
    summary, _ = client.predict(
        handle_file(table), 6, options={"target": "Y"}, api_name="/forecast"
    )
    assert [row["forecast"] for row in summary["forecast"]] == pytest.approx(
        forecaster.forecast(airline.load(), 6).forecast.tolist()
    )
    assert summary["notes"][0].startswith("data.csv: 1 series")
    summary, _, rows = client.predict(PAIRS, model="atec, general", api_name="/evaluate")
    assert summary["verdicts"][0].startswith("atec beats")
    assert len(pd.read_csv(rows)) == 60


def test_a_trained_model_is_its_clients_alone(connect, write):
    owner, stranger = connect(), connect()
    text = handle_file(write("天地玄黄宇宙洪荒" * 50, "x.txt"))
    summary, archive = owner.predict(text, "generator", 2, name="../<b>", api_name="/train")
    assert summary["name"] == "b"
    assert set(owner.predict(model="b", api_name="/generate")) <= set("天地玄黄宇宙洪荒\n")
    assert "b" not in stranger.predict(api_name="/models")["generator"]
    with pytest.raises(AppError, match="no model called"):
        stranger.predict(model="b", api_name="/generate")
    assert [owner.predict(handle_file(archive), api_name="/add_model")] == ["b-2"]
    with pytest.raises(AppError, match="may keep 2"):
        owner.predict(handle_file(archive), api_name="/add_model")


def test_the_caps_hold_through_the_api(client, toy_matcher, tmp_path):
    toy_matcher.save(tmp_path / "m")
    (tmp_path / "big.csv.gz").write_bytes(gzip.compress((b"a" * 29_999 + b",b\n") * 3000, 1))
    (tmp_path / "long.csv").write_text("a,b\n" * 6000)
    (tmp_path / "faq.csv").write_text("question,answer\n" + "why,because\n" * 600)
    faq = handle_file(tmp_path / "faq.csv")
    for name, arguments, message in [
        ("/search", (faq, "why"), "500 rows"),
        ("/evaluate", (FAQ, "matcher", "", None, None, None, faq), "500 rows"),
        ("/match", ("a", "b", str(tmp_path / "m")), "no model called"),
        ("/match", ("a" * 2000, "b"), "at most"),
        ("/generate", ("a" * 30_000,), "at most"),
        ("/generate", ("a", 10**6), "whole number"),
        ("/train", (FAQ, "matcher", 9999), "from 1 to 300"),
        ("/score", (handle_file(tmp_path / "big.csv.gz"),), "^big.csv.gz is past"),
        ("/score", (handle_file(tmp_path / "long.csv"),), "5,000 rows"),
    ]:
        with pytest.raises(AppError, match=message):
            client.predict(*arguments, api_name=name)


def test_a_request_cannot_name_a_path_or_an_address(served, write, capsys):
    secret, api = write("a,b\nsecret,secret\n"), f"{served.local_url}gradio_api"

    def score(path, meta=True):
        file = {"path": str(path)} | ({"meta": {"_type": "gradio.FileData"}} if meta else {})
        return httpx.post(f"{api}/run/score", json={"data": [file, "", None]})

    (uploaded,) = httpx.post(
        f"{api}/upload", files={"files": ("a.csv", secret.read_bytes())}
    ).json()
    assert score(uploaded).json()["data"][0]["rows"] == 1
    assert "path on the server" in score(secret, meta=False).json()["error"]
    reply = score(secret)  # Gradio refuses this form first, and tells only the owner why
    assert (reply.status_code, "secret" in reply.text) == (500, False)
    assert "InvalidPathError" in capsys.readouterr().err
    reply = score(f"{served.local_url}x.csv")
    assert (reply.status_code, "not fetched" in reply.text) == (400, True)
    assert httpx.get(f"{api}/file={secret}").status_code == 403
    assert httpx.post(f"{api}/run/match", json={"data": ["a" * 10**6, "b"]}).status_code == 413


def test_a_plain_call_may_leave_out_its_last_arguments(served, wells):
    def call(*data):
        return httpx.post(f"{served.local_url}gradio_api/run/generate", json={"data": data}).json()

    assert call("The", 20, 0.8, 1, "", 0, 1, "")["data"] == [wells.generate("The", 20, seed=1)]
    assert len(call("The")["data"][0]) == 203


def test_an_uploaded_model_stays_in_its_folder_and_is_checked(
    client, service, toy_matcher, tmp_path
):
    toy_matcher.save(tmp_path / "m")

    def add(**changes):
        files = {path.name: path.read_bytes() for path in (tmp_path / "m").iterdir()} | changes
        with zipfile.ZipFile(tmp_path / "m.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in files.items():
                archive.writestr(f"../../{name}", data)
        return client.predict(handle_file(tmp_path / "m.zip"), api_name="/add_model")

    assert add(**{"stray.py": b""}) == "m"
    assert not [*service.store.root.rglob("stray.py"), *service.store.root.glob("*/config.json")]
    config = json.loads((tmp_path / "m/config.json").read_bytes())
    config["shape"]["hidden"] //= 2
    with pytest.raises(AppError, match="does not fit"):
        add(**{"config.json": json.dumps(config)})
    with pytest.raises(AppError, match="too large"):
        add(**{"README.md": bytes(40_000_000)})


def test_a_dictionary_cannot_grow_a_model_past_the_cap(general, write, tmp_path, monkeypatch):
    # In this process and with a low cap: at the real one, a job's memory may run out first.
    monkeypatch.setattr(
        work, "_MODEL_TABLE", (len(general.vocabulary) + 500) * general.shape.hidden
    )
    words = [f"{chr(0x4E00 + i // 40)}{chr(0x5E00 + i % 40)}" for i in range(1000)]
    dictionary, faq = write("\n".join(words), "words.txt"), Dataset(SAMPLES / "shop_faq.csv")

    def train(name, **options):
        return work.train("matcher", faq, {"steps": 2, **options}, tmp_path / name, lambda _: None)

    assert train("plain")["summary"]
    with pytest.raises(InputError, match="model is too large"):
        train("big", dictionary=dictionary)


def test_a_visitor_is_not_told_to_change_the_device(service, served):
    job = "import rnnkit.device as d\nwith d.explain_oom(): raise RuntimeError('out of memory')"
    with pytest.raises(InputError, match=r"^The work failed"):
        service.jobs.run(exec, job, {})


@pytest.mark.parametrize(
    ("text", "series"),
    [
        ("wind, rain", ["wind", "rain"]),
        ("wind，rain", ["wind", "rain"]),
        ("Sales, USD", ["Sales, USD"]),
        ('rain, "Sales, USD"', ["rain", "Sales, USD"]),
    ],
)
def test_commas_part_columns_unless_one_has_them_in_its_name(service, write, text, series):
    columns = {name: range(144) for name in ("wind", "rain", "Sales, USD")}
    data = Dataset(write(airline.load().assign(**columns).to_csv(index=False)))
    result, _ = service.forecast("me", None, data, {"horizon": 1, "target": text})
    assert [chart.title for chart in result.value["charts"]] == series


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("missing", ".9", 0.9),
        ("horizon", "07", 7),
        ("horizon", "７", 7),
        ("season", "７，365", [7, 365]),
    ],
)
def test_a_number_is_read_as_people_type_it(service, name, text, value):
    assert getattr(service._parse(BacktestOptions, {name: text}), name) == value


def test_evaluate_passes_over_the_options_of_other_kinds(service):
    values = {"faq": "gone.csv", "horizon": "x"}
    result, *_ = service.evaluate("me", "generator", [], EXAMPLES["prose"], values)
    assert "wells" in result.value["scores"]


def test_a_job_is_held_to_its_time_and_memory(served):
    jobs = Jobs(Caps(job_seconds=1))
    with pytest.raises(InputError, match="took over 1 s"):
        jobs.run(time.sleep, 30)
    if os.uname().sysname == "Linux":
        with pytest.raises(InputError, match="more memory"):
            jobs.run(bytearray, 5 * 10**9)
    assert jobs.run(abs, -1) == JobResult(1, [])


def test_a_new_session_describes_no_component(served):
    descriptions = served.app.state_holder["a plain call"].config_values
    assert descriptions
    assert not any(descriptions.values())


def test_arguments_keep_their_names_places_and_defaults(served):
    def signature(endpoint):
        return ", ".join(
            p["parameter_name"] + f"={p['parameter_default']!r}" * p["parameter_has_default"]
            for p in endpoint["parameters"]
        )

    endpoints = served.get_api_info()["named_endpoints"]
    assert {name: signature(endpoint) for name, endpoint in endpoints.items()} == {
        "/match": "a, b, model=''",
        "/score": "file, model='', options=None",
        "/search": "file, query, k=5, model='', options=None",
        "/dedupe": "file, threshold=None, model='', options=None, against=None",
        "/generate": "prompt='', length=200, temperature=0.8, seed=None, model='', top_k=0, "
        "top_p=1.0, stop='', loop_control=True",
        "/poem": "first_line='', acrostic='', width=None, lines=None, seed=None, model='tang', "
        "temperature=0.8",
        "/forecast": "file=None, horizon=12, model='', options=None",
        "/train": "file, kind='matcher', seconds=20, base='', horizon=12, name='', options=None",
        "/add_model": "file",
        "/models": "",
        "/evaluate": "file, kind='matcher', model='', horizon=None, train=None, options=None, "
        "faq=None",
    }


def test_loop_control_temperature_against_and_faq_take_effect(client, wells, tang, write):
    looping = client.predict("The", 300, 0, loop_control=False, api_name="/generate")
    assert looping == wells.generate("The", 300, 0, loop_control=False)
    assert looping != wells.generate("The", 300, 0)
    poem = client.predict(seed=1, temperature=1.5, api_name="/poem")
    assert poem == tang.poem(seed=1, temperature=1.5) != tang.poem(seed=1)
    new, known = write("怎么退货\n今天下雨\n今天下雨\n", "new.txt"), write("怎么退货\n", "old.txt")
    summary, kept, _ = client.predict(
        handle_file(new), against=handle_file(known), api_name="/dedupe"
    )
    assert Path(kept).read_text("utf-8-sig").split() == ["今天下雨", "今天下雨"]
    summary, _, _ = client.predict(FAQ, faq=FAQ, api_name="/evaluate")
    assert summary["scores"]["general"]["top_1"] == 100


def test_options_may_be_text_and_those_of_other_tables_are_passed_over(client):
    options = {"season": "6", "signed": "True", "missing": "112, 118", "a": "x", "date": " "}
    summary, _ = client.predict(options=options, api_name="/forecast")
    assert "season: 6." in summary["notes"][0]
    assert any("of 118 as missing" in note for note in summary["notes"])
    for options, message in [
        ({"sesaon": 6}, "no option 'sesaon'"),
        ({"season": "x"}, "`season` must be a whole number"),
        ([1], "must be a dictionary"),
    ]:
        with pytest.raises(AppError, match=message):
            client.predict(options=options, api_name="/forecast")


def test_no_option_gives_a_server_path_a_device_or_a_budget_in_steps(client, toy_matcher, tmp_path):
    toy_matcher.save(tmp_path / "m")
    path = str(SAMPLES / "shop_faq.csv")
    for endpoint, name, value, message in [
        ("/dedupe", "against", path, "path on the server"),
        ("/dedupe", "against", {"path": path}, "path on the server"),
        ("/evaluate", "train", path, "path on the server"),
        ("/evaluate", "faq", path, "path on the server"),
        ("/train", "validation", path, "path on the server"),
        ("/train", "dictionary", path, "path on the server"),
        ("/train", "base", str(tmp_path / "m"), "no model called"),
        ("/train", "checkpoint", path, "no option"),
        ("/train", "device", "cpu", "no option"),
        ("/train", "steps", 10**9, "no option"),
        ("/train", "seconds", 9999, "from 1 to 300"),
        ("/train", "seconds", None, "from 1 to 300"),
    ]:
        with pytest.raises(AppError, match=message):
            client.predict(FAQ, options={name: value}, api_name=endpoint)


def test_one_training_run_goes_at_a_time(service, served):
    first = service.train("one", "generator", EXAMPLES["villages"], "", {"seconds": 60})
    next(first)
    with pytest.raises(InputError, match="Another model"):
        next(service.train("two", "generator", EXAMPLES["villages"], "", {"seconds": 60}))
    first.close()
    assert not service.jobs._training.locked()


def test_an_examples_notes_name_no_folder(service):
    notes = service.preview("matcher", EXAMPLES["faq"], {}).notes
    assert notes[0].startswith("shop_faq.csv: ")


def test_what_is_left_unused_is_deleted(service, monkeypatch):
    (path := service.store.new_folder(served=False) / "model").mkdir()
    service.store.add("idle", "matcher", "old", path, None)
    service.store.sweep()
    assert service.store.owned("idle")
    monkeypatch.setattr(service.store, "caps", replace(service.caps, keep_minutes=0))
    service.store.sweep()
    assert (service.store.owned("idle"), [*service.store.root.glob("*/*")]) == ([], [])


def test_a_password_from_the_environment(service, monkeypatch):
    monkeypatch.setenv("RNNKIT_PASSWORD", "芝麻开门")
    page = launch(service)
    try:
        with httpx.Client(base_url=page.local_url) as guest:
            for password, status in (("wrong", 401), ("芝麻开门", 200)):
                guest.post("login", data={"username": "me", "password": password})
                reply = guest.post("gradio_api/run/match", json={"data": ["a", "b", ""]})
                assert reply.status_code == status
    finally:
        page.close()


def test_the_owners_model_is_offered_first_and_hides_no_other(toy_matcher, tmp_path):
    toy_matcher.save(tmp_path / "atec")
    names = [
        model.name for model in shared_models([str(tmp_path / "atec")]) if model.task == "matcher"
    ]
    assert names == ["atec-2", "general", "atec"]


@pytest.mark.skipif(sys.platform != "linux", reason="Jobs are forked only on Linux.")
def test_a_job_that_comes_before_the_warm_up_still_starts_a_loaded_fork_server():
    script = (
        "import gc; from demo.guard import Caps; from demo.jobs import Jobs; "
        "print(Jobs(Caps()).run(gc.get_freeze_count).value)"
    )
    assert int(subprocess.check_output([sys.executable, "-c", script])) > 100_000
