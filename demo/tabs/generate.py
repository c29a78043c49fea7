"""The Continue tab: prose and poems, with a look inside the model."""

from __future__ import annotations

import time
from collections.abc import Iterator

import gradio as gr

from demo.tabs.view import Form, View, values_of
from nlp import DEFAULT_POET, GenerateOptions, PoemOptions
from rnnkit import InputError

_PROMPTS = {"wells": "At dawn the Martians", "shakespeare": "ROMEO:\n", "tang": "月落"}

# The model writes far faster than anyone reads, so the page types at a pace that can be watched.
_FRAME_SECONDS, _MAX_FRAMES = 0.05, 80


def generate_tab(view: View) -> None:
    _, service, max_length = view.render.format, view.service, view.service.caps.length
    options = GenerateOptions.options() | PoemOptions.options()
    installed = [model.name for model in service.store.models("", "generator")]
    view.heading(
        _("Continue a text"), _("The darker a character's colour, the more it surprised the model.")
    )
    with gr.Row():
        with gr.Column(scale=2), gr.Tabs(elem_classes="modes"):
            with gr.Tab(_("Prose")):
                prompt = gr.Textbox("", label=_("Prompt"), lines=2)
                model = view.models("generator")
                with gr.Row():
                    write = gr.Button(_("Write"), variant="primary", min_width=80)
                    stop = gr.Button(_("Stop"), min_width=80)
                    predict = gr.Button(_("Next?"), min_width=80)
                prompts = view.examples(
                    {
                        t.strip(): {prompt: t, model: m}
                        for m, t in _PROMPTS.items()
                        if m in installed
                    }
                )
            with gr.Tab(_("Poem")):
                first = gr.Textbox("", label=_("First line"))
                acrostic = view.control(options["acrostic"])
                with gr.Row():
                    width, lines = view.control(options["width"]), view.control(options["lines"])
                poet = view.models("generator", first=DEFAULT_POET)
                compose = gr.Button(_("Compose"), variant="primary")
                poems = view.examples(
                    {
                        "床前明月光": {first: "床前明月光", acrostic: "", width: 5},
                        "新年快乐": {first: "", acrostic: "新年快乐"},
                    }
                )
        with gr.Column(scale=3):
            card = view.card(_("Type a few words, or pick an example."), "written")
    with view.settings():
        with gr.Row():
            length = view.control(options["length"], max_length, value=min(600, max_length))
            temperature = view.control(options["temperature"], slider_to=2)
            top_p = view.control(options["top_p"], slider_to=1)
        prose_controls = view.controls(
            GenerateOptions, length=length, temperature=temperature, top_p=top_p
        )
        poem_controls = view.controls(
            PoemOptions, acrostic=acrostic, width=width, lines=lines, **prose_controls
        )
        corpus = view.optional_file(_("Training text, to mark what is copied from it"), "corpus")

    def type_out(
        visitor: str, form: Form, name: str, start: str, text: str, verse: bool
    ) -> Iterator[Form]:
        generator, new = service.generator(visitor, name), text[len(start) :]
        bits = generator.surprise(text)[len(start) :].tolist()
        step = max(1 if verse else 10, len(new) // _MAX_FRAMES)
        for end in range(step, len(new), step):
            yield {card: view.cards.written(start, new[:end], bits, verse)}
            time.sleep(_FRAME_SECONDS)
        odds = {} if verse else generator.likeliest(text, 6)
        yield {card: view.cards.written(start, new, bits, verse, odds)}
        try:
            if copies := service.copied(visitor, name, new, form[corpus]):
                yield {card: view.cards.written(start, new, bits, verse, odds, copies)}
        except InputError as error:
            remark = service.store.without_paths(error.message)
            yield {card: view.cards.written(start, new, bits, verse, odds, remark=remark)}

    def prose(visitor: str, form: Form) -> Iterator[Form]:
        start, values = form[prompt] or "", values_of(form, prose_controls)
        values["stop"] = (values["stop"] or "").replace(r"\n", "\n")
        text = service.generate(visitor, form[model], start, values)
        yield from type_out(visitor, form, form[model], start, text, verse=False)

    def poem(visitor: str, form: Form) -> Iterator[Form]:
        text = service.poem(visitor, form[poet], form[first] or "", values_of(form, poem_controls))
        yield from type_out(visitor, form, form[poet], "", text, verse=True)

    def next_character(visitor: str, form: Form) -> Form:
        generator = service.generator(visitor, form[model], text := form[prompt] or "")
        start, shown = text[:-max_length], text[-max_length:]
        bits = generator.surprise(text)[len(start) :].tolist()
        return {card: view.cards.written(start, shown, bits, False, generator.likeliest(text, 8))}

    inputs = [prompt, model, corpus, *prose_controls.values()]
    runs = view.on([write.click, prompt.submit, *prompts], prose, inputs, card)
    inputs = [first, poet, corpus, *poem_controls.values()]
    runs += view.on([compose.click, first.submit, acrostic.submit, *poems], poem, inputs, card)
    view.on([predict.click], next_character, [prompt, model], card)
    stop.click(None, cancels=runs, api_visibility="private")
