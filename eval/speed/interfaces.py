"""Every feature at three sizes, through Python, the command and the page's API."""

from __future__ import annotations

import tempfile
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import nlp
import timeseries
from eval.results import Context, Result
from eval.speed import inputs
from eval.speed.process import in_fresh_process, peak_memory, run_python
from eval.speed.server import Caller, serving

_HORIZON, _BUDGET, _QUERY = 12, 2, "怎么退货"
_ROOMY = {"RNNKIT_MAX_ROWS": "1000000", "RNNKIT_MAX_SENTENCE": "5000"}
_SHAPES = {
    "1 series of 36": (1, 36),
    "500 series of 60": (500, 60),
    "5,000 series of 60": (5000, 60),
}
_LONG = {"1 series of 200,000": (1, 200_000)}


@dataclass(frozen=True)
class Case:
    feature: str
    size: str
    given: Any  # two texts, a length or a file
    items: list[str] | int = 0  # what a peer would have to do: texts to encode, or a count


def _cases(folder: Path, seed: int) -> list[Case]:
    def saved(name: str, content: Any) -> Path:
        if isinstance(content, str):
            (path := folder / f"{name}.txt").write_text(content, "utf-8")
        else:
            content.to_csv(path := folder / f"{name}.csv", index=False)
        return path

    long = [" ".join(inputs.sentences(200, seed + side)) for side in range(2)]
    cases = [
        Case("match", f"{n:,} characters", two := [t[:n] for t in long], two)
        for n in (10, 100, 1000)
    ]
    pairs = {n: inputs.pairs(n, seed) for n in (100, 5000, 50_000)}
    faqs = {n: inputs.faq(n, seed) for n in (50, 2000, 20_000)}
    for n, frame in pairs.items():
        file, texts = saved(f"pairs{n}", frame), [*frame.text_a, *frame.text_b]
        cases += [
            Case("score", f"{n:,} pairs", file, texts),
            Case("train on pairs", f"{n:,} pairs", file),
        ]
    for n, frame in faqs.items():
        file, size = saved(f"faq{n}", frame), f"{n:,} questions"
        cases += [Case(feature, size, file, [*frame.question]) for feature in ("search", "dedupe")]
        cases.append(Case("train on an FAQ", size, file))
    cases += [Case("generate", f"{n:,} characters", n, n) for n in (50, 500, 5000)]
    for n in (20_000, 1_000_000, 10_000_000):
        cases.append(
            Case("train on text", f"{n:,} characters", saved(f"text{n}", inputs.prose(n, seed)))
        )
    for size, (count, length) in (_SHAPES | _LONG).items():
        file = saved(f"series{count}x{length}", inputs.series(count, length, seed))
        cases += [Case("forecast", size, file, count), Case("backtest", size, file)]
        cases += [Case("train on series", size, file)] * (length > 36)
    return cases


def _ways(case: Case, file: Any = None) -> tuple[Callable[[Any], object], list[Any], list[Any]]:
    """A call on the loaded model; the command's arguments; the endpoint and its data."""
    given, ahead, spend = case.given, ["--horizon", _HORIZON], ["--seconds", _BUDGET]

    def train(kind: str, *more: Any) -> tuple[Any, list[Any], list[Any]]:
        command = ["timeseries", "train", given, *ahead] if more else ["nlp", "train", kind, given]
        out = ["--out", f"{given}.model", "--overwrite"]
        endpoint = ["train", file, kind, _BUDGET, "", _HORIZON, "", None]
        return (
            lambda model: model.fit(given, *more, seconds=_BUDGET),
            [*command, *spend, *out],
            endpoint,
        )

    match case.feature:
        case "match":
            return lambda m: m.match(*given), ["nlp", "match", "--", *given], ["match", *given, ""]
        case "score":
            return (
                lambda m: deque(m.score_table(given)),
                ["nlp", "score", given],
                ["score", file, "", None],
            )
        case "search":
            endpoint = ["search", file, _QUERY, 5, "", None]
            return (
                lambda m: m.index(given).search(_QUERY),
                ["nlp", "search", given, _QUERY],
                endpoint,
            )
        case "dedupe":
            return (
                lambda m: m.dedupe(given),
                ["nlp", "dedupe", given],
                ["dedupe", file, None, "", None],
            )
        case "generate":
            endpoint = ["generate", "", given, 0.8, 0, "", 0, 1, ""]
            return lambda m: m.generate("", given), ["nlp", "generate", "--length", given], endpoint
        case "forecast" | "backtest":  # the endpoint does both
            command = ["timeseries", case.feature, given, *ahead]
            endpoint = ["forecast", file, _HORIZON, "", None]
            return lambda m: getattr(m, case.feature)(given, _HORIZON), command, endpoint
        case "train on series":
            return train("forecaster", _HORIZON)
    return train("generator" if case.feature == "train on text" else "matcher")


