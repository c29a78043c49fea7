"""Put the tabs together and serve them."""

from __future__ import annotations

from pathlib import Path

import gradio as gr

from demo.continue_tab import continue_tab
from demo.match_tab import match_tab
from demo.models import Models
from rnnkit import InputError


def build(models: Models) -> gr.Blocks:
    with gr.Blocks(title="rnnkit", analytics_enabled=False) as page:
        gr.HTML(
            "<h1>rnnkit</h1><p>Small recurrent models that match sentences and continue text.</p>",
            elem_id="masthead",
            padding=False,
        )
        with gr.Tab("Match"):
            match_tab(models.matchers)
        with gr.Tab("Continue"):
            continue_tab(models.generators)
    return page


def launch(models: Models, port: int | None = None, public: bool = False) -> gr.Blocks:
    """Start serving in a thread. The fonts are the system's, so the page fetches nothing."""
    theme = gr.themes.Default(
        primary_hue="teal",
        neutral_hue="slate",
        font=[gr.themes.Font(name) for name in ("system-ui", "sans-serif")],
        font_mono=[gr.themes.Font(name) for name in ("ui-monospace", "monospace")],
    )
    page = build(models)
    try:
        page.launch(
            server_name="0.0.0.0" if public else "127.0.0.1",
            server_port=port,
            share=False,
            prevent_thread_lock=True,
            theme=theme,
            css_paths=Path(__file__).with_name("style.css"),
            footer_links=["api"],
            max_file_size=1,  # no tab takes a file
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
        )
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port or 7860}. Choose another with --port."
        ) from error
    return page
