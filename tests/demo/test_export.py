import os
import re
import subprocess
import sys
from pathlib import Path

import gradio
from gradio_client import Client


def test_the_exported_folder_serves_by_itself_and_cleans_up(command, toy_matcher, tmp_path):
    toy_matcher.save(tmp_path / "mine")
    space, scratch = tmp_path / "space", tmp_path / "scratch"
    done = command("demo", "export", space, "--model", tmp_path / "mine", "--only")
    assert "hf upload" in done.stdout
    assert f"sdk_version: {gradio.__version__}\n" in (space / "README.md").read_text("utf-8")
    assert re.fullmatch(r"([\w-]+==[\w.]+\n)+", (space / "requirements.txt").read_text())
    assert "not empty" in command("demo", "export", space).stderr

    scratch.mkdir()
    environment = {
        k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "GRADIO_TEMP_DIR")
    }
    # The engine is compiled again in a new folder, which would take most of this test's time.
    for compiled in Path(sys.modules["demo"].__file__).parent.parent.glob("[nrt]*/**/*.nb[ic]"):
        copy = space / compiled.relative_to(Path(sys.modules["demo"].__file__).parent.parent)
        copy.parent.mkdir(exist_ok=True, parents=True)
        copy.write_bytes(compiled.read_bytes())
    with subprocess.Popen(
        [sys.executable, "-u", "app.py"], cwd=space, stdout=subprocess.PIPE, text=True,
        env=environment | {"TMPDIR": str(scratch)},
    ) as server:  # fmt: skip
        try:
            url = next(found[0] for line in server.stdout if (found := re.search(r"http\S+", line)))
            client = Client(url, verbose=False, analytics_enabled=False, download_files=tmp_path)
            assert client.predict(api_name="/models") == {
                "matcher": ["mine", "general"],
                "generator": ["wells"],
                "forecaster": ["general"],
            }
            answer = client.predict("我想购买", "下单吧", api_name="/match")
            assert answer["probability"] == toy_matcher.match("我想购买", "下单吧").probability
            assert len(client.predict("The", 20, api_name="/generate")) == 23
            assert len(client.predict(api_name="/forecast")[0]["forecast"]) == 12
        finally:
            server.terminate()
    assert not list(scratch.glob("rnnkit-*"))
