import ast
import re
from pathlib import Path

import gradio as gr
import pytest

from demo import app, i18n
from demo.i18n import catalogue, chinese, sentences
from demo.tabs.view import View

ROOT = Path(app.__file__).parent.parent
# What only a command or the page's owner can be told.
NOT_ON_THE_PAGE = re.compile(
    r"pretrained|commands|__main__|cli|checkpoint|device|ranks|plot|weather|search|folder|write|"
    r"gates|run\.py|publish|tasks|speed|export|app\.py"
)
SPEAKERS = ("InputError", "log.info", "log.warning", "repairs.append")


def messages():
    for package in ("demo", "eval", "nlp", "rnnkit", "timeseries"):
        for path in (ROOT / package).rglob("*.py"):
            if NOT_ON_THE_PAGE.search(str(path.relative_to(ROOT))):
                continue
            for node in ast.walk(ast.parse(path.read_text("utf-8"))):
                if isinstance(node, ast.Call) and ast.unparse(node.func) in SPEAKERS:
                    parts = getattr(node.args[0], "values", node.args[:1])
                    text = "".join(p.value if isinstance(p, ast.Constant) else "7" for p in parts)
                    yield re.sub("%[sd]", "7", text)


def test_every_message_of_the_library_is_translated():
    said = {sentence for message in messages() for sentence in sentences(message)}
    left = {s for s in said if chinese(s) == s and re.search("[a-z]{2}", s)}
    assert len(said) > 150
    assert left <= {"Use 7.", "7 must be a whole number above zero."}


def test_every_label_of_the_page_is_translated(service, monkeypatch):
    asked = []
    monkeypatch.setattr(i18n, "chinese", lambda text: asked.append(text) or text)
    with gr.Blocks() as page:
        app._page(View(service, "zh"), page)
    monkeypatch.undo()
    assert len(asked) > 100
    assert [s for text in asked for s in sentences(text) if chinese(s) == s] == []


def test_each_translation_has_its_sentences_slots():
    for english, translation in catalogue().items():
        values = [f"<{i}>" for i in range(english.count("{"))]
        assert all(value in translation.format(*values) for value in values), english


@pytest.mark.parametrize(
    ("english", "expected"),
    [
        ("Text A is empty. Give a sentence to compare.", "文本 A为空。请输入要比较的句子。"),
        ("a. b.csv: 3 series, monthly; season: 12.", "a. b.csv：3 条序列，每月；周期：12。"),
        (
            "my model beats Last value: Top 1 2.5 against 3 (95% interval of the gain: 1 to 2).",
            "my model 优于最后一个值：首位命中 2.5 对 3（增益的 95% 区间：1 至 2）。",
        ),
        ("Not in the catalogue. Split it.", "Not in the catalogue. 请拆分后再试。"),
    ],
)
def test_a_finished_message_is_translated(english, expected):
    assert chinese(english).replace(" ", "") == expected.replace(" ", "")
