"""The report as JSON, as Markdown (which the terminal shows too) and as one offline page."""

from __future__ import annotations

import hashlib
import json
import math
import platform
import re
import statistics
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

import rnnkit
from eval.metrics import LOWER_IS_BETTER, figure, label
from eval.results import Result, Verdict
from rnnkit import model_folder
from rnnkit.device import choose_device, cpu_threads
from rnnkit.io.write import markdown_table, replacing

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
        found = f"auto ({choose_device(device)})" if device == "auto" else device
        machine = {"processor": platform.machine(), "cores": str(cpu_threads()), "device": found}
        ours = {"rnnkit": rnnkit.__version__, "Python": platform.python_version()}
        return cls(ours | libraries | machine | {"seed": str(seed)})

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

    def add_notes(self, notes: Iterable[str], files: Iterable[Path]) -> None:
        """With files called by their names alone, as a report is made to be sent on."""
        for note in notes:
            for file in files:
                note = note.replace(str(file), file.name)
            self.notes.append(note)

    @property
    def sections(self) -> list[tuple[str, Result]]:
        return [(task, result) for task, own in self.results.items() for result in own]

    def write(self, out: Path, names: Iterable[str] = FILES) -> None:
        makers: dict[str, Callable[[], str]] = dict(
            zip(FILES, (self.json, self.markdown, self.html), strict=True)
        )
        for name in names:
            with replacing(out / name) as new:
                new.write_text(makers[name](), "utf-8")

    def json(self) -> str:
        bare = {t: [replace(r, predictions=None) for r in own] for t, own in self.results.items()}
        data = _finite(asdict(replace(self, results=bare)))
        for own in data["results"].values():
            for result in own:
                del result["predictions"]
        return json.dumps(data, ensure_ascii=False, indent=1) + "\n"

    def html(self, say: Callable[[str], str] = str, language: str = "en") -> str:
        """`say` translates the report's own wording."""
        pages = jinja2.Environment(loader=jinja2.PackageLoader("eval"), autoescape=True)
        pages.tests["figure"] = lambda cell: bool(re.fullmatch(r"[-+\d.,e]+|nan", cell))
        page = pages.get_template("report.html")
        return page.render(report=self, grid=grid, say=say, language=language)

    def markdown(self) -> str:
        parts = ["# rnnkit report\n", ", ".join(f"{k} {v}" for k, v in self.machine.items()) + "\n"]
        for task, result in self.sections:
            parts.append(section(task, result, "##"))
            for system, text in result.samples.items():
                quoted = "".join(f"    {line}\n" for line in text.splitlines())
                parts.append(f"From {_inert(system)}:\n\n{quoted}")
        lists = {
            "Bounds": [gate.text for gate in self.gates],
            "Skipped": [f"`{task}`: {why}" for task, why in self.skipped.items()],
            "Failed": [f"`{task}`: {why}" for task, why in self.failed.items()],
        }
        for title, items in lists.items():
            if items:
                parts += [f"## {title}\n", "".join(f"- {_inert(item)}\n" for item in items)]
        return "\n".join(parts)


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _inert(text: str) -> str:
    """A name or a cell that Markdown cannot read as HTML or as a link."""
    return text.replace("<", r"\<").replace("](", r"]\(")


def section(task: str, result: Result, heading: str) -> str:
    header, rows = grid(result)
    table = markdown_table(header, [[name, *(c.text for c in own)] for name, own in rows.items()])
    asked = "" if task == "data" else f"`--task {task}`. "
    parts = [f"{heading} {result.title}\n", f"{asked}{result.method}\n", table]
    if result.verdicts:
        parts.append("".join(f"- {verdict.text}\n" for verdict in result.verdicts))
    return _inert("\n".join(parts))


@dataclass(frozen=True)
class Cell:
    text: str = ""
    interval: str = ""
    mood: str = ""  # good or bad, where the gap to the best baseline is beyond chance


def grid(result: Result) -> tuple[list[str], dict[str, list[Cell]]]:
    """A result's header, and each system's cells."""
    metrics = list(dict.fromkeys(name for row in result.rows.values() for name in row))
    rows: dict[str, list[Cell]] = {system: [] for system in result.rows}
    for metric in metrics:
        values = {s: row[metric] for s, row in result.rows.items() if row.get(metric) is not None}
        usual = statistics.median(map(abs, values.values() or [0]))
        for system, cells in rows.items():
            if system not in values:
                cells.append(Cell())
                continue
            ends = result.intervals.get(system, {}).get(metric, ())
            low, high = result.gaps.get(system, {}).get(metric, (0, 0))
            better = (low > 0) != (metric in LOWER_IS_BETTER)
            mood = "" if low <= 0 <= high else "good" if better else "bad"
            interval = " – ".join(figure(end, metric, usual) for end in ends)
            cells.append(Cell(figure(values[system], metric, usual), interval, mood))
    return ["", *map(label, metrics)], rows
