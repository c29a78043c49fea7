"""The commands of `python -m nlp`. Each calls a model's method and formats what comes back."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import nlp
from nlp.generation.settings import (
    DEFAULT_GENERATOR,
    DEFAULT_POET,
    MAX_SAMPLES,
    GenerateOptions,
    GeneratorFitOptions,
    PoemOptions,
)
from nlp.matching.settings import (
    DEFAULT_MATCHER,
    DedupeOptions,
    IndexOptions,
    MatcherFitOptions,
    ScoreOptions,
    SearchOptions,
    SearchTableOptions,
)
from rnnkit import InputError, cli, ranks
from rnnkit.settings import FileOptions

app = cli.new_app("Match sentences and continue text.")
train = cli.new_app("Train a model on your own file.")
app.add_typer(train, name="train")

FaqFile = Annotated[Path, Argument(help="An FAQ table, a list of texts, or a saved .index.")]
CorpusFile = Annotated[Path | None, Option(help="The training text, to check for copying.")]
_HITS = f"Hits a query: {SearchOptions.k} unless given, or {SearchTableOptions.k} with --queries."


@app.command()
def match(
    a: str,
    b: str,
    explain: Annotated[bool, Option("--explain", help="Show how each word counts.")] = False,
    model: cli.ModelName = DEFAULT_MATCHER,
    device: cli.Device = "auto",
    as_json: cli.Json = False,
) -> None:
    """Say whether two texts mean the same."""
    matcher = nlp.Matcher.load(model, device)
    result, sides = matcher.match(a, b), {}
    if explain:
        explanation = matcher.explain(a, b)
        sides = {"a": explanation.a, "b": explanation.b}
    if as_json:
        effects = {side: list(map(asdict, words)) for side, words in sides.items()}
        cli.print_json(asdict(result) | {"threshold": matcher.threshold} | effects)
        return
    print(
        f"{'match' if result.is_match else 'no match'}: probability {result.probability:.3f} "
        f"(threshold {matcher.threshold:.3f}), cosine {result.cosine:.3f}"
    )
    for side, words in sides.items():
        print(f"{side.upper()}:", *(f"{w.text}({w.effect:+.1f})" for w in words if w.text.strip()))
    if result.unknown:
        cli.note(f"Characters that the model does not know: {' '.join(result.unknown)}")


@app.command()
@ranks.joined()
@cli.with_options(ScoreOptions)
def score(
    file: Annotated[Path, Argument(help="A table with two text columns.")],
    out: cli.OutTable = None,
    model: cli.ModelName = DEFAULT_MATCHER,
    device: cli.Device = "auto",
    as_json: cli.Json = False,
    **options: Any,
) -> None:
    """Add a probability and a verdict to each pair in a file."""
    from rnnkit.io.write import check_output, write_table

    check_output(out, file)
    chunks = nlp.Matcher.load(model, device).score_table(file, **options)
    write_table(cli.count_rows(chunks), out, as_json)


@app.command()
@cli.with_options(IndexOptions)
def search(
    file: FaqFile,
    query: Annotated[str | None, Argument(help="A question to answer.")] = None,
    queries: Annotated[Path | None, Option(help="A file of questions, instead of QUERY.")] = None,
    query_column: Annotated[str | None, Option(help="The column of --queries to read.")] = None,
    k: Annotated[int | None, Option("--k", "-k", help=_HITS)] = None,
    out: cli.OutTable = None,
    model: cli.ModelName = DEFAULT_MATCHER,
    device: cli.Device = "auto",
    as_json: cli.Json = False,
    **options: Any,
) -> None:
    """Find the FAQ entries that answer a query."""
    from rnnkit.io.write import check_output, write_table

    if (query is None) == (queries is None):
        raise InputError("Give either a QUERY or a file of --queries.")
    check_output(out, file, queries)
    faq = nlp.Matcher.load(model, device).index(file, **options)
    k = (SearchTableOptions if queries else SearchOptions).k if k is None else k
    if queries or out:
        table = queries or {"query": [query]}
        chunks = faq.search_table(table, k, text=query_column, encoding=options["encoding"])
        with cli.flag_for("text", "--query-column"):
            write_table(cli.count_rows(chunks), out, as_json)
        return
    (hits,) = faq.search(query, k)
    if as_json:
        cli.print_json(list(map(asdict, hits)))
        return
    for i, hit in enumerate(hits):
        if not hit.is_match and (not i or hits[i - 1].is_match):
            print("Less likely:" if i else "No answer. The nearest entries:")
        print(f"{hit.probability:.3f}  line {hit.row}  {hit.text}")
        for reply in dict.fromkeys([hit.label, hit.answer.strip()]):
            if reply not in ("", hit.text.strip()):
                print(f"       -> {reply}")


@app.command()
@cli.with_options(IndexOptions)
def index(
    file: FaqFile,
    out: Annotated[Path, Option(help="The .index file to write.")],
    model: cli.ModelName = DEFAULT_MATCHER,
    device: cli.Device = "auto",
    **options: Any,
) -> None:
    """Save an FAQ's index, so that search need not encode it again."""
    from nlp.matching.search import check_index_name

    check_index_name(out)
    faq = nlp.Matcher.load(model, device).index(file, **options)
    faq.save(out)
    cli.note(f"Saved {len(faq):,} questions in {out}.")


