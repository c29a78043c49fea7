"""`python -m demo` starts the page, and `python -m demo export DIR` writes it out for hosting."""

from __future__ import annotations

import gc
import shlex
import signal
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from rnnkit import InputError, cli

app = cli.new_app("Start the rnnkit page.")

Models = Annotated[
    list[str] | None,
    Option("--model", "--matcher", "--generator", help="Offer this model first. Repeatable."),
]


@app.callback(invoke_without_command=True, no_args_is_help=False)
def start(
    command: Context,
    port: Annotated[
        int | None, Option(min=1, max=65535, show_default="the first free from 7860")
    ] = None,
    public: Annotated[bool, Option("--public", help="Listen on every network interface.")] = False,
    models: Models = None,
    device: cli.Device = "auto",
) -> None:
    """Start the page, on this machine only unless --public is given."""
    if not command.invoked_subcommand:
        serve(models or [], port, public, device)
    elif models or port or public:
        raise InputError("Put the options after `export`.")


def serve(models: list[str], port: int | None, public: bool, device: str = "auto") -> None:
    from demo.app import launch
    from demo.guard import Caps
    from demo.service import Service
    from demo.store import shared_models
    from rnnkit import check_device

    check_device(device)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that visitors' files are removed
    page = launch(Service(shared_models(models), Caps.from_environment(), device), port, public)
    gc.freeze()  # what is there now stays; what requests leave behind is collected promptly
    gc.set_threshold(2000)
    page.block_thread()


@app.command()
def export(
    folder: Annotated[Path, Argument(help="A new or empty folder.")],
    models: Models = None,
    only: Annotated[bool, Option("--only", help="Add just the default bundled models.")] = False,
) -> None:
    """Write a folder that runs by itself, as a Hugging Face Space or under Docker."""
    from demo.export import write_space

    write_space(folder, models or [], only)
    cli.note(f"Wrote {folder}. After `hf auth login`, this uploads it:")
    print(f"hf upload YOUR-NAME/rnnkit {shlex.quote(str(folder))} . --repo-type space")


if __name__ == "__main__":
    cli.main(app, "demo")
