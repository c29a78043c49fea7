"""`python -m timeseries.pretrained NAME --out DIR` rebuilds a bundled forecaster."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from rnnkit import InputError, cli
from rnnkit.settings import Run
from timeseries import PRETRAINED_DIR

if TYPE_CHECKING:
    from timeseries import Forecaster

GENERAL_STEPS, JENA_STEPS = 22_000, 700

app = cli.new_app("Rebuild a bundled forecaster.")


@app.command()
def rebuild(
    name: Literal["general", "jena"],
    out: cli.OutModel,
    data: Annotated[Path | None, Option(help="For jena: its readings. See docs/data.md.")] = None,
    overwrite: cli.Overwrite = False,
    resume: cli.Resume = False,
) -> None:
    """Rebuild a bundled forecaster."""
    cli.train_and_save(
        lambda **run: build(name, data, Run(**run)), out, overwrite, resume, summary="choice"
    )


def build(name: str, data: Path | None, run: Run) -> Forecaster:
    from rnnkit.nn.recurrent import load_weights
    from timeseries import Forecaster, weather
    from timeseries.general.network import GeneralNetwork
    from timeseries.general.pretraining import pretrain

    if name == "general":
        weights, outcome = pretrain(Run(**run.or_steps(GENERAL_STEPS)))
        model = Forecaster(load_weights(GeneralNetwork(), weights), outcome=outcome)
    elif data:
        model = weather.fit_jena(weather.load_jena(data), **run.or_steps(JENA_STEPS))
        if not model.config:  # it did not beat general, and is not to be saved as jena
            raise InputError(model.choice)
    else:
        raise InputError("Give Jena's readings with --data.")
    model.card = (PRETRAINED_DIR / name / "README.md").read_text("utf-8")
    return model


if __name__ == "__main__":
    cli.main(app, "timeseries.pretrained")
