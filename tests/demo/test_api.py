import gzip
import json
import os
import time
import zipfile
from dataclasses import replace

import httpx
import pandas as pd
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

from demo.app import launch
from demo.caps import Caps
from demo.jobs import Done, Jobs
from demo.reading import EXAMPLES
from demo.store import offered
from eval import SAMPLES
from rnnkit import InputError
from timeseries import airline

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
    for name, arguments, message in [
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


def test_a_request_cannot_name_a_path_or_an_address(served, write):
    secret, api = write("a,b\nsecret,secret\n"), f"{served.local_url}gradio_api"
    for path, status in ((str(secret), 500), (f"{served.local_url}x.csv", 400)):
        file = {"path": path, "meta": {"_type": "gradio.FileData"}}
        reply = httpx.post(f"{api}/run/score", json={"data": [file, "", None]})
        assert (reply.status_code, "secret" in reply.text) == (status, False)
    assert httpx.get(f"{api}/file={secret}").status_code == 403
    assert httpx.post(f"{api}/run/match", json={"data": ["a" * 10**6, "b"]}).status_code == 413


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


def test_a_job_is_held_to_its_time_and_memory(served):
    jobs = Jobs(Caps(job_seconds=1))
    with pytest.raises(InputError, match="took over 1 s"):
        jobs.call(time.sleep, 30)
    if os.uname().sysname == "Linux":
        with pytest.raises(InputError, match="more memory"):
            jobs.call(bytearray, 5 * 10**9)
    assert jobs.call(abs, -1) == Done(1, [])


def test_plain_calls_are_cheap_and_push_out_no_open_tab(served, monkeypatch):
    sessions = served.app.state_holder
    monkeypatch.setattr(sessions, "capacity", len(sessions.session_data) + 3)
    sessions["a tab"].state_data[0] = True
    for number in range(9):
        assert not any(sessions[f"call {number}"].config_values.values())
    assert "a tab" in sessions
    assert len(sessions.session_data) == sessions.capacity


def test_one_training_run_goes_at_a_time(service, served):
    first = service.train("one", "generator", EXAMPLES["villages"], 60, None, 1, "")
    next(first)
    with pytest.raises(InputError, match="Another model"):
        next(service.train("two", "generator", EXAMPLES["villages"], 60, None, 1, ""))
    first.close()
    assert not service.jobs._training.locked()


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
    names = [model.name for model in offered([str(tmp_path / "atec")]) if model.task == "matcher"]
    assert names == ["atec-2", "general", "atec"]
