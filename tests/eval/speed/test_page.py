import sys

import pytest

from eval.speed.page import Client, serving

ECHO = """
import pathlib, gradio as gr
def echo(file, times, ending):
    return pathlib.Path(file).read_text() * times + ending
with gr.Blocks() as page:
    inputs = [gr.File(), gr.Number(2, precision=0), gr.Textbox("!")]
    gr.Button().click(echo, inputs, gr.Textbox(), api_name="echo")
page.launch(server_name="127.0.0.1")
"""


def test_the_client_uploads_files_and_takes_defaults_from_the_page(write):
    file = write("ab", "text.txt")
    with serving("-c", ECHO) as server, Client(server) as client:
        for call in (client.direct, client.queued):
            assert call("echo", file=file) == ["abab!"]
            assert call("echo", ending="?", file=file) == ["abab?"]
            with pytest.raises(RuntimeError, match="echo"):
                call("echo")
        with pytest.raises(TypeError, match="does not take colour"):
            client.direct("echo", colour="red")


def test_without_psutil_the_task_is_skipped(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "psutil", None)
    _, report = run("--task", "page-load")
    assert "It needs psutil: pip install" in report["skipped"]["page-load"]
