"""Put the tabs together, once for each language, and serve them."""

from __future__ import annotations

import os
import secrets
import threading
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.blocks import BlocksConfig
from starlette.middleware import Middleware

from demo.api import add_endpoints
from demo.guard import Guard
from demo.i18n import LANGUAGES
from demo.service import Service
from demo.tabs.evaluate import evaluate_tab
from demo.tabs.forecast import forecast_tab
from demo.tabs.generate import generate_tab
from demo.tabs.match import match_tab
from demo.tabs.search import search_tab
from demo.tabs.train import train_tab
from demo.tabs.view import View
from rnnkit import InputError, Message

TABS = {
    Message("Match"): match_tab,
    Message("Search"): search_tab,
    Message("Continue"): generate_tab,
    Message("Forecast"): forecast_tab,
    Message("Train"): train_tab,
    Message("Evaluate"): evaluate_tab,
}
# A Chinese browser starts on the Chinese page, unless it has just asked for the English one.
_HEAD = """<script>
if (/^zh/.test(navigator.language) && /(?<!zh)\\/$/.test(location.pathname)
    && !location.search.includes("lang=en")) location.replace("zh" + location.search);
</script>"""


class _CheapSessions(BlocksConfig):
    """The one use of Gradio's internals. Gradio copies this for each session and plain call.

    A session would then describe every component, for deep links that this page does not have,
    which takes far longer than a match.
    """

    def __copy__(self) -> BlocksConfig:
        copy: Any = super().__copy__()
        copy.config_for_block = lambda *_, **__: {}
        return copy


def _page(view: View, page: gr.Blocks) -> None:
    other, link = ("en", "./?lang=en") if view.language == "zh" else ("zh", "./zh")
    gr.HTML(view.cards.masthead(link, LANGUAGES[other]), padding=False)
    for title, tab in TABS.items():
        with gr.Tab(view.render(title)):
            tab(view)
    view.refresh_model_lists(page.load)


def build(service: Service) -> tuple[gr.Blocks, Middleware]:
    """The page, and the guard that must stand before it."""
    page = gr.Blocks(title="rnnkit", analytics_enabled=False, fill_width=True)
    page.default_config = _CheapSessions(page)
    with page:
        _page(View(service, "en"), page)
        defaults = add_endpoints(service)
    with page.route(LANGUAGES["zh"], "/zh", show_in_navbar=False):
        _page(View(service, "zh"), page)
    page.queue(max_size=service.caps.queue, default_concurrency_limit=8)
    return page, Middleware(Guard, store=service.store, defaults=defaults)


def launch(service: Service, port: int | None = None, public: bool = False) -> gr.Blocks:
    """Start serving in a thread. The fonts are the system's, so the page fetches nothing."""
    theme = gr.themes.Default(
        primary_hue="teal",
        neutral_hue="slate",
        radius_size="lg",
        font=[gr.themes.Font(name) for name in ("system-ui", "sans-serif")],
        font_mono=[gr.themes.Font(name) for name in ("ui-monospace", "monospace")],
    ).set(
        button_primary_background_fill="*primary_600",
        button_primary_background_fill_hover="*primary_700",
        body_text_color_subdued="*neutral_500",
        body_text_color_subdued_dark="*neutral_400",
    )
    password = os.environ.get("RNNKIT_PASSWORD", "").encode()
    service.warm_up()
    page, guard = build(service)
    try:
        page.launch(
            server_name="0.0.0.0" if public else "127.0.0.1",
            server_port=port,
            share=False,
            prevent_thread_lock=True,
            auth=(lambda _, typed: secrets.compare_digest(typed.encode(), password))
            if password
            else None,
            auth_message="Any name, and the password. 用户名任填，再输入密码。",
            theme=theme,
            head=_HEAD,
            css_paths=Path(__file__).with_name("style.css"),
            footer_links=["api"],
            max_file_size=service.caps.upload_mb * 10**6,
            max_threads=64,
            state_session_capacity=500,
            app_kwargs={"middleware": [guard]},
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
            mcp_server=False,
        )
    except OSError as error:
        raise InputError(
            "Cannot listen on port {port}. Choose another with {--port}.", port=port or 7860
        ) from error
    service.jobs.warm_up()
    threading.Thread(target=service.store.keep_sweeping, daemon=True).start()
    return page
