"""The Match tab: do two sentences mean the same?"""

from __future__ import annotations

import html
from dataclasses import asdict
from typing import Any

import gradio as gr

from demo.errors import shown_to_visitor
from nlp import Match, Matcher

EXAMPLES = [
    ["怎么修改收货地址", "我想换一个收货地址"],
    ["这件外套可以机洗", "这件外套不可以机洗"],
    ["最近的地铁站在哪里", "Where is the nearest subway station?"],
]


def match_tab(matchers: dict[str, Matcher]) -> None:
    default = next(iter(matchers))

    def judge(a: str, b: str, model: str = default) -> tuple[str, dict[str, Any]]:
        with shown_to_visitor():
            result = matchers[model].match(a, b)
        threshold = matchers[model].threshold
        return _verdict(result, threshold), asdict(result) | {"threshold": threshold}

    def answer(a: str, b: str, model: str = default) -> dict[str, Any]:
        """Say whether two texts mean the same."""
        return judge(a, b, model)[1]

    def show(a: str, b: str, model: str = default) -> str:
        return judge(a, b, model)[0]

    with gr.Row(equal_height=True):
        with gr.Column():
            a = gr.Textbox(label="Sentence A", placeholder=EXAMPLES[0][0])
            b = gr.Textbox(label="Sentence B", placeholder=EXAMPLES[0][1])
            button = gr.Button("Compare", variant="primary")
        with gr.Column():
            verdict = gr.HTML(
                '<div class="card quiet">Type two sentences, or pick an example.</div>',
                padding=False,
                elem_id="verdict",
            )
    gr.Examples(
        EXAMPLES,
        [a, b],
        verdict,
        show,
        run_on_click=True,
        cache_examples=False,
        api_visibility="private",
    )
    with gr.Accordion("Settings", open=False):
        model = gr.Dropdown(list(matchers), value=default, label="Model")

    gr.on(
        [button.click, a.submit, b.submit],
        show,
        [a, b, model],
        verdict,
        api_visibility="private",
        show_progress="hidden",
    )
    gr.Button(visible=False).click(answer, [a, b, model], gr.JSON(visible=False), api_name="match")


def _verdict(result: Match, threshold: float) -> str:
    kind, words = ("yes", "Same meaning") if result.is_match else ("no", "Different meaning")
    unknown = html.escape(" ".join(result.unknown[:40]))
    return f"""
    <div class="card {kind}">
      <div class="answer">{words}</div>
      <div class="gauge" aria-hidden="true">
        <div class="level" style="width: {result.probability:.1%}"></div>
        <div class="mark" style="left: {threshold:.1%}"></div>
      </div>
      <div>Probability <b>{result.probability:.0%}</b>; a match starts at {threshold:.0%}.
        Cosine {result.cosine:.2f}.</div>
      {f'<div class="quiet">New to this model: {unknown}</div>' if unknown else ""}
    </div>"""
