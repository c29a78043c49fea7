"""The report as JSON, as Markdown (which the terminal shows too) and as one offline page."""

from __future__ import annotations

import hashlib
import json
import math
import platform
import re
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

import rnnkit
from eval.results import Result
from rnnkit import (
    Renderer,
    Verdict,
    atomic_write,
    choose_device,
    cli,
    cpu_threads,
    edit_arguments,
    format_score,
    markdown_table,
    model_folder,
    score_cells,
)

FILES = ("report.json", "report.md", "report.html")


@dataclass
class Report:
    machine: dict[str, str]
    results: dict[str, list[Result]] = field(default_factory=dict)  # by task
    skipped: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    gates: list[Verdict] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # how the files were read
    sha256: dict[str, str] = field(default_factory=dict)  # of each data file and model

    @classmethod
    def start(cls, device: str, seed: int) -> Report:
        libraries = {name: version(name) for name in ("torch", "numpy", "pandas", "scikit-learn")}
        chosen = f"auto ({choose_device(device)})" if device == "auto" else device
        machine = {"processor": platform.machine(), "cores": str(cpu_threads()), "device": chosen}
        versions = {"rnnkit": rnnkit.__version__, "Python": platform.python_version()}
        return cls(versions | libraries | machine | {"seed": str(seed)})

    def record(self, name: str, path: Path) -> None:
        """Note the hash of a file, a model or a folder of texts."""
        model = (path / model_folder.WEIGHTS).is_file()
        files = [path / model_folder.CONFIG] if model else sorted(path.rglob("*")) or [path]
        sums = []
        for file in filter(Path.is_file, files):
            with file.open("rb") as handle:
                sums.append(hashlib.file_digest(handle, "sha256").hexdigest())
        joined = hashlib.sha256("".join(sums).encode()).hexdigest()
        self.sha256[name] = sums[0] if len(sums) == 1 else joined

    def add_notes(self, notes: Iterable[str], files: list[Path]) -> None:
        """With files called by their names alone, as a report is made to be sent on."""

        def shorten(text: str) -> str:
            for file in files:
                text = text.replace(str(file), file.name)
            return text

        self.notes += [edit_arguments(note, shorten) for note in notes]

    @property
    def sections(self) -> list[tuple[str, Result]]:
        return [(task, result) for task, results in self.results.items() for result in results]

    def write(self, out: Path, names: Iterable[str] = FILES) -> None:
        writers: dict[str, Callable[[], str]] = dict(
            zip(FILES, (self.json, self.markdown, self.html), strict=True)
        )
        for name in names:
            with atomic_write(out / name) as new:
                new.write_text(writers[name](), "utf-8")

    def json(self) -> str:
        without_predictions = {
            t: [replace(r, predictions=None) for r in results]
            for t, results in self.results.items()
        }
        data = _finite(asdict(replace(self, results=without_predictions)))
        for results in data["results"].values():
            for result in results:
                del result["predictions"]
        return json.dumps(data, ensure_ascii=False, indent=1) + "\n"

    def html(self, render: Renderer = cli.render, language: str = "en") -> str:
        pages = jinja2.Environment(loader=jinja2.PackageLoader("eval"), autoescape=True)
        pages.tests["figure"] = lambda cell: bool(re.fullmatch(r"[-+\d.,e]+|nan", cell))
        page = pages.get_template("report.html")
        return page.render(
            report=self, grid=grid, render=render, _=render.format, language=language
        )

    def markdown(self) -> str:
        parts = ["# rnnkit report\n", ", ".join(f"{k} {v}" for k, v in self.machine.items()) + "\n"]
        for task, result in self.sections:
            parts.append(section(task, result, "##"))
            for system, text in result.samples.items():
                quoted = "".join(f"    {line}\n" for line in text.splitlines())
                parts.append(f"From {_escape_markdown(system)}:\n\n{quoted}")
        lists = {
            "Bounds": [gate.text for gate in self.gates],
            "Skipped": [f"`{task}`: {why}" for task, why in self.skipped.items()],
            "Failed": [f"`{task}`: {why}" for task, why in self.failed.items()],
        }
        for title, items in lists.items():
            if items:
                parts += [
                    f"## {title}\n",
                    "".join(f"- {_escape_markdown(item)}\n" for item in items),
                ]
        return "\n".join(parts)


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _escape_markdown(text: str) -> str:
    """A name or a cell that Markdown cannot read as HTML or as a link."""
    return text.replace("<", r"\<").replace("](", r"]\(")


def section(task: str, result: Result, heading: str) -> str:
    header, *rows = score_cells(result.rows)
    table = markdown_table(header, rows)
    asked = "" if task == "data" else f"`--task {task}`. "
    parts = [f"{heading} {result.title}\n", f"{asked}{result.method}\n", table]
    if result.verdicts:
        parts.append("".join(f"- {verdict.text}\n" for verdict in result.verdicts))
    return _escape_markdown("\n".join(parts))


@dataclass(frozen=True)
class Cell:
    text: str
    interval: str
    mood: str  # good or bad, where the gain over the best baseline is beyond chance


def grid(result: Result) -> tuple[list[str], dict[str, list[Cell]]]:
    """A result's header, and each system's cells."""
    metrics = dict.fromkeys(metric for row in result.rows.values() for metric in row)

    def cell(system: str, metric: str, text: str) -> Cell:
        ends = result.intervals.get(system, {}).get(metric, ())
        low, high = result.gains.get(system, {}).get(metric, (0, 0))
        mood = "good" if low > 0 else "bad" if high < 0 else ""
        return Cell(text, " – ".join(format_score(end, metric) for end in ends), mood)

    header, *rows = score_cells(result.rows)
    return header, {
        system: [cell(system, *pair) for pair in zip(metrics, texts, strict=True)]
        for system, *texts in rows
    }
