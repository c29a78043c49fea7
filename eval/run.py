"""`python -m eval.run`: score models beside baselines, and write the report."""

from __future__ import annotations

import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

import nlp
import timeseries
from eval.tasks import GROUPS, QUICK, SLOW, TASKS, find_task
from nlp.cli import Answer, ColumnA, ColumnB, Label, Text
from nlp.matching.settings import Columns
from rnnkit import InputError, cli
from timeseries import options

if TYPE_CHECKING:
    from eval.report import Report
    from eval.results import Context
    from eval.scoring.user_file import Job

app = cli.new_app("Score models beside baselines.")

PREDICTIONS = "predictions.csv"
_TASK_HELP = f"By default: {', '.join(QUICK)}. Slower, by name: {', '.join([*SLOW, *GROUPS])}."
Bounds = list[str] | None


@app.command(context_settings={"allow_extra_args": True})
def run(
    command: typer.Context,
    task: Annotated[list[str] | None, Option(help=_TASK_HELP, metavar="NAME ...")] = None,
    data: Annotated[Path | None, Option(help="Your pairs, FAQ queries, text or series.")] = None,
    model: Annotated[list[str] | None, Option(help="A model for --data. Repeatable.")] = None,
    train: Annotated[Path | None, Option(help="What it learned, to check for overlap.")] = None,
    faq: Annotated[Path | None, Option(help="The FAQ to search; else --train.")] = None,
    at_least: Annotated[Bounds, Option("--min", metavar="METRIC=VALUE", help="A floor.")] = None,
    at_most: Annotated[Bounds, Option("--max", metavar="METRIC=VALUE", help="A limit.")] = None,
    out: Annotated[Path, Option(help="The folder for the report.")] = Path("reports"),
    data_dir: Annotated[Path | None, Option(envvar="RNNKIT_DATA", help="See docs/data.md.")] = None,
    offline: Annotated[bool, Option("--offline", help="Download no data.")] = False,
    a: ColumnA = None, b: ColumnB = None, label: Label = None, text: Text = None,
    answer: Answer = None, horizon: options.Horizon = None, cuts: options.Cuts = None,
    target: options.Target = None, date: options.Date = None, id: options.Ids = None,
    season: options.Season = None, day_first: options.DayFirst = None,
    signed: options.Signed = None, missing: options.Missing = None, encoding: cli.Encoding = None,
    device: cli.Device = "auto", seed: cli.Seed = 0, as_json: cli.Json = False,
) -> None:  # fmt: skip
    """Score models beside baselines, and write report.json, report.md and report.html."""
    layout = options.layout_of(locals())
    from eval.data import Data
    from eval.gates import Gate
    from eval.report import Report
    from eval.results import Context
    from eval.scoring.user_file import Job
    from rnnkit.settings import check_seed

    gates = [Gate.parse(bound, True) for bound in at_least or ()]
    gates += [Gate.parse(bound, False) for bound in at_most or ()]
    asked = [
        name for given in (*(task or []), *command.args) for name in GROUPS.get(given, [given])
    ]
    if unknown := [name for name in asked if name not in TASKS]:
        raise InputError(f"There is no task {unknown[0]!r}. Choose from: {', '.join(TASKS)}.")
    if (model or train or faq) and not data:
        raise InputError("--model, --train and --faq need a file to score on: --data FILE.")
    if data_dir and not data_dir.is_dir():
        raise InputError(f"There is no data folder at {data_dir}.")
    check_seed(seed)
    report = Report.start(device, seed)
    if data:
        columns = Columns(a, b, label, text, answer)
        job = Job(data, train, faq, horizon, cuts, columns, layout, encoding, seed)
        _run_own(report, job, model or ["general"], device, out)
    for name in dict.fromkeys(asked or ([] if data else QUICK)):
        report.write(out, ["report.json"])  # what is done survives whatever this task does
        with cli.progress_bar(name) as progress:
            _run_task(report, name, Context(Data(data_dir, not offline), device, seed, progress))
    results = [result for _, result in report.sections]
    report.gates = [verdict for gate in gates for verdict in gate.check(results)]
    report.write(out)
    print(report.json() if as_json else report.markdown(), end="")
    cli.note(f"Wrote report.json, report.md and report.html in {out}.")
    if report.failed or (asked and report.skipped) or any(g.mood == "bad" for g in report.gates):
        raise typer.Exit(1)


def _run_own(report: Report, job: Job, names: list[str], device: str, out: Path) -> None:
    from eval.report import FILES
    from eval.scoring import user_file
    from rnnkit.io.write import check_not_input, write_table

    for name in (*FILES, PREDICTIONS):
        check_not_input(out / name, *job.files)
    task, homes = user_file.find_models(names, job.horizon is not None or "target" in job.layout)
    result = user_file.add_to(report, task, homes, job, device)
    assert result.predictions
    write_table(cli.counted(result.predictions()), out / PREDICTIONS)
    cli.note(f"Wrote each row's prediction to {out / PREDICTIONS}.")


def _run_task(report: Report, name: str, context: Context) -> None:
    from eval.data import UnavailableError

    cli.note(f"Running {name}")
    try:
        report.results[name] = find_task(name)(context)
    except UnavailableError as error:
        report.skipped[name] = str(error)
    except InputError as error:
        report.failed[name] = str(error)
    except Exception as error:
        traceback.print_exc()
        report.failed[name] = f"{type(error).__name__}: {error}"
    for file, path in context.data.used.items():
        report.record(file, path)
    for shelf in (nlp.PRETRAINED_DIR, timeseries.PRETRAINED_DIR):
        for config in sorted(shelf.glob("*/config.json")):
            report.record(f"{shelf.parent.name}: {config.parent.name}", config.parent)


if __name__ == "__main__":
    cli.main(app, "eval.run")
