"""The Match tab: do two sentences mean the same? One pair, or a file of them."""

from __future__ import annotations

import gradio as gr

from demo.tabs.view import Form, View, offer

EXAMPLES = {
    "A paraphrase": ["怎么修改收货地址", "我想换一个收货地址"],
    "A negation": ["这件外套可以机洗", "这件外套不可以机洗"],
    "A translation": ["最近的地铁站在哪里", "Where is the nearest subway station?"],
    "Another amount": ["Send 50 dollars to my sister", "Send 500 dollars to my sister"],
}
_EXPLAINED = 300  # characters; a longer text is not scored again for each word


def match_tab(view: View) -> None:
    say, service = view.say, view.service
    view.heading("Do two sentences mean the same?", "In Chinese, in English, or one of each.")
    with gr.Row():
        with gr.Column():
            a, b = gr.Textbox(label=say("Sentence A")), gr.Textbox(label=say("Sentence B"))
            compare = gr.Button(say("Compare"), variant="primary")
            examples = view.examples({say(k): {a: x, b: y} for k, (x, y) in EXAMPLES.items()})
        with gr.Column():
            verdict = view.card("Type two sentences, or pick an example.", "verdict")
    view.heading(
        "Score a whole file",
        "A table with two columns of text comes back with a verdict for each row.",
    )
    with gr.Row():
        with gr.Column():
            pairs = view.picker("Upload pairs", {"pairs": "Questions about loans"}, "pairs")
            download = view.download("Download the scored file")
        with gr.Column():
            table = view.card("CSV, TSV, Excel, JSON Lines or Parquet.", "scored")
    with view.settings():
        model, boxes = view.models("matcher"), view.reading("a", "b")
        again = gr.Button(say("Read the file again"), size="sm")

    def judge(who: str, form: Form) -> Form:
        texts = form[a] or "", form[b] or ""
        matcher = service.matcher(who, form[model], *texts)
        words = matcher.explain(*texts) if max(map(len, texts)) <= _EXPLAINED else None
        match = words.match if words else matcher.match(*texts)
        return {verdict: view.cards.verdict(match, matcher.threshold, words)}

    def score(who: str, form: Form) -> Form:
        done, out = service.score(who, form[model], view.given(form, pairs, boxes))
        return {table: view.cards.scored(done.value, done.notes), download: offer(out)}

    view.on([compare.click, a.submit, b.submit, *examples], judge, [a, b, model], verdict)
    inputs = [pairs.chosen, model, *boxes.values()]
    view.on([*pairs.events, again.click], score, inputs, table, [download], slow=True)
