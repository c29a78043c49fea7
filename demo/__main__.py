"""`python -m demo` starts the page."""

from __future__ import annotations

from typing import Annotated

from typer import Option

from rnnkit import cli

app = cli.new_app("Start the rnnkit page.")


@app.command()
def serve(
    port: Annotated[
        int | None, Option(min=1, max=65535, show_default="the first free from 7860")
    ] = None,
    public: Annotated[bool, Option("--public", help="Listen on every network interface.")] = False,
    matcher: Annotated[list[str] | None, Option(help="Also offer this matcher's folder.")] = None,
    generator: Annotated[
        list[str] | None, Option(help="Also offer this generator's folder.")
    ] = None,
    device: cli.Device = "auto",
) -> None:
    """Start the page, on this machine only unless --public is given."""
    from demo.app import launch
    from demo.models import Models

    models = Models.open(matcher or [], generator or [], device)
    launch(models, port, public).block_thread()


if __name__ == "__main__":
    cli.main(app, "demo")
