"""`python -m nlp.pretrained NAME --data-dir DIR --out DIR` rebuilds a bundled model."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from nlp import PRETRAINED_DIR
from rnnkit import cli
from rnnkit.settings import Run

app = cli.new_app("Rebuild a bundled model.")


@app.command()
def rebuild(
    name: Literal["atec", "general", "shakespeare", "tang", "wells"],
    data_dir: Annotated[Path, Option(envvar="RNNKIT_DATA", help="See docs/data.md.")],
    out: cli.OutModel,
    overwrite: cli.Overwrite = False,
    resume: cli.Resume = False,
) -> None:
    """Rebuild a bundled model from its public data."""
    checkpoint = cli.checkpoint_for(out, overwrite, resume)
    with cli.progress_bar(name) as progress:
        recipe = import_module(f"nlp.pretrained.{name}_recipe")
        model = recipe.build(data_dir, Run(checkpoint=checkpoint, progress=progress))
    model.card = (PRETRAINED_DIR / name / "README.md").read_text("utf-8")
    cli.finish_training(model, model.report or "", out, overwrite or resume, checkpoint)


if __name__ == "__main__":
    cli.main(app, "nlp.pretrained")
