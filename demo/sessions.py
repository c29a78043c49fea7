"""Keep Gradio's sessions cheap. It starts one for each plain HTTP call of the API.

This leans on Gradio's inner classes, so `tests/demo/test_api.py` checks both effects.
"""

from __future__ import annotations

from typing import Any

import gradio as gr
from gradio.blocks import BlocksConfig
from gradio.state_holder import StateHolder

_NOTHING: dict[str, Any] = {}


class _Config(BlocksConfig):
    def __copy__(self) -> BlocksConfig:
        """A session would describe every component, for deep links that this page does not have.

        That takes a hundred times as long as a match.
        """
        copy: Any = super().__copy__()
        copy.config_for_block = lambda *_, **__: _NOTHING
        return copy


class Page(gr.Blocks):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.default_config = _Config(self)


class Sessions(StateHolder):
    """When it is full, a session that holds nothing goes first, and an open tab's last."""

    def update(self, session_id: str) -> None:
        with self.lock:
            self.session_data.move_to_end(session_id)
            if len(self.session_data) > self.capacity:
                idle = (name for name, own in self.session_data.items() if not own.state_data)
                oldest = next(iter(self.session_data))
                dropped = next((name for name in idle if name != session_id), oldest)
                del self.session_data[dropped]
                self.time_last_used.pop(dropped, None)
