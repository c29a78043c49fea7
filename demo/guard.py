"""Who a visitor is, the caps on what they may ask, and the checks made before Gradio's own."""

from __future__ import annotations

import json
import os
import re
import secrets
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rnnkit import InputError, limits

if TYPE_CHECKING:
    import gradio as gr

    from demo.store import Store

_COOKIE = "rnnkit_visitor"
_BODY_BYTES = 500_000  # of anything but an upload
_UNUSED = re.compile(
    r"/(proxy=|file[=/]\w+://|process_recording|component_server|deep_link|run-history|vibe|dev/)"
)


@dataclass(frozen=True)
class Caps:
    """They hold for the page and the API. The owner changes one as `RNNKIT_MAX_UPLOAD_MB=200`."""

    upload_mb: int = 30  # and four times that once unpacked
    rows: int = 200_000  # of a table; an FAQ may have a tenth of that
    sentence: int = 1000  # characters
    prompt: int = 20_000
    length: int = 5000
    train_seconds: int = 300
    job_seconds: int = 180  # for any other work on a file
    memory_mb: int = 4000  # of one job
    disk_mb: int = 2000  # of all visitors' files and models
    models: int = 5  # a visitor
    queue: int = 100
    keep_minutes: int = 60

    @classmethod
    def from_environment(cls) -> Caps:
        values = {}
        for name in (field.name for field in fields(cls)):
            if value := os.environ.get(variable := f"RNNKIT_MAX_{name.upper()}"):
                if not value.isdecimal() or not int(value):
                    raise InputError(
                        "{variable} must be a whole number above zero.", variable=variable
                    )
                values[name] = int(value)
        return cls(**values)

    @property
    def file_limits(self) -> limits.Limits:
        return limits.Limits(4_000_000 * self.upload_mb, 1_000_000, self.rows, 5000, 25 * self.rows)


def visitor_id(request: gr.Request) -> str:
    """A browser is known by its cookie, so that a reload keeps its models; else by its session."""
    if cookie := getattr(request, "cookies", {}).get(_COOKIE):
        return f"cookie {cookie:.64}"
    return f"session {request.session_hash or secrets.token_hex(16):.64}"


class Guard:
    """ASGI middleware that refuses what is too large or names an address, and sets the cookie.

    It also fills in the last arguments of a plain call that leaves them out.
    """

    def __init__(self, app: ASGIApp, store: Store, defaults: dict[str, list[Any]]) -> None:
        self.app, self.store, self.defaults = app, store, defaults

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request, unread = Request(scope, receive), list[Message]()
        if refusal := await self._refusal(request, unread):
            status, message = refusal
            return await JSONResponse({"error": message}, status)(scope, receive, send)

        # A Space shows the page in a frame on another site, which a Lax cookie does not reach.
        framed = "SPACE_ID" in os.environ
        same_site = "SameSite=None; Secure; Partitioned" if framed else "SameSite=Lax"

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start" and _COOKIE not in request.cookies:
                cookie = f"{_COOKIE}={secrets.token_hex(24)}; Path=/; HttpOnly; {same_site}"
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
        filled = _with_defaults(body, self.defaults.get(path.rstrip("/").rpartition("/")[2], []))
        unread.append({"type": "http.request", "body": filled})
        return (400, "Upload the file; an address is not fetched.") if _names_url(body) else None


def _with_defaults(body: bytes, defaults: list[Any]) -> bytes:
    """Gradio refuses a plain call that leaves out the last arguments of its endpoint."""
    try:
        call = json.loads(body) if defaults else {}
        call["data"] += defaults[len(call["data"]) :]
    except (ValueError, RecursionError, LookupError, TypeError):
        return body  # Gradio says what is wrong with it
    return json.dumps(call).encode()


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
