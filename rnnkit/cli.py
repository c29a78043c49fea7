"""What the commands share: options, progress bars, and one message for bad input."""

from __future__ import annotations

import atexit
import gc
import glob
import io
import json
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from rnnkit import ranks
from rnnkit.errors import InputError
from rnnkit.settings import DEFAULT_SECONDS, Cell, OnProgress, Outcome, Progress

Chunk = TypeVar("Chunk", bound=Sized)

Option = typer.Option
Model = Annotated[str, Option(help="A bundled model's name, or a model folder.")]
Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:N or mps.")]
Encoding = Annotated[str | None, Option(help="The file's encoding, to overrule the one found.")]
Json = Annotated[bool, Option("--json", help="Print JSON, for programs.")]
OutTable = Annotated[Path | None, Option(help="Write a .csv, .tsv, .xlsx or .jsonl file.")]
OutModel = Annotated[Path, Option(help="The folder to save the model in.")]
Seconds = Annotated[float | None, Option(help="Time budget.", show_default=f"{DEFAULT_SECONDS:g}")]
Steps = Annotated[int | None, Option(help="A budget in steps, which is reproducible.")]
Seed = Annotated[int, Option(help="Seed of the random numbers.")]
CellKind = Annotated[Cell, Option(help="The recurrent cell.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the model in --out.")]
Resume = Annotated[bool, Option("--resume", help="Go on with a run that was stopped.")]


def new_app(description: str) -> typer.Typer:
    return typer.Typer(
        help=description,
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def main(app: typer.Typer, name: str) -> None:
    """Run a command. Notes go to standard error, and bad input exits 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # a Windows pipe is not UTF-8
    # Importing torch makes a million lasting objects. Left as it is, the collector would go through
    # them again and again, and once more at exit, which is a quarter of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    log = logging.getLogger("rnnkit")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    log.handlers[-1].addFilter(lambda _: not ranks.rank)
    try:
        app(prog_name=f"python -m {name}")
    except InputError as error:
        note(f"Error: {error}")
        sys.exit(2)
    except OSError as error:  # such as a full disk behind standard output
        note(f"Error: {error}")
        sys.exit(1)


def note(message: str) -> None:
    if not ranks.rank:
        print(message, file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False))


def _bar(title: str) -> Any:
    from tqdm import tqdm

    shape = "{l_bar}{bar}| {elapsed}{postfix}"
    return tqdm(
        desc=title, total=1.0, bar_format=shape, disable=bool(ranks.rank) or None, delay=0.1
    )


@contextmanager
def progress_bar(title: str) -> Iterator[OnProgress]:
    """A training callback that draws a bar."""
    with _bar(title) as bar:

        def draw(at: Progress) -> None:
            score = "" if at.score is None else f", validation {at.score:.4f}"
            bar.set_postfix_str(f"step {at.step}, loss {at.loss:.3f}{score}", refresh=False)
            bar.update(at.fraction - bar.n)
            if at.sample and not ranks.rank:
                bar.write(
                    f"[step {at.step:,}] {json.dumps(at.sample, ensure_ascii=False)}", sys.stderr
                )

        yield draw


@contextmanager
def share_bar(title: str) -> Iterator[Callable[[float], object]]:
    """A callback that draws a bar from the share that is done."""
    with _bar(title) as bar:
        yield lambda share: bar.update(share - bar.n)


def counted(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Pass on pieces of a table, showing how many rows have gone by."""
    from tqdm import tqdm

    with tqdm(unit=" rows", unit_scale=True, disable=bool(ranks.rank) or None, delay=0.5) as bar:
        for chunk in chunks:
            yield chunk
            bar.update(len(chunk))


def checkpoint_for(out: Path, overwrite: bool, resume: bool) -> Path:
    """Check, before any training, that the model can go to `out`; name the checkpoint beside it."""
    checkpoint = Path(f"{out.resolve()}.checkpoint")
    ranks.by_first(lambda: _clear_the_way(out, checkpoint, overwrite, resume))
    return checkpoint


def _clear_the_way(out: Path, checkpoint: Path, overwrite: bool, resume: bool) -> None:
    from rnnkit.model_folder import check_destination

    found = _stages(checkpoint)
    if resume and not found:
        raise InputError(f"There is no run to resume: {checkpoint} does not exist.")
    if found and not (resume or overwrite):
        raise InputError(f"{found[0]} holds an unfinished run. Add --resume or --overwrite.")
    check_destination(out, overwrite or resume)
    for stage in () if resume else found:
        stage.unlink()


def _stages(checkpoint: Path) -> list[Path]:
    """The files that exist of a run's checkpoint and those of its stages."""
    stages = checkpoint.parent.glob(f"{glob.escape(checkpoint.name)}-*.checkpoint")
    return [path for path in (checkpoint, *stages) if path.is_file()]


def finish_training(
    model: Any, summary: object, out: Path, replace: bool, checkpoint: Path
) -> None:
    """Save a trained model, say how the run ended, and drop its checkpoint unless there is more."""
    if ranks.rank:
        return
    model.save(out, replace)
    print(str(summary).rstrip())
    outcome: Outcome | None = model.outcome
    spent = f" after {outcome.steps:,} steps in {outcome.seconds:.0f} s" if outcome else ""
    note(f"Saved {out}{spent}.")
    if outcome and outcome.ended == "interrupted":
        note("Stopped early with the best model so far. To go on, repeat it with --resume.")
        return
    for stage in _stages(checkpoint):
        stage.unlink()
