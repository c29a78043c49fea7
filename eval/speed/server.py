"""Start a page on loopback, and call it over plain keep-alive HTTP."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Server:
    port: int
    process: int
    start_seconds: float


@contextmanager
def serving(*arguments: str, **environment: str) -> Iterator[Server]:
    """Run Python with these arguments until it prints its address."""
    started, quiet = time.perf_counter(), {"GRADIO_ANALYTICS_ENABLED": "False"}
    with subprocess.Popen(
        [sys.executable, "-u", *arguments],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | quiet | environment,
    ) as process:
        try:
            found = (re.search(r"127\.0\.0\.1:(\d+)", line) for line in process.stdout or ())
            if not (address := next(filter(None, found), None)):
                raise RuntimeError("the page did not start")
            yield Server(int(address[1]), process.pid, time.perf_counter() - started)
        finally:
            process.terminate()


class Caller:
    """One client, on one connection."""

    def __init__(self, server: Server) -> None:
        self.port, self.connection = server.port, HTTPConnection("127.0.0.1", server.port)
        self.used = time.perf_counter()

    def _ask(self, path: str, body: bytes | None, kind: str = "application/json") -> bytes:
        if time.perf_counter() - self.used > 3:  # the server drops a connection that is idle
            self.connection.close()
        headers = {"Content-Type": kind}
        self.connection.request("POST" if body else "GET", f"/gradio_api/{path}", body, headers)
        reply = self.connection.getresponse()
        text, self.used = reply.read(), time.perf_counter()
        if reply.status != 200:
            raise RuntimeError(f"{path}: {reply.status} {text[:200]!r}")
        return text

    def direct(self, name: str, *data: Any) -> list[Any]:
        return json.loads(self._ask(f"run/{name}", json.dumps({"data": data}).encode()))["data"]

    def queued(self, name: str, *data: Any) -> list[Any]:
        event = json.loads(self._ask(f"call/{name}", json.dumps({"data": data}).encode()))
        stream = self._ask(f"call/{name}/{event['event_id']}", None)
        if b"event: complete" not in stream:
            raise RuntimeError(f"{name}: {stream[-200:]!r}")
        return json.loads(stream.rpartition(b"\ndata: ")[2])

    def upload(self, file: Path) -> dict[str, Any]:
        head = f'--rnnkit\r\nContent-Disposition: form-data; name="files"; filename="{file.name}"'
        body = f"{head}\r\n\r\n".encode() + file.read_bytes() + b"\r\n--rnnkit--\r\n"
        (path,) = json.loads(self._ask("upload", body, "multipart/form-data; boundary=rnnkit"))
        return {"path": path, "meta": {"_type": "gradio.FileData"}}
