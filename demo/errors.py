"""Show bad input to the visitor as one message."""

from __future__ import annotations

import html
from collections.abc import Iterator
from contextlib import contextmanager

import gradio as gr

from rnnkit import InputError


@contextmanager
def shown_to_visitor() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        # Gradio renders a message as HTML, and this one may quote the visitor's text.
        raise gr.Error(html.escape(str(error), quote=False), print_exception=False) from None
