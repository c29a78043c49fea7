"""`python -m eval.run`: score models beside baselines, and write the report."""

from __future__ import annotations

import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import nlp
import rnnkit
import timeseries
from eval.settings import EvaluateOptions
from eval.tasks import GROUPS, QUICK, SLOW, TASKS, find_task
from rnnkit import InputError, cli

if TYPE_CHECKING:
    from eval.report import Report
    from eval.results import Context


app = cli.new_app("Score models beside baselines.")

PREDICTIONS = "predictions.csv"
_TASK_HELP = f"By default: {', '.join(QUICK)}. Slower, by name: {', '.join([*SLOW, *GROUPS])}."
Bounds = list[str] | None


@app.command(context_settings={"allow_extra_args": True})
@cli.with_options(EvaluateOptions)
def run(
    command: typer.Context,
    task: Annotated[list[str] | None, Option(help=_TASK_HELP, metavar="NAME ...")] = None,
    data: Annotated[Path | None, Option(help="Your pairs, FAQ queries, text or series.")] = None,
    model: Annotated[list[str] | None, Option(help="A model for --data. Repeatable.")] = None,
    at_least: Annotated[Bounds, Option("--min", metavar="METRIC=VALUE", help="A floor.")] = None,
    at_most: Annotated[Bounds, Option("--max", metavar="METRIC=VALUE", help="A limit.")] = None,
    out: Annotated[Path, Option(help="The folder for the report.")] = Path("reports"),
    data_dir: Annotated[Path | None, Option(envvar="RNNKIT_DATA", help="See docs/data.md.")] = None,
    offline: Annotated[bool, Option("--offline", help="Download no data.")] = False,
    device: cli.Device = "auto",
    as_json: cli.Json = False,
    **keywords: Any,
) -> None:
    """Score models beside baselines, and write report.json, report.md and report.html."""
    from eval.data import Data
    from eval.gates import Gate
    from eval.report import Report
    from eval.results import Context

    options = EvaluateOptions(**keywords)
    gates = [Gate.parse(bound, True) for bound in at_least or ()]
    gates += [Gate.parse(bound, False) for bound in at_most or ()]
    requested = [
        name for typed in (*(task or []), *command.args) for name in GROUPS.get(typed, [typed])
    ]
    if unknown := [name for name in requested if name not in TASKS]:
        raise InputError(
            "There is no task {unknown!r}. Choose from: {names}.",
            unknown=unknown[0],
            names=", ".join(TASKS),
        )
    if (model or options.train or options.faq) and not data:
        raise InputError("--model, --train and --faq need a file to score on: --data FILE.")
    if data_dir and not data_dir.is_dir():
        raise InputError("There is no data folder at {data_dir}.", data_dir=data_dir)
    report = Report.start(device, options.seed)
    if data:
        _run_on_file(report, model or ["general"], data, options, device, out)
    for name in dict.fromkeys(requested or ([] if data else QUICK)):
        report.write(out, ["report.json"])  # what is done survives whatever this task does
        with cli.progress_bar(name) as progress:
            context = Context(Data(data_dir, not offline), device, options.seed, progress)
            _run_task(report, name, context)
    for parent in (nlp.PRETRAINED_DIR, timeseries.PRETRAINED_DIR) if requested or not data else ():
        for name in rnnkit.model_folder.bundled(parent):
            report.record(f"{parent.parent.name}: {name}", parent / name)
    results = [result for _, result in report.sections]
    report.gates = [verdict for gate in gates for verdict in gate.check(results)]
    report.write(out)
    print(report.json() if as_json else report.markdown(), end="")
    cli.note(f"Wrote report.json, report.md and report.html in {out}.")
    if (
        report.failed
        or (requested and report.skipped)
        or any(g.mood == "bad" for g in report.gates)
    ):
        raise typer.Exit(1)


def _run_on_file(
    report: Report, names: list[str], data: Path, options: EvaluateOptions, device: str, out: Path
) -> None:
    from eval.report import FILES
    from eval.scoring.user_file import evaluate_file, find_models
    from rnnkit import check_not_input, write_table

    for name in (*FILES, PREDICTIONS):
        check_not_input(out / name, data, options.train, options.faq)
    task, folders = find_models(names, forecasting=bool(options.horizon or options.target))
    result = evaluate_file(report, task, folders, data, options, device)
    assert result.predictions
    write_table(cli.count_rows(result.predictions()), out / PREDICTIONS)
    cli.note(f"Wrote each row's prediction to {out / PREDICTIONS}.")


def _run_task(report: Report, name: str, context: Context) -> None:
    from eval.data import UnavailableError

    cli.note(f"Running {name}")
    try:
        report.results[name] = find_task(name)(context)
    except UnavailableError as error:
        report.skipped[name] = str(error)
    except InputError as error:
        report.failed[name] = cli.render(error.message)
    except Exception as error:
        traceback.print_exc()
        report.failed[name] = f"{type(error).__name__}: {error}"
    for file, path in context.data.used.items():
        report.record(file, path)


if __name__ == "__main__":
    cli.main(app, "eval.run")
