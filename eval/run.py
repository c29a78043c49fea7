"""`python -m eval.run`: score the models beside baselines, and write the report."""

from __future__ import annotations

import platform
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

import rnnkit
from eval.tasks import QUICK, SLOW, TASKS, find_task
from rnnkit import InputError, cli

app = cli.new_app("Score the models beside baselines.")

_TASK_HELP = f"By default: {', '.join(QUICK)}. Slower, by name: {', '.join(SLOW)}."


@app.command(context_settings={"allow_extra_args": True})
def run(
    command: typer.Context,
    task: Annotated[list[str] | None, typer.Option(help=_TASK_HELP, metavar="NAME ...")] = None,
    data_dir: Annotated[
        Path | None, typer.Option(envvar="RNNKIT_DATA", help="See docs/data.md.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for the report.")] = Path("reports"),
    offline: Annotated[bool, typer.Option("--offline", help="Download no data.")] = False,
    device: cli.Device = "auto",
    seed: cli.Seed = 0,
    as_json: cli.Json = False,
) -> None:
    """Score the models beside baselines, and write report.json, report.md and report.html."""
    from eval.data import Data, UnavailableError
    from eval.report import Report
    from eval.results import Context
    from rnnkit.device import check_device, cpu_threads

    asked = [*(task or []), *command.args]
    if unknown := [name for name in asked if name not in TASKS]:
        raise InputError(f"There is no task {unknown[0]!r}. Choose from: {', '.join(TASKS)}.")
    if data_dir and not data_dir.is_dir():
        raise InputError(f"There is no data folder at {data_dir}.")
    check_device(device)
    report = Report(
        {
            "rnnkit": rnnkit.__version__,
            "torch": version("torch"),
            "Python": platform.python_version(),
            "processor": platform.machine(),
            "cores": str(cpu_threads()),
            "device": device,
            "seed": str(seed),
        }
    )
    report.write(out)  # a folder that cannot be written should fail before the work, not after
    for name in dict.fromkeys(asked or QUICK):
        cli.note(f"Running {name}")
        try:
            with cli.progress_bar(name) as progress:
                context = Context(Data(data_dir, not offline), device, seed, progress)
                report.results[name] = find_task(name)(context)
        except UnavailableError as error:
            report.skipped[name] = str(error)
        except InputError as error:
            report.failed[name] = str(error)
        report.write(out)
    print((out / "report.json").read_text("utf-8") if as_json else report.markdown(), end="")
    cli.note(f"Wrote report.json, report.md and report.html in {out}.")
    if report.failed or (asked and report.skipped):
        raise typer.Exit(1)


if __name__ == "__main__":
    cli.main(app, "eval.run")
