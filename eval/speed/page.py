"""A client for the page's API on loopback, and the page under twenty of them."""

from __future__ import annotations

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from eval.data import UnavailableError
from eval.results import Context, Result
from eval.speed.harness import installed, timed
from eval.speed.inputs import prose, sentences
from nlp import Matcher

_CLIENTS, _BRIEF = 20, 6
_ROUTES = {"direct": (_BRIEF, 60), "queued": (4 * _BRIEF, 3 * _BRIEF)}  # warm-up and timed seconds
# Plain HTTP with no proxy. Loading certificates would cost each client 20 ms of the timed run.
_LOOPBACK: dict[str, Any] = {"timeout": None, "trust_env": False, "verify": False}
_EMPTY_PAGE = """
import gradio as gr
def match(a: str, b: str, model: str = "") -> dict:
    return {}
with gr.Blocks() as page:
    gr.api(match, api_name="match")
page.queue(default_concurrency_limit=8).launch(server_name="127.0.0.1")
"""


@dataclass(frozen=True)
class Server:
    url: str  # of its API
    pid: int
    start_seconds: float
    endpoints: dict[str, Any]  # as it describes them


@contextmanager
def serving(*arguments: str, **environment: str) -> Iterator[Server]:
    """Run Python with these arguments, and wait until it prints its address."""
    command = [sys.executable, "-u", *arguments]
    environment = {**os.environ, "GRADIO_ANALYTICS_ENABLED": "False", **environment}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            addresses = (re.search(r"127\.0\.0\.1:\d+", line) for line in process.stdout or ())
            seconds, address = timed(next, filter(None, addresses), None)
            if not address:
                raise RuntimeError("the page did not start")
            url = f"http://{address[0]}/gradio_api"
            description = httpx.get(f"{url}/info", **_LOOPBACK).json()
            yield Server(url, process.pid, seconds, description["named_endpoints"])
        finally:
            process.terminate()


class Client(httpx.Client):
    """One keep-alive connection. Arguments go by name, and one that is a `Path` is uploaded."""

    def __init__(self, server: Server) -> None:
        limits = httpx.Limits(keepalive_expiry=3)  # before the server drops an idle connection
        super().__init__(base_url=server.url, limits=limits, **_LOOPBACK)
        self.endpoints = server.endpoints

    def direct(self, endpoint: str, /, **arguments: Any) -> list[Any]:
        return self._call("run", endpoint, arguments)["data"]

    def queued(self, endpoint: str, /, **arguments: Any) -> list[Any]:
        event = self._call("call", endpoint, arguments)["event_id"]
        stream = self.get(f"call/{endpoint}/{event}").text
        if "event: complete" not in stream:
            raise RuntimeError(f"{endpoint}: {stream[-200:]!r}")
        return json.loads(stream.rpartition("\ndata: ")[2])

    def _call(self, route: str, endpoint: str, arguments: dict[str, Any]) -> Any:
        parameters = self.endpoints[f"/{endpoint}"]["parameters"]
        defaults = {p["parameter_name"]: p["parameter_default"] for p in parameters}
        if unknown := arguments.keys() - defaults:
            raise TypeError(f"/{endpoint} does not take {', '.join(unknown)}")
        values = (defaults | arguments).values()
        data = [self._upload(value) if isinstance(value, Path) else value for value in values]
        return self._post(f"{route}/{endpoint}", json={"data": data})

    def _upload(self, file: Path) -> dict[str, Any]:
        (path,) = self._post("upload", files={"files": (file.name, file.read_bytes())})
        return {"path": path, "meta": {"_type": "gradio.FileData"}}

    def _post(self, path: str, **content: Any) -> Any:
        if (reply := self.post(path, **content)).is_error:
            raise RuntimeError(f"{path}: {reply.status_code} {reply.text[:200]!r}")
        return reply.json()


def _after(seconds: float) -> Callable[[], bool]:
    end = time.perf_counter() + seconds
    return lambda: time.perf_counter() > end


def page_load(context: Context) -> list[Result]:
    if not installed("psutil"):
        raise UnavailableError('It needs psutil: pip install ".[speed]" adds it.')
    import psutil

    texts = sentences(2 * 1000, context.seed, most_joined=1)
    a, b = texts[::2], texts[1::2]
    expected = Matcher.load("general", "cpu").score(a, b)

    def load(server: Server, route: str, done: Callable[[], bool]) -> dict[str, float]:
        def call_until_done(number: int) -> list[tuple[float, str]]:
            calls: list[tuple[float, str]] = []
            with Client(server) as client:
                while not done():
                    calls.append(timed(match, client, (number + _CLIENTS * len(calls)) % len(a)))
            return calls

        def match(client: Client, row: int) -> str:
            try:
                (answer,) = getattr(client, route)("match", a=a[row], b=b[row])
            except (httpx.HTTPError, RuntimeError):
                return "errors"
            return (
                "mixed_up" if answer and abs(answer["probability"] - expected[row]) > 1e-4 else ""
            )

        with ThreadPoolExecutor(_CLIENTS) as pool:
            calls = [call for calls in pool.map(call_until_done, range(_CLIENTS)) for call in calls]
        faults = Counter(fault for _, fault in calls)
        return {
            "median_ms": 1000 * statistics.median(seconds for seconds, _ in calls),
            "requests": len(calls),
            "errors": faults["errors"],
            "mixed_up": faults["mixed_up"],
        }

    with serving("-c", _EMPTY_PAGE) as server:
        load(server, "direct", _after(1))
        empty = {route: load(server, route, _after(_BRIEF)) for route in _ROUTES}
    rows = {}
    with (
        serving("-m", "demo", "--device", "cpu") as server,
        Client(server) as trainer,
        tempfile.TemporaryDirectory() as scratch,
    ):
        book = Path(scratch, "book.txt")
        book.write_text(prose(1_000_000, context.seed), "utf-8")
        training = {"file": book, "kind": "generator", "seconds": 2 * _BRIEF}
        steps_alone = trainer.direct("train", **training)[0]["steps"]
        process = psutil.Process(server.pid)
        for route, (warm_up, seconds) in _ROUTES.items():
            load(server, route, _after(warm_up))
            before = process.memory_info().rss
            idle = load(server, route, _after(seconds))
            idle["growth_mb"] = (process.memory_info().rss - before) / 2**20
            with ThreadPoolExecutor(1) as pool:
                run = pool.submit(trainer.direct, "train", **training)
                busy = load(server, route, run.done)
            busy["percent_of_training_speed"] = 100 * run.result()[0]["steps"] / steps_alone
            for row in (idle, busy, empty[route]):
                row["times_empty"] = row["median_ms"] / empty[route]["median_ms"]
            rows[f"Match, {route}"] = idle
            rows[f"Match, {route}, while training"] = busy
            rows[f"Empty handler, {route}"] = empty[route]
    method = (
        f"{_CLIENTS} httpx clients on the same machine call /match without pause: for "
        f"{_ROUTES['direct'][1]} s by Gradio's direct route, and for {_ROUTES['queued'][1]} s by "
        "its queue. Each answer is checked, and growth is counted after a warm-up; Gradio's queue "
        "keeps its last 2,000 calls. Training is a generator's, and its steps are set against the "
        "same run on an idle page. The empty handler is a `gr.api` function with no page round it."
    )
    return [Result("The page under load", method, rows)]
