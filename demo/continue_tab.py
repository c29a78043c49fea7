"""The Continue tab: stream text from a prompt."""

from __future__ import annotations

import time
from collections.abc import Iterator
from itertools import islice

import gradio as gr

from demo.errors import shown_to_visitor
from nlp import Generator
from nlp.generation.settings import Sampling

EXAMPLES = [["The Time Traveller"], ["At dawn the Martians"], ['"Who is there?" said']]
MAX_LENGTH, MAX_PROMPT = 5000, 20_000

# The model writes far faster than anyone reads, so the page types at a pace that can be watched.
_FRAME_SECONDS, _CHARACTERS_A_FRAME = 0.04, 12


def continue_tab(generators: dict[str, Generator]) -> None:
    default = next(iter(generators))

    def begin(
        prompt: str, length: float, temperature: float, seed: int | None, model: str
    ) -> Iterator[str]:
        if len(prompt) > MAX_PROMPT or length > MAX_LENGTH:
            raise gr.Error(
                f"The page reads {MAX_PROMPT:,} characters and adds {MAX_LENGTH:,} at most.",
                print_exception=False,
            )
        with shown_to_visitor():
            return generators[model].stream(prompt, int(length), temperature, seed)

    def write(
        prompt: str | None, length: float, temperature: float, seed: int | None, model: str
    ) -> Iterator[str]:
        text = prompt or ""
        characters = begin(text, length, temperature, seed, model)
        while piece := "".join(islice(characters, _CHARACTERS_A_FRAME)):
            yield (text := text + piece)
            time.sleep(_FRAME_SECONDS)

    def answer(
        prompt: str | None,
        length: float = Sampling.length,
        temperature: float = Sampling.temperature,
        seed: int | None = None,
        model: str = default,
    ) -> str:
        """Continue a text."""
        return (prompt or "") + "".join(begin(prompt or "", length, temperature, seed, model))

    with gr.Row():
        with gr.Column(scale=2):
            prompt = gr.Textbox("", label="Prompt", placeholder=EXAMPLES[0][0])
            with gr.Row():
                start = gr.Button("Write", variant="primary")
                stop = gr.Button("Stop")
            examples = gr.Examples(
                EXAMPLES, [prompt], cache_examples=False, api_visibility="private"
            )
            with gr.Accordion("Settings", open=False):
                length = gr.Slider(1, MAX_LENGTH, 3 * Sampling.length, step=1, label="Length")
                temperature = gr.Slider(0, 2, Sampling.temperature, step=0.05, label="Temperature")
                seed = gr.Number(None, label="Seed", precision=0, placeholder="Random")
                model = gr.Dropdown(list(generators), value=default, label="Model")
        with gr.Column(scale=3):
            text = gr.Textbox(
                label="Text", lines=12, interactive=False, buttons=["copy"], elem_id="written"
            )

    inputs = [prompt, length, temperature, seed, model]
    runs = [
        trigger(
            write,
            inputs,
            text,
            api_visibility="private",
            show_progress="hidden",
            concurrency_limit=16,
        )
        for trigger in (start.click, prompt.submit, examples.load_input_event.then)
    ]
    stop.click(None, cancels=runs, api_visibility="private")
    gr.Button(visible=False).click(answer, inputs, text, api_name="generate")
