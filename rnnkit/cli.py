"""What the commands share: options, progress bars, and one message for bad input."""

from __future__ import annotations

import atexit
import gc
import glob
import inspect
import io
import json
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from dataclasses import MISSING
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import typer

from rnnkit import ranks
from rnnkit.errors import DivergedError, InputError
from rnnkit.messages import Renderer, log
from rnnkit.options import Option, Options
from rnnkit.settings import Model, OnProgress, Progress, Run

Chunk = TypeVar("Chunk", bound=Sized)
Command = TypeVar("Command", bound=Callable[..., None])

ModelName = Annotated[str, typer.Option(help="A bundled model's name, or a model folder.")]
Device = Annotated[str, typer.Option(help=Run.options()["device"].help)]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
OutTable = Annotated[Path | None, typer.Option(help="Write a .csv, .tsv, .xlsx or .jsonl file.")]
OutModel = Annotated[Path, typer.Option(help="The folder to save the model in.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the model in --out.")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on with a run that was stopped.")]

_FLAGS: dict[str, str] = {}  # by option: those that are not its name with dashes


def new_app(description: str) -> typer.Typer:
    return typer.Typer(
        help=description,
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def with_options(*classes: type[Options]) -> Callable[[Command], Command]:
    """Give a command the fields of these dataclasses as flags. It takes them as `**options`."""

    def decorate(command: Command) -> Command:
        *parameters, _ = inspect.signature(command, eval_str=True).parameters.values()
        declared = {name: o for kind in classes for name, o in kind.options().items() if o.help}
        for parameter in parameters:
            declared.pop(parameter.name, None)
        parameters += map(_parameter, declared.values())
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return command

    return decorate


def _parameter(option: Option) -> inspect.Parameter:
    if option.flags:
        _FLAGS[option.name] = option.flags
    # The option checks a choice of numbers itself, and words the refusal better than Typer.
    kind: Any = int if int in map(type, get_args(option.type)) else option.type
    kind = list[kind] if option.repeatable else kind
    flag = typer.Option(*option.flags.split(), help=option.help)
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if option.default is MISSING else option.default,
        annotation=Annotated[kind | None, flag],
    )


def _name_flag(name: str, value: str) -> str:
    dashed = name.replace("_", "-")
    on, _, off = _FLAGS.get(name, f"--{dashed}").split()[0].partition("/")
    if value == "False":
        return off or f"--no-{dashed}"
    return on if value in ("", "True") else f"{on} {value.lower()}"


render = Renderer(name_option=_name_flag)


@contextmanager
def flag_for(option: str, flag: str) -> Iterator[None]:
    """In errors from inside this, name another flag for an option."""
    try:
        yield
    except InputError as error:
        renamed = Renderer(name_option=lambda n, v: flag if n == option else _name_flag(n, v))
        raise InputError("{why}", why=renamed(error.message)) from error


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.msg)


def main(app: typer.Typer, name: str) -> None:
    """Run a command. Notes go to standard error, and bad input exits 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # a Windows pipe is not UTF-8
    # Importing torch makes a million lasting objects. Left as it is, the collector would go through
    # them again and again, and once more at exit, which is a quarter of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    log.addHandler(_Notes())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(prog_name=f"python -m {name}")
    except InputError as error:
        note(f"Error: {render(error.message)}")
        sys.exit(2)
    except OSError as error:  # such as a full disk behind standard output
        note(f"Error: {error}")
        sys.exit(1)


def note(message: str) -> None:
    if not ranks.rank:
        print(render(message), file=sys.stderr)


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

        def draw(progress: Progress) -> None:
            score = "" if progress.score is None else f", validation {progress.score:.4f}"
            status = f"step {progress.step}, loss {progress.loss:.3f}{score}"
            bar.set_postfix_str(status, refresh=False)
            bar.update(progress.fraction - bar.n)
            if progress.sample and not ranks.rank:
                sample = json.dumps(progress.sample, ensure_ascii=False)
                bar.write(f"[step {progress.step:,}] {sample}", sys.stderr)

        yield draw


@contextmanager
def fraction_bar(title: str) -> Iterator[Callable[[float], object]]:
    """A callback that draws a bar from the fraction that is done."""
    with _bar(title) as bar:
        yield lambda fraction: bar.update(fraction - bar.n)


def count_rows(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Pass on pieces of a table, showing how many rows have gone by."""
    from tqdm import tqdm

    with tqdm(unit=" rows", unit_scale=True, disable=bool(ranks.rank) or None, delay=0.5) as bar:
        for chunk in chunks:
            yield chunk
            bar.update(len(chunk))


def train_and_save(
    fit: Callable[..., Model], out: Path, overwrite: bool, resume: bool, summary: str = "report"
) -> None:
    """Call `fit` with a `checkpoint` and a `progress` bar; save the model; print a summary."""
    checkpoint = Path(f"{out.resolve()}.checkpoint")
    ranks.on_first(lambda: _prepare(out, checkpoint, overwrite, resume))
    try:
        with progress_bar("Training") as progress:
            model = fit(checkpoint=checkpoint, progress=progress)
    except DivergedError:
        _delete_checkpoints(checkpoint)  # resuming would only diverge again
        raise
    if ranks.rank:
        return
    model.save(out, overwrite or resume)
    print(render(getattr(model, summary) or "").rstrip())
    outcome = model.outcome
    spent = f" after {outcome.steps:,} steps in {outcome.seconds:.0f} s" if outcome else ""
    note(f"Saved {out}{spent}.")
    if outcome and outcome.ended == "interrupted":
        note("Stopped early with the best model so far. To go on, repeat it with --resume.")
    else:
        _delete_checkpoints(checkpoint)


def _prepare(out: Path, checkpoint: Path, overwrite: bool, resume: bool) -> None:
    """Check, before any training, that the model can go to `out`."""
    from rnnkit.model_folder import check_destination

    files = _checkpoint_files(checkpoint)
    if resume and not files:
        raise InputError("There is no run to resume: {path} does not exist.", path=checkpoint)
    if files and not (resume or overwrite):
        raise InputError(
            "{path} holds an unfinished run. Add --resume or --overwrite.", path=files[0]
        )
    check_destination(out, overwrite or resume)
    if not resume:
        _delete_checkpoints(checkpoint)


def _delete_checkpoints(checkpoint: Path) -> None:
    for file in _checkpoint_files(checkpoint):
        file.unlink(missing_ok=True)  # another process of the run may be there first


def _checkpoint_files(checkpoint: Path) -> list[Path]:
    """The files that exist of a run's checkpoint and those of its stages."""
    stages = checkpoint.parent.glob(f"{glob.escape(checkpoint.name)}-*.checkpoint")
    return [path for path in (checkpoint, *stages) if path.is_file()]
