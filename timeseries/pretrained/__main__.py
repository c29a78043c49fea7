"""`python -m timeseries.pretrained NAME --out DIR` rebuilds a bundled forecaster."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from rnnkit import InputError, cli
from rnnkit.settings import Run
from timeseries import PRETRAINED_DIR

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
    from rnnkit.nn.recurrent import with_weights
    from timeseries import Forecaster, weather
    from timeseries.general.network import GeneralNetwork
    from timeseries.general.pretraining import pretrain

    checkpoint = cli.checkpoint_for(out, overwrite, resume)
    with cli.progress_bar(name) as progress:
        run = Run(checkpoint=checkpoint, progress=progress)
        if name == "general":
            weights, outcome = pretrain(Run(**run.keywords(steps=GENERAL_STEPS)))
            model = Forecaster(with_weights(GeneralNetwork(), weights))
            model.outcome = outcome
        elif data:
            model = weather.fit_jena(weather.load_jena(data), **run.keywords(steps=JENA_STEPS))
        else:
            raise InputError("Give Jena's readings with --data.")
    model.card = (PRETRAINED_DIR / name / "README.md").read_text("utf-8")
    cli.finish_training(model, model.choice, out, overwrite or resume, checkpoint)


if __name__ == "__main__":
    cli.main(app, "timeseries.pretrained")
