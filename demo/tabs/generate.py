"""The Continue tab: prose and poems, with a look inside the model."""

from __future__ import annotations

import time
from collections.abc import Iterator

import gradio as gr

from demo.tabs.view import Form, View
from nlp import DEFAULT_POET, GenerateOptions, Generator
from rnnkit import InputError

EXAMPLES = {"wells": "At dawn the Martians", "shakespeare": "ROMEO:\n", "tang": "月落"}

# The model writes far faster than anyone reads, so the page types at a pace that can be watched.
_FRAME_SECONDS, _MOST_FRAMES = 0.05, 80


def generate_tab(view: View) -> None:
    say, service = view.say, view.service
    known = [model.name for model in service.store.models("", "generator")]
    view.heading(
        "Continue a text",
        "The darker a character's colour, the more it surprised the model.",
    )
    with gr.Row():
        with gr.Column(scale=2), gr.Tabs(elem_classes="modes"):
            with gr.Tab(say("Prose")):
                prompt, model = (
                    gr.Textbox("", label=say("Prompt"), lines=2),
                    view.models("generator"),
                )
                with gr.Row():
                    write = gr.Button(say("Write"), variant="primary", min_width=80)
                    stop, peek = (gr.Button(say(text), min_width=80) for text in ("Stop", "Next?"))
                starts = view.examples(
                    {
                        t.strip(): {prompt: t, model: name}
                        for name, t in EXAMPLES.items()
                        if name in known
                    }
                )
            with gr.Tab(say("Poem")):
                first, heads = (
                    gr.Textbox("", label=say("First line")),
                    gr.Textbox("", label=say("Acrostic")),
                )
                with gr.Row():
                    width = gr.Radio(
                        [(say("Any"), 0), (say("Five"), 5), (say("Seven"), 7)],
                        value=0,
                        label=say("Characters a line"),
                    )
                    lines = gr.Radio(
                        [(say("Any"), 0), (say("Four lines"), 4), (say("Eight lines"), 8)],
                        value=0,
                        label=say("Lines"),
                    )
                poet = view.models("generator", first=DEFAULT_POET)
                compose = gr.Button(say("Compose"), variant="primary")
                poems = view.examples(
                    {
                        "床前明月光": {first: "床前明月光", heads: "", width: 5},
                        "新年快乐": {first: "", heads: "新年快乐"},
                    }
                )
        with gr.Column(scale=3):
            page = view.card("Type a few words, or pick an example.", "written")
    with view.settings():
        with gr.Row():
            length = gr.Slider(
                1, service.caps.length, min(600, service.caps.length), step=1, label=say("Length")
            )
            temperature = gr.Slider(
                0, 2, GenerateOptions.temperature, step=0.05, label=say("Temperature")
            )
            top_p = gr.Slider(0.05, 1, GenerateOptions.top_p, step=0.05, label="Top-p")
        with gr.Row():
            top_k = gr.Number(GenerateOptions.top_k, label="Top-k", precision=0)
            seed = gr.Number(None, label=say("Seed"), precision=0, placeholder=say("Random"))
            ending = gr.Textbox("", label=say("Stop before"), max_lines=1)
            steer = gr.Checkbox(GenerateOptions.loop_control, label=say("Steer away from repeats"))
        corpus = view.picker(
            "Upload a training text, to mark what is copied from it", {}, "corpus", optional=True
        )

    def show(
        who: str, form: Form, name: str, generator: Generator, start: str, text: str, verse: bool
    ) -> Iterator[Form]:
        new = text[len(start) :]
        bits = generator.surprise(text)[len(start) :].tolist()
        step = max(1 if verse else 10, len(new) // _MOST_FRAMES)
        for end in range(step, len(new), step):
            yield {page: view.cards.written(start, new[:end], bits, verse)}
            time.sleep(_FRAME_SECONDS)
        odds = {} if verse else generator.likeliest(text, 6)
        yield {page: view.cards.written(start, new, bits, verse, odds)}
        try:
            if copies := service.copied(who, name, new, form[corpus.chosen]):
                yield {page: view.cards.written(start, new, bits, verse, odds, copies)}
        except InputError as error:
            remark = service.store.without_paths(str(error))
            yield {page: view.cards.written(start, new, bits, verse, odds, remark=remark)}

    def prose(who: str, form: Form) -> Iterator[Form]:
        start, until = form[prompt] or "", (form[ending] or "").replace(r"\n", "\n")[:100]
        generator = service.generator(who, form[model], start, form[length])
        text = generator.generate(
            start, form[length], form[temperature], form[seed], top_k=form[top_k] or 0,
            top_p=form[top_p], stop=until or (), loop_control=form[steer],
        )  # fmt: skip
        yield from show(who, form, form[model], generator, start, text, False)

    def poem(who: str, form: Form) -> Iterator[Form]:
        opening, acrostic = form[first] or "", form[heads] or ""
        generator = service.generator(who, form[poet], opening + acrostic)
        text = generator.poem(
            opening, acrostic=acrostic, width=form[width] or None, lines=form[lines] or None,
            temperature=form[temperature], seed=form[seed],
        )  # fmt: skip
        yield from show(who, form, form[poet], generator, "", text, True)

    def look(who: str, form: Form) -> Form:
        generator = service.generator(who, form[model], text := form[prompt] or "")
        start, bits = text[: -service.caps.length], generator.surprise(text).tolist()
        odds = generator.likeliest(text, 8)
        return {
            page: view.cards.written(start, text[len(start) :], bits[len(start) :], False, odds)
        }

    shared = [temperature, seed, corpus.chosen]
    inputs = [prompt, model, length, top_k, top_p, ending, steer, *shared]
    runs = view.on([write.click, prompt.submit, *starts], prose, inputs, page)
    inputs = [first, heads, width, lines, poet, *shared]
    runs += view.on([compose.click, first.submit, heads.submit, *poems], poem, inputs, page)
    view.on([peek.click], look, [prompt, model], page)
    stop.click(None, cancels=runs, api_visibility="private")