@app.command()
@cli.with_options(DedupeOptions)
def dedupe(
    file: Annotated[Path, Argument(help="A table, or a list of texts.")],
    out: Annotated[Path | None, Option(help="Write the rows that are kept here.")] = None,
    removed: Annotated[Path | None, Option(help="List each removed row and its keeper.")] = None,
    model: cli.ModelName = DEFAULT_MATCHER,
    device: cli.Device = "auto",
    as_json: cli.Json = False,
    **options: Any,
) -> None:
    """Find rows that mean the same as an earlier row.

    With neither --out nor --removed, it prints the duplicates.
    """
    from rnnkit.io.write import check_output, write_table

    check_output(out, file, options["against"])
    check_output(removed, file, options["against"], out)
    with cli.fraction_bar("Comparing") as progress:
        result = nlp.Matcher.load(model, device).dedupe(file, progress=progress, **options)
    if out:
        write_table([result.kept], out, header=result.has_header)
    if removed or not out or as_json:
        write_table([result.removed], removed, as_json)
    cli.note(
        f"{len(result.kept):,} rows kept; {len(result.removed):,} duplicate(s) in "
        f"{len(result.groups):,} group(s)."
    )


@app.command()
@cli.with_options(GenerateOptions, FileOptions)
def generate(
    prompt: Annotated[str, Argument(help="The text to continue.")] = "",
    count: Annotated[int, Option("--samples", min=1, max=MAX_SAMPLES, help="How many.")] = 1,
    corpus: CorpusFile = None,
    model: cli.ModelName = DEFAULT_GENERATOR,
    device: cli.Device = "auto",
    as_json: cli.Json = False,
    **options: Any,
) -> None:
    """Continue a text."""
    generator, encoding = nlp.Generator.load(model, device), options.pop("encoding")
    options["stop"] = [text.replace(r"\n", "\n") for text in options["stop"] or ()]
    if count == 1 and not (as_json or corpus):
        characters = generator.stream(prompt, **options)
        sys.stdout.write(prompt)
        sys.stdout.writelines(characters)
        print()
        return
    texts = generator.samples(prompt, count, **options)
    training_text = nlp.read_texts(corpus, encoding) if corpus else None
    gap = "\n" if any("\n" in text or len(text) > 80 for text in texts) else ""
    for i, text in enumerate(texts):
        record, shown = {"prompt": prompt, "text": text}, f"{gap if i else ''}{text}"
        _print_sample(record if as_json else shown, text[len(prompt) :], training_text)


@app.command()
@cli.with_options(PoemOptions, FileOptions)
def poem(
    first_line: Annotated[str, Argument(help="The poem's first line, or its start.")] = "",
    corpus: CorpusFile = None,
    model: cli.ModelName = DEFAULT_POET,
    as_json: cli.Json = False,
    **options: Any,
) -> None:
    """Write a classical Chinese poem."""
    encoding = options.pop("encoding")
    text = nlp.Generator.load(model).poem(first_line, **options)
    shown = {"text": text} if as_json else text.replace("。", "。\n").rstrip()
    _print_sample(shown, text, nlp.read_texts(corpus, encoding) if corpus else None)


def _print_sample(shown: str | dict[str, str], new_text: str, training_text: str | None) -> None:
    """Print text or a JSON record, and how much of it is copied."""
    copies = None if training_text is None else nlp.Generator.copied(new_text, [training_text])
    if isinstance(shown, dict):
        cli.print_json(shown | ({"copied": asdict(copies)} if copies else {}))
        return
    print(shown, flush=True)
    if copies:
        cli.note(str(copies))


@app.command()
def surprise(
    text: Annotated[str, Argument(help="The text to read.")],
    k: Annotated[int, Option("--k", "-k", help="How many next characters to list.")] = 5,
    model: cli.ModelName = DEFAULT_GENERATOR,
    as_json: cli.Json = False,
) -> None:
    """Show how surprising each character is, and what the model expects next."""
    from rnnkit.io.write import markdown_table

    generator = nlp.Generator.load(model)
    bits, following = generator.surprise(text).tolist(), generator.likeliest(text, k)
    if as_json:
        cli.print_json({"text": text, "bits": bits, "next": following})
        return
    quoted = partial(json.dumps, ensure_ascii=False)
    rows = [[quoted(c), f"{b:5.2f} {'#' * round(b):<12}"] for c, b in zip(text, bits, strict=True)]
    if rows:
        print(markdown_table(["Character", "Bits"], rows))
    rows = [[quoted(character), f"{p:.1%}"] for character, p in following.items()]
    print(markdown_table(["Next", "Probability"], rows), end="")


@train.command("matcher")
@ranks.joined()
@cli.with_options(MatcherFitOptions)
def train_matcher(
    file: Annotated[Path, Argument(help="Labelled, graded or matching pairs, or an FAQ.")],
    out: cli.OutModel,
    overwrite: cli.Overwrite = False,
    resume: cli.Resume = False,
    **options: Any,
) -> None:
    """Train a matcher, and print its held-out scores before and after."""
    cli.train_and_save(partial(nlp.Matcher.fit, file, **_base(options)), out, overwrite, resume)


@train.command("generator")
@ranks.joined()
@cli.with_options(GeneratorFitOptions)
def train_generator(
    file: Annotated[Path, Argument(help="A text file, or a folder of .txt and .md files.")],
    out: cli.OutModel,
    overwrite: cli.Overwrite = False,
    resume: cli.Resume = False,
    **options: Any,
) -> None:
    """Train a generator, and print its held-out bits per character beside an n-gram model's."""
    cli.train_and_save(partial(nlp.Generator.fit, file, **_base(options)), out, overwrite, resume)


def _base(options: dict[str, Any]) -> dict[str, Any]:
    """`--base none` is `base=None`."""
    return options | {"base": None} if str(options["base"]).lower() == "none" else options