def _in_python(cases: list[Case]) -> list[dict[str, float]]:
    """One feature's cases, smallest first, after a first call that pays for the imports."""
    feature, rows = cases[0].feature, []
    if feature in ("forecast", "backtest", "train on series"):
        model: Any = timeseries.Forecaster.load()
    else:
        model = (nlp.Generator if feature in ("generate", "train on text") else nlp.Matcher).load()
    for case in (cases[0], *cases):
        times: list[float] = []
        while len(times) < 3 and sum(times) < 0.5:  # a short one can be all noise
            started = time.perf_counter()
            _ways(case)[0](model)
            times.append(time.perf_counter() - started)
        rows.append({"python_ms": 1000 * min(times)} | peak_memory())
    return rows[1:]


def _through_doors(training: bool, context: Context) -> list[Result]:
    from eval.speed.rivals import Rivals

    rows, rivals = dict[str, dict[str, float]](), None if training else Rivals()
    with tempfile.TemporaryDirectory() as scratch, serving("-m", "demo", **_ROOMY) as server:
        cases, caller = _cases(Path(scratch), context.seed), Caller(server)
        caller.direct("forecast", None, _HORIZON, "", None)  # waits for the page's workers
        for feature in dict.fromkeys(
            c.feature for c in cases if c.feature.startswith("train") == training
        ):
            own = [case for case in cases if case.feature == feature]
            for case, python in zip(own, in_fresh_process(_in_python, own), strict=True):
                rows[f"{feature[0].upper()}{feature[1:]}: {case.size}"] = row = {
                    "python_ms": python["python_ms"]
                }
                command = run_python("-m", *_ways(case)[1])
                started = time.perf_counter()
                file = caller.upload(case.given) if isinstance(case.given, Path) else None
                caller.direct(*_ways(case, file)[2])
                row |= {
                    "command_ms": 1000 * command["seconds"],
                    "api_ms": 1000 * (time.perf_counter() - started),
                }
                row |= {
                    f"{door}_peak_gb": of["peak_gb"]
                    for door, of in (("python", python), ("command", command))
                    if "peak_gb" in of
                }
                if (
                    rivals
                    and case.items
                    and (seconds := rivals.seconds(feature, case.items, case.given))
                ):
                    row |= {
                        "peer_ms": 1000 * seconds,
                        "times_faster": 1000 * seconds / row["python_ms"],
                    }
    method = (
        "Made-up series, and Chinese and English texts of mixed length. Python has its model "
        "loaded; a command starts from nothing; an API call includes the upload. One run of each. "
    )
    if training:
        method += f"The budget of {_BUDGET} s is the baseline: the rest is reading and scoring."
        return [Result("Training through every door", method, rows)]
    method += "A short one in Python is the best of three. The forecast command and endpoint "
    method += f"also backtest. {rivals}"
    return [Result("Every feature through every door", method, rows)]


doors, training_doors = partial(_through_doors, False), partial(_through_doors, True)
