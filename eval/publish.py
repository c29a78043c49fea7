"""`python -m eval.publish reports/report.json` puts a report's tasks on the results page."""

from __future__ import annotations

import json
import re
import textwrap
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from eval.tasks import CHAPTERS
from rnnkit import InputError, cli

app = cli.new_app("Make the results page.")

_OPENING = """# Results

`python -m eval.publish` makes this page from the `report.json` of `python -m eval.run --task NAME`.
Scores are on test splits, and settings were chosen on dev splits. Each is one run, so a gap of a
few tenths of a point means little. A speed race gives the median of rounds taken in turn.
[data.md](data.md) lists the data, and [evaluating.md](evaluating.md) explains the scores.
"""
_SECTION = re.compile(r"^<!-- (\S+) -->\n(.*?)(?=^<!-- |^## |\Z)", re.S | re.M)


@app.command()
def publish(
    reports: Annotated[list[Path], Argument(help="One report.json or several.")],
    page: Annotated[Path, Option(help="Its other tasks are kept.")] = Path("docs/results.md"),
) -> None:
    """Rewrite the results page's sections for the tasks in these reports."""
    from rnnkit import atomic_write

    old = page.read_text("utf-8") if page.exists() else "# Results"
    if not old.startswith("# Results"):
        raise InputError("{page} is not a results page. Choose another with --page.", page=page)
    sections = {task: text.rstrip() + "\n" for task, text in _SECTION.findall(old)}
    for path in reports:
        try:
            sections |= _sections(json.loads(path.read_bytes()))
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise InputError(
                "{path} is not a readable report.json: {why}.", path=path, why=error
            ) from error
    parts = [_OPENING]
    for chapter, tasks in CHAPTERS.items():
        if present := [f"<!-- {task} -->\n{sections[task]}" for task in tasks if task in sections]:
            parts += [f"## {chapter}\n", *present]
    with atomic_write(page) as new:
        new.write_text("\n".join(parts), "utf-8")


def _sections(report: dict) -> dict[str, str]:
    from eval.report import section
    from eval.results import Result
    from rnnkit import Verdict

    machine, sections = report["machine"], {}
    where = f"Seed {machine['seed']}; {machine['cores']} core(s); device {machine['device']}."
    for task, results in report["results"].items():
        texts = []
        for entry in results:
            result = Result(entry["title"], f"{entry['method']} {where}", entry["rows"])
            result.verdicts = [Verdict(**verdict) for verdict in entry["verdicts"]]
            texts.append(section(task, result, "###"))
        sections[task] = "".join(_wrapped(line) + "\n" for line in "\n".join(texts).splitlines())
    return sections


def _wrapped(line: str) -> str:
    indent = "  " if line.startswith("- ") else ""
    if line.startswith("|"):
        return line
    return textwrap.fill(line, 100, subsequent_indent=indent, break_on_hyphens=False)


if __name__ == "__main__":
    cli.main(app, "eval.publish")
