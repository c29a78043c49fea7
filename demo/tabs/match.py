"""The Match tab: do two sentences mean the same? One pair, or a file of them."""

from __future__ import annotations

import gradio as gr

from demo.tabs.view import Form, View, show_download
from nlp import ScoreOptions
from rnnkit import Message

_EXAMPLES = {
    Message("A paraphrase"): ["怎么修改收货地址", "我想换一个收货地址"],
    Message("A negation"): ["这件外套可以机洗", "这件外套不可以机洗"],
    Message("A translation"): ["最近的地铁站在哪里", "Where is the nearest subway station?"],
    Message("Another amount"): ["Send 50 dollars to my sister", "Send 500 dollars to my sister"],
}
_EXPLAINED = 300  # characters; a longer text is not scored again for each word


def match_tab(view: View) -> None:
    _, service = view.render.format, view.service
    view.heading(_("Do two sentences mean the same?"), _("In Chinese, in English, or one of each."))
    with gr.Row():
        with gr.Column():
            a, b = gr.Textbox(label=_("Sentence A")), gr.Textbox(label=_("Sentence B"))
            compare = gr.Button(_("Compare"), variant="primary")
            examples = view.examples(
                {view.render(title): {a: x, b: y} for title, (x, y) in _EXAMPLES.items()}
            )
        with gr.Column():
            verdict = view.card(_("Type two sentences, or pick an example."), "verdict")
    view.heading(
        _("Score a whole file"),
        _("A table with two columns of text comes back with a verdict for each row."),
    )
    with gr.Row():
        with gr.Column():
            file = view.file_input(
                _("Upload pairs"), "pairs", {"pairs": _("Questions about loans")}
            )
            download = view.download(_("Download the scored file"))
        with gr.Column():
            table = view.card(_("CSV, TSV, Excel, JSON Lines or Parquet."), "scored")
    with view.settings():
        model = view.models("matcher")
        controls = view.controls(ScoreOptions)
        again = gr.Button(_("Read the file again"), size="sm")

    def match(visitor: str, form: Form) -> Form:
        texts = form[a] or "", form[b] or ""
        matcher = service.matcher(visitor, form[model], *texts)
        words = matcher.explain(*texts) if max(map(len, texts)) <= _EXPLAINED else None
        result = words.match if words else matcher.match(*texts)
        return {verdict: view.cards.verdict(result, matcher.threshold, words)}

    def score(visitor: str, form: Form) -> Form:
        result, out = service.score(visitor, form[model], *view.read(form, file, controls))
        return {table: view.cards.scored(result.value, result.notes), download: show_download(out)}

    view.on([compare.click, a.submit, b.submit, *examples], match, [a, b, model], verdict)
    inputs = [file.chosen, model, *controls.values()]
    triggers = [*view.after_choice(file, controls), again.click]
    view.on(triggers, score, inputs, table, [download], slow=True)
