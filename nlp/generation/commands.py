"""The generator's commands. Each calls `Generator` and formats what comes back."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import nlp
from nlp.generation.settings import DEFAULT_GENERATOR, DEFAULT_POET, Sampling
from rnnkit import cli, ranks
from rnnkit.layout import markdown_table
from rnnkit.settings import Cell

Temperature = Annotated[float, Option(help="0 is greedy; higher is wilder.")]
Repeatable = Annotated[int | None, Option(help="Repeat a sample.")]
CopiedFrom = Annotated[Path | None, Option(help="The training text, to check for copying.")]


def generate(
    prompt: Annotated[str, Argument(help="The text to continue.")] = "",
    length: Annotated[int, Option(help="New characters to write.")] = Sampling.length,
    temperature: Temperature = Sampling.temperature,
    top_k: Annotated[int, Option(help="Draw from this many likeliest; 0 is all.")] = Sampling.top_k,
    top_p: Annotated[float, Option(help="Draw from this share of the odds.")] = Sampling.top_p,
    stop: Annotated[
        list[str] | None, Option(help=r"End before this text; \n is a line break. Repeatable.")
    ] = None,
    samples: Annotated[int, Option(help="How many to write.")] = 1,
    loop_control: Annotated[bool, Option(help="Steer away from repeats.")] = Sampling.loop_control,
    seed: Repeatable = None,
    corpus: CopiedFrom = None,
    model: cli.Model = DEFAULT_GENERATOR,
    device: cli.Device = "auto",
    encoding: cli.Encoding = None,
    as_json: cli.Json = False,
) -> None:
    """Continue a text."""
    generator = nlp.Generator.load(model, device)
    settings: dict[str, Any] = {
        "length": length, "temperature": temperature, "seed": seed, "top_k": top_k, "top_p": top_p,
        "stop": [text.replace(r"\n", "\n") for text in stop or ()], "loop_control": loop_control,
    }  # fmt: skip
    if samples == 1 and not (as_json or corpus):
        characters = generator.stream(prompt, **settings)
        sys.stdout.write(prompt)
        sys.stdout.writelines(characters)
        print()
        return
    texts = generator.samples(prompt, samples, **settings)
    known = _corpus(corpus, encoding)
    gap = "\n" if any("\n" in text or len(text) > 80 for text in texts) else ""
    for i, text in enumerate(texts):
        shown = f"{gap if i else ''}{text}"
        _show({"prompt": prompt, "text": text}, shown, text[len(prompt) :], known, as_json)


def poem(
    first_line: Annotated[str, Argument(help="The poem's first line, or its start.")] = "",
    acrostic: Annotated[str, Option(help="The first character of each line (藏头诗).")] = "",
    width: Annotated[int | None, Option(help="Characters a line: 5 or 7.")] = None,
    lines: Annotated[int | None, Option(help="4 or 8.")] = None,
    temperature: Temperature = Sampling.temperature,
    seed: Repeatable = None,
    corpus: CopiedFrom = None,
    model: cli.Model = DEFAULT_POET,
    encoding: cli.Encoding = None,
    as_json: cli.Json = False,
) -> None:
    """Write a classical Chinese poem."""
    from nlp.generation.poems import in_couplets

    text = nlp.Generator.load(model).poem(
        first_line, acrostic=acrostic, width=width, lines=lines, temperature=temperature, seed=seed
    )
    _show({"text": text}, in_couplets(text), text, _corpus(corpus, encoding), as_json)


def _corpus(path: Path | None, encoding: str | None) -> list[str] | None:
    from nlp.generation.corpus import read_texts

    return [read_texts(path, encoding)] if path else None


def _show(
    record: dict[str, Any], shown: str, new: str, corpus: list[str] | None, as_json: bool
) -> None:
    copies = nlp.Generator.copied(new, corpus) if corpus else None
    if as_json:
        cli.print_json(record | ({"copied": asdict(copies)} if copies else {}))
        return
    print(shown, flush=True)
    if copies:
        cli.note(str(copies))


def surprise(
    text: Annotated[str, Argument(help="The text to read.")],
    k: Annotated[int, Option("-k", help="How many next characters to list.")] = 5,
    model: cli.Model = DEFAULT_GENERATOR,
    as_json: cli.Json = False,
) -> None:
    """Show how surprising each character is, and what the model expects next."""
    generator = nlp.Generator.load(model)
    bits, following = generator.surprise(text).tolist(), generator.likeliest(text, k)
    if as_json:
        cli.print_json({"text": text, "bits": bits, "next": following})
        return

    def quoted(character: str) -> str:
        return json.dumps(character, ensure_ascii=False)

    rows = [[quoted(c), f"{b:5.2f} {'#' * round(b):<12}"] for c, b in zip(text, bits, strict=True)]
    if rows:
        print(markdown_table(["Character", "Bits"], rows))
    odds = [[quoted(character), f"{p:.1%}"] for character, p in following.items()]
    print(markdown_table(["Next", "Probability"], odds), end="")


@ranks.joined()
def train_generator(
    file: Annotated[Path, Argument(help="A text file, or a folder of .txt and .md files.")],
    out: cli.OutModel,
    seconds: cli.Seconds = None,
    steps: cli.Steps = None,
    base: Annotated[str, Option(help="The model to start from, or none.")] = "none",
    items: Annotated[
        bool | None, Option(help="Whether each line stands alone.", show_default="worked out")
    ] = None,
    cell: Annotated[Cell | None, Option(help="The recurrent cell, without --base.")] = None,
    seed: cli.Seed = 0,
    device: cli.Device = "auto",
    encoding: cli.Encoding = None,
    overwrite: cli.Overwrite = False,
    resume: cli.Resume = False,
) -> None:
    """Train a generator, and print its held-out bits per character beside an n-gram model's."""
    checkpoint = cli.checkpoint_for(out, overwrite, resume)
    with cli.progress_bar("Training") as progress:
        generator = nlp.Generator.fit(
            file, base=None if base.lower() == "none" else base, items=items, seconds=seconds,
            steps=steps, cell=cell, seed=seed, device=device, encoding=encoding,
            checkpoint=checkpoint, progress=progress,
        )  # fmt: skip
    cli.finish_training(generator, generator.report, out, overwrite or resume, checkpoint)
