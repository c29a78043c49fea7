"""The generator's commands. Each calls `Generator` and formats what comes back."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import nlp
from nlp.generation.settings import DEFAULT_GENERATOR, Sampling
from rnnkit import cli


def generate(
    prompt: Annotated[str, Argument(help="The text to continue.")] = "",
    length: Annotated[int, Option(help="New characters to write.")] = Sampling.length,
    temperature: Annotated[
        float, Option(help="0 is greedy; higher is wilder.")
    ] = Sampling.temperature,
    seed: Annotated[int | None, Option(help="Repeat a sample.")] = None,
    model: cli.Model = DEFAULT_GENERATOR,
    device: cli.Device = "auto",
    as_json: cli.Json = False,
) -> None:
    """Continue a text."""
    characters = nlp.Generator.load(model, device).stream(prompt, length, temperature, seed)
    if as_json:
        cli.print_json({"prompt": prompt, "text": prompt + "".join(characters)})
        return
    sys.stdout.write(prompt)
    sys.stdout.writelines(characters)
    print()


def train_generator(
    file: Annotated[Path, Argument(help="A text file.")],
    out: cli.OutModel,
    seconds: cli.Seconds = None,
    steps: cli.Steps = None,
    cell: cli.CellKind = "lstm",
    seed: cli.Seed = 0,
    device: cli.Device = "auto",
    encoding: cli.Encoding = None,
    overwrite: cli.Overwrite = False,
    resume: cli.Resume = False,
) -> None:
    """Train a generator, and print its held-out bits per character."""
    checkpoint = cli.checkpoint_for(out, overwrite, resume)
    with cli.progress_bar("Training") as progress:
        generator = nlp.Generator.fit(
            file, seconds=seconds, steps=steps, cell=cell, seed=seed, device=device,
            encoding=encoding, checkpoint=checkpoint, progress=progress,
        )  # fmt: skip
    generator.save(out, overwrite or resume)
    assert generator.outcome
    print(f"{-generator.outcome.score:.3f} bits a character on validation text")
    cli.finish_training(generator.outcome, out, checkpoint)
