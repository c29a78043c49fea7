"""`python -m nlp.pretrained NAME --data-dir DIR --out DIR` rebuilds a bundled model."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from nlp import PRETRAINED_DIR
from rnnkit import cli
from rnnkit.settings import Model, Run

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

    def fit(**run: Any) -> Model:
        model = import_module(f"nlp.pretrained.{name}_recipe").build(data_dir, Run(**run))
        model.card = (PRETRAINED_DIR / name / "README.md").read_text("utf-8")
        return model

    cli.train_and_save(fit, out, overwrite, resume)


if __name__ == "__main__":
    cli.main(app, "nlp.pretrained")
