import gradio as gr
import pytest

from demo import app, i18n
from demo.i18n import catalogue, chinese, sentences
from demo.tabs.view import View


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
