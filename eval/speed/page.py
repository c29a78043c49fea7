"""The page under twenty clients, beside an empty Gradio handler, and while a model trains."""

from __future__ import annotations

import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from eval.results import Context, Result
from eval.speed.inputs import prose, sentences
from eval.speed.process import memory
from eval.speed.server import Caller, Server, serving
from nlp import Matcher

CLIENTS, _SECONDS, _BRIEF = 20, 60, 6
_EMPTY = """
import gradio as gr
with gr.Blocks() as page:
    boxes = [gr.Textbox() for _ in range(3)]
    gr.Button().click(lambda a, b, model: {}, boxes, gr.JSON(), api_name="match")
page.queue(default_concurrency_limit=8).launch(server_name="127.0.0.1")
"""
_ROUTES = {"direct": Caller.direct, "queued": Caller.queued}


def page_load(context: Context) -> list[Result]:
    texts = sentences(2 * 1000, context.seed, most_joined=1)
    pairs = list(zip(texts[::2], texts[1::2], strict=True))
    expected = Matcher.load("general", "cpu").score(texts[::2], texts[1::2])

    def crowd(server: Server, route: str, done: Callable[[], bool]) -> dict[str, float]:
        def client(number: int) -> tuple[list[float], int, int]:
            caller, times, errors, mixed = Caller(server), list[float](), 0, 0
            while not done():
                row, started = (number + CLIENTS * len(times)) % len(pairs), time.perf_counter()
                try:
                    (answer,) = _ROUTES[route](caller, "match", *pairs[row], "")
                    mixed += bool(answer) and abs(answer["probability"] - expected[row]) > 1e-4
                except (OSError, RuntimeError):
                    caller, errors = Caller(server), errors + 1
                times.append(time.perf_counter() - started)
            return times, errors, mixed

        with ThreadPoolExecutor(CLIENTS) as pool:
            times, errors, mixed = zip(*pool.map(client, range(CLIENTS)), strict=True)
        every = [seconds for own in times for seconds in own]
        counts = {"requests": len(every), "errors": sum(errors), "mixed_up": int(sum(mixed))}
        return {"median_ms": 1000 * statistics.median(every), **counts}

    def timed(server: Server, route: str, seconds: float) -> dict[str, float]:
        end = time.perf_counter() + seconds
        return crowd(server, route, lambda: time.perf_counter() > end)

    with serving("-c", _EMPTY) as server:
        timed(server, "direct", 1)
        empty = {route: timed(server, route, _BRIEF) for route in _ROUTES}
    rows = {}
    with (
        serving("-m", "demo", "--device", "cpu") as server,
        tempfile.TemporaryDirectory() as scratch,
    ):
        (book := Path(scratch, "book.txt")).write_text(prose(1_000_000, context.seed), "utf-8")
        trainer = Caller(server)
        lesson = trainer.upload(book), "generator", 2 * _BRIEF, "", 1, "", None
        alone = trainer.direct("train", *lesson)[0]["steps"]
        for route in _ROUTES:
            timed(server, route, _BRIEF if route == "direct" else 4 * _BRIEF)
            before = memory(server.process, "VmRSS") or 0
            rows[f"Match, {route}"] = row = timed(
                server, route, _SECONDS if route == "direct" else 3 * _BRIEF
            )
            row["growth_mb"] = 1024 * ((memory(server.process, "VmRSS") or 0) - before)
            with ThreadPoolExecutor(1) as pool:
                run = pool.submit(trainer.direct, "train", *lesson)
                row = crowd(server, route, run.done)
            row["percent_of_training_speed"] = 100 * run.result()[0]["steps"] / alone
            rows[f"Match, {route}, while training"] = row
            rows[f"Empty handler, {route}"] = empty[route]
    for name, row in rows.items():
        row["times_empty"] = row["median_ms"] / empty[name.split(", ")[1]]["median_ms"]
    method = (
        f"{CLIENTS} clients on the same machine call /match without pause: for {_SECONDS} s by "
        f"Gradio's direct route, and for {3 * _BRIEF} s by its queue. Each answer is checked, "
        "and growth is counted after a warm-up; Gradio's queue keeps its last 2,000 calls. "
        "Training is a generator's, and its steps are set against the same run on an idle page."
    )
    return [Result("The page under load", method, rows)]
