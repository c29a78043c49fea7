"""The Search tab: answer from an FAQ, and find duplicates."""

from __future__ import annotations

import gradio as gr

from demo.tabs.view import Form, View, offer


def search_tab(view: View) -> None:
    say, service = view.say, view.service
    view.heading(
        "Answer from an FAQ",
        "A table of questions and answers. A question that it does not cover gets no answer.",
    )
    with gr.Row():
        with gr.Column():
            query = gr.Textbox(label=say("Your question"), render=False)
            presets: dict[str, Form] = {"faq": {query: "邮费多少"}}
            faq = view.picker("Upload an FAQ", {"faq": "A shop's FAQ"}, "faq", presets)
            query.render()
            ask = gr.Button(say("Ask"), variant="primary")
        with gr.Column():
            hits = view.card("Upload an FAQ, or pick the example.", "hits")
    view.heading(
        "Find duplicates",
        "The first row of each group is kept. Look through the rest, as a near miss can slip in.",
    )
    with gr.Row():
        with gr.Column():
            rows = view.picker(
                "Upload a list or a table", {"questions": "Customers' questions"}, "rows"
            )
            kept, removed = map(
                view.download, ("Download the rows kept", "Download the duplicates")
            )
        with gr.Column():
            groups = view.card(
                "CSV, TSV, Excel, JSON Lines, Parquet, or one text a line.", "groups"
            )
    with view.settings():
        with gr.Row():
            model = view.models("matcher")
            threshold = gr.Number(
                None,
                label=say("Duplicates from this probability"),
                placeholder=say("The model's own"),
                step=0.05,
            )
        boxes = view.reading("text", "label", "answer")
        again = gr.Button(say("Look for duplicates again"), size="sm")

    def search(who: str, form: Form) -> Form:
        found, notes = service.search(
            who, form[model], view.given(form, faq, boxes), form[query] or ""
        )
        return {hits: view.cards.hits(found, notes)}

    def dedupe(who: str, form: Form) -> Form:
        given = view.given(form, rows, boxes)
        done, *files = service.dedupe(who, form[model], given, form[threshold])
        shown = view.cards.groups(done.value, done.notes)
        return {groups: shown, kept: offer(files[0]), removed: offer(files[1])}

    shared = [model, *boxes.values()]
    view.on(
        [*faq.events, ask.click, query.submit],
        search,
        [faq.chosen, query, *shared],
        hits,
        slow=True,
    )
    inputs = [rows.chosen, threshold, *shared]
    view.on([*rows.events, again.click], dedupe, inputs, groups, [kept, removed], slow=True)
