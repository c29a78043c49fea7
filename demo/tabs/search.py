"""The Search tab: answer from an FAQ, and find duplicates."""

from __future__ import annotations

import gradio as gr

from demo.service import FaqOptions
from demo.tabs.view import Form, View, show_download
from nlp import DedupeOptions


def search_tab(view: View) -> None:
    _, service = view.render.format, view.service
    view.heading(
        _("Answer from an FAQ"),
        _("A table of questions and answers. A question that it does not cover gets no answer."),
    )
    with gr.Row():
        with gr.Column():
            query = gr.Textbox(label=_("Your question"), render=False)
            faq = view.file_input(
                _("Upload an FAQ"), "faq", {"faq": _("A shop's FAQ")}, {"faq": {query: "邮费多少"}}
            )
            query.render()
            ask = gr.Button(_("Ask"), variant="primary")
        with gr.Column():
            answer = view.card(_("Upload an FAQ, or pick the example."), "hits")
    view.heading(
        _("Find duplicates"),
        _(
            "The first row of each group is kept. "
            "Look through the rest, as a near miss can slip in."
        ),
    )
    with gr.Row():
        with gr.Column():
            rows = view.file_input(
                _("Upload a list or a table"), "rows", {"questions": _("Customers' questions")}
            )
            kept = view.download(_("Download the rows kept"))
            removed = view.download(_("Download the duplicates"))
        with gr.Column():
            groups = view.card(
                _("CSV, TSV, Excel, JSON Lines, Parquet, or one text a line."), "groups"
            )
    with view.settings():
        model = view.models("matcher")
        faq_controls = view.controls(FaqOptions)
        dedupe_controls = view.controls(DedupeOptions, **faq_controls)
        again = gr.Button(_("Look for duplicates again"), size="sm")

    def search(visitor: str, form: Form) -> Form:
        data, values = view.read(form, faq, faq_controls)
        hits, notes = service.search(visitor, form[model], data, form[query] or "", values)
        return {answer: view.cards.hits(hits, notes)}

    def dedupe(visitor: str, form: Form) -> Form:
        data, values = view.read(form, rows, dedupe_controls)
        result, kept_file, removed_file = service.dedupe(visitor, form[model], data, values)
        return {
            groups: view.cards.groups(result.value, result.notes),
            kept: show_download(kept_file),
            removed: show_download(removed_file),
        }

    inputs = [faq.chosen, query, model, *faq_controls.values()]
    triggers = [*view.after_choice(faq, faq_controls), ask.click, query.submit]
    view.on(triggers, search, inputs, answer, slow=True)
    inputs = [rows.chosen, model, *dedupe_controls.values()]
    triggers = [*view.after_choice(rows, dedupe_controls), again.click]
    view.on(triggers, dedupe, inputs, groups, [kept, removed], slow=True)
