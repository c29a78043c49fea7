"""What must be checked before Gradio reads a request, and the cookie that names a visitor."""

from __future__ import annotations

import json
import os
import re
import secrets
from typing import Any

import gradio as gr
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from demo.store import Store

_COOKIE = "rnnkit_visitor"
_BODY_BYTES = 500_000  # of anything but an upload
_UNUSED = re.compile(
    r"/(proxy=|file[=/]\w+://|process_recording|component_server|deep_link|run-history|vibe|dev/)"
)


def visitor(request: gr.Request) -> str:
    """A browser is known by its cookie, so that a reload keeps its models; else by its session."""
    if cookie := getattr(request, "cookies", {}).get(_COOKIE):
        return f"cookie {cookie:.64}"
    return f"session {request.session_hash or secrets.token_hex(16):.64}"


class Guard:
    def __init__(self, app: ASGIApp, store: Store) -> None:
        self.app, self.store = app, store

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request, unread = Request(scope, receive), list[Message]()
        if refusal := await self._refusal(request, unread):
            status, message = refusal
            return await JSONResponse({"error": message}, status)(scope, receive, send)

        # A Space shows the page in a frame on another site, which a Lax cookie does not reach.
        framed = "SPACE_ID" in os.environ
        scope_of = "SameSite=None; Secure; Partitioned" if framed else "SameSite=Lax"

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start" and _COOKIE not in request.cookies:
                cookie = f"{_COOKIE}={secrets.token_hex(24)}; Path=/; HttpOnly; {scope_of}"
                MutableHeaders(scope=message).append("set-cookie", cookie)
            await send(message)

        is_page = "text/html" in request.headers.get("accept", "")
        return await self.app(scope, replay, send_with_cookie if is_page else send)

    async def _refusal(self, request: Request, unread: list[Message]) -> tuple[int, str] | None:
        if _UNUSED.search(path := request.scope["path"]):
            return 404, "Not found."
        if request.method in ("GET", "HEAD", "OPTIONS"):
            return None
        if "transfer-encoding" in request.headers:
            return 411, "Give the request's length."
        size = int(request.headers.get("content-length", 0))
        if path.endswith("/gradio_api/upload"):
            if size > self.store.caps.upload_mb * 1e6 + _BODY_BYTES:
                return 413, f"The limit is {(mb := self.store.caps.upload_mb)} MB. 上限为 {mb} MB。"
            full = await run_in_threadpool(self.store.is_full, size)
            return (507, "There is no room just now. 暂时没有空间。") if full else None
        if size > _BODY_BYTES:
            return 413, "The request is too large."
        body = await request.body()
        unread.append({"type": "http.request", "body": body})
        return (400, "Upload the file; an address is not fetched.") if _names_url(body) else None


def _names_url(body: bytes) -> bool:
    """Gradio would download a file that is given as an address."""
    paths: list[Any] = []
    try:
        json.loads(body, object_hook=lambda item: paths.append(item.get("path")))
    except ValueError:
        return False
    except RecursionError:
        return True
    return any(isinstance(path, str) and "://" in path for path in paths)
