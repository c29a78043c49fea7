"""`python -m timeseries`. Each command calls `Forecaster` and formats what comes back."""

from __future__ import annotations

import json
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import timeseries
from rnnkit import InputError, cli, ranks
from timeseries.settings import (
    DEFAULT_FORECASTER,
    BacktestOptions,
    ForecasterFitOptions,
    ForecastOptions,
)

app = cli.new_app("Forecast a table's series.")

File = Annotated[Path, Argument(help="A table; or `airline` or `seattle`, which come installed.")]


def _table(file: Path) -> Any:
    table = None if file.is_file() else timeseries.sample_table(str(file))
    return file if table is None else table


def _exit_on_failures(failed: dict[str, str]) -> None:
    ranks.all_gather(None)  # the first rank has written before any other leaves
    if failed:
        raise typer.Exit(1)


@app.command()
@ranks.joined()
@cli.with_options(ForecastOptions)
def forecast(
    file: File,
    out: cli.OutTable = None,
    plot: Annotated[Path | None, Option(help="Draw a .png, .svg or .pdf.")] = None,
    model: cli.ModelName = DEFAULT_FORECASTER,
    device: cli.Device = "auto",
    as_json: cli.Json = False,
    **options: Any,
) -> None:
    """Forecast with 80% and 95% ranges, and say whether that beats the simple baselines."""
    from rnnkit.charts import check_image_name
    from rnnkit.io.write import check_output, write_table

    check_output(out, file)
    if plot:
        check_image_name(plot)
    forecaster, horizon = timeseries.Forecaster.load(model, device), options.pop("horizon")
    panel = forecaster.read(_table(file), **options)
    result = forecaster.forecast(panel, horizon)
    if plot and not ranks.rank:
        forecaster.plot(panel, result, plot)
    write_table(timeseries.rounded_chunks(result), out, as_json)
    try:
        cli.note(forecaster.backtest(panel, horizon).verdict)
    except InputError as error:
        cli.note(f"No verdict. {cli.render(error.message)}")
    _exit_on_failures(panel.failed)


@app.command()
@ranks.joined()
@cli.with_options(BacktestOptions)
def backtest(
    file: File,
    out: cli.OutTable = None,
    model: cli.ModelName = DEFAULT_FORECASTER,
    device: cli.Device = "auto",
    as_json: cli.Json = False,
    **options: Any,
) -> None:
    """Forecast from points in the table's past, beside the last value and seasonal naive."""
    from rnnkit.io.write import check_output, write_table

    check_output(out, file)
    result = timeseries.Forecaster.load(model, device).backtest(_table(file), **options)
    if out:
        write_table(timeseries.rounded_chunks(result.forecasts), out)
    fields = {name: value for name, value in vars(result).items() if name != "forecasts"}
    fields["scores"] = json.loads(result.scores.to_json(orient="index"))
    if not ranks.rank:
        print(json.dumps(fields, ensure_ascii=False) if as_json else result)
    _exit_on_failures(result.failed)


@app.command()
@ranks.joined()
@cli.with_options(ForecasterFitOptions)
def train(
    file: File,
    out: cli.OutModel,
    overwrite: cli.Overwrite = False,
    resume: cli.Resume = False,
    **options: Any,
) -> None:
    """Train on a table, keep the result only if it beats general, and say which was kept."""
    fit = partial(timeseries.Forecaster.fit, _table(file), **options)
    cli.train_and_save(fit, out, overwrite, resume, summary="choice")


if __name__ == "__main__":
    cli.main(app, "timeseries")
