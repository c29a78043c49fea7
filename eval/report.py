"""The report as JSON, as Markdown (which the terminal shows too) and as one offline page."""

from __future__ import annotations

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

import jinja2

from eval.results import Result
from rnnkit.files import replacing
from rnnkit.layout import markdown_table

_HEADINGS = {"auc": "AUC", "f1": "F1", "peak_gb": "Peak GB", "smape": "sMAPE"} | {
    n: n.upper() for n in ("mae", "mase", "mse", "rmse")
}


@dataclass
class Report:
    machine: dict[str, str]
    results: dict[str, list[Result]] = field(default_factory=dict)  # by task
    skipped: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)

    def write(self, folder: Path) -> None:
        pages = jinja2.Environment(loader=jinja2.PackageLoader("eval"), autoescape=True)
        files = {
            "report.json": json.dumps(asdict(self), ensure_ascii=False, indent=2) + "\n",
            "report.md": self.markdown(),
            "report.html": pages.get_template("report.html").render(
                report=self, cells=cells, lines=lines
            ),
        }
        for name, text in files.items():
            with replacing(folder / name) as new:
                new.write_text(text, "utf-8")

    def markdown(self) -> str:
        parts = ["# rnnkit report\n", ", ".join(f"{k} {v}" for k, v in self.machine.items()) + "\n"]
        for task, results in self.results.items():
            for result in results:
                parts += [f"## {result.title}\n", f"`--task {task}`. {result.method}\n"]
                parts.append(markdown_table(*cells(result)))
                for system, text in result.samples.items():
                    parts.append(
                        f"From {system}:\n\n"
                        + "".join(f"    {line}\n" for line in text.splitlines())
                    )
        for title, tasks in (("Skipped", self.skipped), ("Failed", self.failed)):
            if tasks:
                parts += [f"## {title}\n", "".join(f"- `{k}`: {why}\n" for k, why in tasks.items())]
        return "\n".join(parts)


def lines(result: Result) -> list[tuple[str, str]]:
    """Each curve's name, and its points in a picture of 800 by 240."""
    values = [y for curve in result.curves.values() for y in curve]
    longest, low, high = max(map(len, result.curves.values())), min(values), max(values)
    return [
        (name, " ".join(
            f"{800 * x / (longest - 1):.1f},{235 - 230 * (y - low) / (high - low or 1):.1f}"
            for x, y in enumerate(curve, longest - len(curve))
        ))
        for name, curve in result.curves.items()
    ]  # fmt: skip


def cells(result: Result) -> tuple[list[str], list[list[str]]]:
    """A result's header and rows as text."""
    metrics = list(dict.fromkeys(name for row in result.rows.values() for name in row))
    header = ["", *(_HEADINGS.get(name, name.replace("_", " ").capitalize()) for name in metrics)]
    rows = [[system] for system in result.rows]
    for name in metrics:
        values = [row.get(name) for row in result.rows.values()]
        usual = statistics.median(abs(value) for value in values if value is not None)
        places = 0 if usual > 1000 else 1 if usual > 20 else 2 if usual > 5 else 3
        for row, value in zip(rows, values, strict=True):
            row.append("" if value is None else f"{value:,.{places}f}")
    return header, rows
