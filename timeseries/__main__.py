"""`python -m timeseries`. Each command calls `Forecaster` and formats what comes back."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import timeseries
from rnnkit import InputError, cli, ranks
from timeseries.options import (
    Cuts,
    Date,
    DayFirst,
    Horizon,
    Ids,
    Missing,
    Season,
    Signed,
    Target,
    layout_of,
)
from timeseries.settings import DEFAULT_FORECASTER

app = cli.new_app("Forecast a table's series.")

File = Annotated[Path, Argument(help="A table; or `airline` or `seattle`, which come installed.")]


def _table(file: Path) -> Any:
    named = str(file) in timeseries.INSTALLED and not file.is_file()
    return timeseries.installed(str(file)) if named else file


@app.command()
@ranks.joined()
def forecast(
    file: File,
    horizon: Horizon = None,
    out: cli.OutTable = None,
    plot: Annotated[Path | None, Option(help="Draw a .png, .svg or .pdf.")] = None,
    model: cli.Model = DEFAULT_FORECASTER,
    target: Target = None, date: Date = None, id: Ids = None, season: Season = None,
    day_first: DayFirst = None, signed: Signed = None, missing: Missing = None,
    encoding: cli.Encoding = None, device: cli.Device = "auto", as_json: cli.Json = False,
) -> None:  # fmt: skip
    """Forecast with 80% and 95% ranges, and say whether that beats the simple baselines."""
    layout = layout_of(locals())
    from rnnkit.io.write import check_output, write_table
    from timeseries.panel import for_writing

    check_output(out, file)
    if plot:
        from timeseries.plot import check_picture

        check_picture(plot)
    forecaster = timeseries.Forecaster.load(model, device)
    panel = forecaster.read(_table(file), **layout)
    result = forecaster.forecast(panel, horizon)
    if plot and not ranks.rank:
        forecaster.plot(panel, result, plot)
    write_table(for_writing(result), out, as_json)
    try:
        cli.note(forecaster.backtest(panel, horizon).verdict)
    except InputError as error:
        cli.note(f"No verdict. {error}")
    ranks.gathered(None)  # the first rank has written before any other leaves
    if panel.failed:
        raise typer.Exit(1)


@app.command()
@ranks.joined()
def backtest(
    file: File,
    horizon: Horizon = None,
    cuts: Cuts = None,
    out: cli.OutTable = None,
    model: cli.Model = DEFAULT_FORECASTER,
    target: Target = None, date: Date = None, id: Ids = None, season: Season = None,
    day_first: DayFirst = None, signed: Signed = None, missing: Missing = None,
    encoding: cli.Encoding = None, device: cli.Device = "auto", as_json: cli.Json = False,
) -> None:  # fmt: skip
    """Forecast from points in the table's past, beside the last value and seasonal naive."""
    layout = layout_of(locals())
    from rnnkit.io.write import check_output, write_table
    from timeseries.panel import for_writing

    check_output(out, file)
    result = timeseries.Forecaster.load(model, device).backtest(
        _table(file), horizon, cuts, **layout
    )
    if out:
        write_table(for_writing(result.forecasts), out)
    fields = {name: value for name, value in vars(result).items() if name != "forecasts"}
    fields["scores"] = json.loads(result.scores.to_json(orient="index"))
    if not ranks.rank:
        print(json.dumps(fields, ensure_ascii=False) if as_json else result)
    ranks.gathered(None)  # the first rank has written before any other leaves
    if result.failed:
        raise typer.Exit(1)


@app.command()
@ranks.joined()
def train(
    file: File,
    horizon: Annotated[int, Option(help="The most steps that it will forecast.")],
    out: cli.OutModel,
    seconds: cli.Seconds = None,
    steps: cli.Steps = None,
    inputs: Annotated[list[str] | None, Option("--input", help="A past input; else all.")] = None,
    known: Annotated[list[str] | None, Option(help="An input whose future is known.")] = None,
    lookback: Annotated[int | None, Option(help="Steps of the past to read.")] = None,
    validation: Annotated[int | None, Option(help="Steps to validate on; else 15%.")] = None,
    holdout: Annotated[int, Option(help="Last steps to keep unseen, for a backtest.")] = 0,
    target: Target = None, date: Date = None, id: Ids = None, season: Season = None,
    day_first: DayFirst = None, signed: Signed = None, missing: Missing = None,
    encoding: cli.Encoding = None, cell: cli.CellKind = "lstm", seed: cli.Seed = 0,
    device: cli.Device = "auto", overwrite: cli.Overwrite = False, resume: cli.Resume = False,
) -> None:  # fmt: skip
    """Train on a table, keep the result only if it beats general, and say which was kept."""
    layout = layout_of(locals())
    checkpoint = cli.checkpoint_for(out, overwrite, resume)
    with cli.progress_bar("Training") as progress:
        forecaster = timeseries.Forecaster.fit(
            _table(file), horizon, inputs=inputs or None, known=known or None, lookback=lookback,
            validation=validation, holdout=holdout, seconds=seconds, steps=steps, cell=cell,
            seed=seed, device=device, checkpoint=checkpoint, progress=progress, **layout,
        )  # fmt: skip
    cli.finish_training(forecaster, forecaster.choice, out, overwrite or resume, checkpoint)


if __name__ == "__main__":
    cli.main(app, "timeseries")
