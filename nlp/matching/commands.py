"""The matcher's commands. Each calls `Matcher` and formats what comes back."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import nlp
from nlp.matching.settings import DEFAULT_HITS, DEFAULT_MATCHER
from rnnkit import InputError, cli, ranks
from rnnkit.settings import Cell

ColumnA = Annotated[str | None, Option("--a", help="The first text column: a name, or 1, 2, ...")]
ColumnB = Annotated[str | None, Option("--b", help="The second text column.")]
Text = Annotated[str | None, Option(help="The column of texts or questions.")]
Label = Annotated[str | None, Option(help="The column of labels or intents.")]
Answer = Annotated[str | None, Option(help="The column of answers.")]
FaqFile = Annotated[Path, Argument(help="An FAQ table, a list of texts, or a saved .index.")]


def match(
    a: str,
    b: str,
    explain: Annotated[bool, Option("--explain", help="Show how each word counts.")] = False,
    model: cli.Model = DEFAULT_MATCHER,
    device: cli.Device = "auto",
    as_json: cli.Json = False,
) -> None:
    """Say whether two texts mean the same."""
    matcher = nlp.Matcher.load(model, device)
    result = matcher.match(a, b)
    sides = {}
    if explain:
        explanation = matcher.explain(a, b)
        sides = {"a": explanation.a, "b": explanation.b}
    if as_json:
        words = {side: list(map(asdict, own)) for side, own in sides.items()}
        cli.print_json(asdict(result) | {"threshold": matcher.threshold} | words)
        return
    print(
        f"{'match' if result.is_match else 'no match'}: probability {result.probability:.3f} "
        f"(threshold {matcher.threshold:.3f}), cosine {result.cosine:.3f}"
    )
    for side, own in sides.items():
        print(f"{side.upper()}:", *(f"{w.text}({w.effect:+.1f})" for w in own if w.text.strip()))
    if result.unknown:
        cli.note(f"Characters that the model does not know: {' '.join(result.unknown)}")


@ranks.joined()
def score(
    file: Annotated[Path, Argument(help="A table with two text columns.")],
    out: cli.OutTable = None,
    a: ColumnA = None,
    b: ColumnB = None,
    model: cli.Model = DEFAULT_MATCHER,
    device: cli.Device = "auto",
    encoding: cli.Encoding = None,
    as_json: cli.Json = False,
) -> None:
    """Add a probability and a verdict to each pair in a file."""
    from rnnkit.writing import check_output, write_table

    check_output(out, file)
    chunks = nlp.Matcher.load(model, device).score_table(file, a=a, b=b, encoding=encoding)
    write_table(cli.counted(chunks), out, as_json)


def search(
    file: FaqFile,
    query: Annotated[str | None, Argument(help="A question to answer.")] = None,
    queries: Annotated[Path | None, Option(help="A file of questions, instead of QUERY.")] = None,
    k: Annotated[
        int | None,
        Option("--k", "-k", help="Hits a query.", show_default=f"{DEFAULT_HITS}; 1 with --queries"),
    ] = None,
    out: cli.OutTable = None,
    text: Text = None,
    label: Label = None,
    answer: Answer = None,
    query_column: Annotated[str | None, Option(help="The column of --queries to read.")] = None,
    model: cli.Model = DEFAULT_MATCHER,
    device: cli.Device = "auto",
    encoding: cli.Encoding = None,
    as_json: cli.Json = False,
) -> None:
    """Find the FAQ entries that answer a query."""
    import pandas as pd

    from rnnkit.writing import check_output, write_table

    if (query is None) == (queries is None):
        raise InputError("Give either a QUERY or a file of --queries.")
    check_output(out, file, queries)
    faq = nlp.Matcher.load(model, device).index(
        file, text=text, label=label, answer=answer, encoding=encoding
    )
    if queries or out:
        asked = queries or pd.DataFrame({"query": [query]})
        count = (1 if queries else DEFAULT_HITS) if k is None else k
        chunks = faq.search_table(asked, count, text=query_column, encoding=encoding)
        write_table(cli.counted(chunks), out, as_json)
        return
    hits = faq.search(query or "", DEFAULT_HITS if k is None else k)[0]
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


def index(
    file: FaqFile,
    out: Annotated[Path, Option(help="The .index file to write.")],
    text: Text = None,
    label: Label = None,
    answer: Answer = None,
    model: cli.Model = DEFAULT_MATCHER,
    device: cli.Device = "auto",
    encoding: cli.Encoding = None,
) -> None:
    """Save an FAQ's index, so that search need not encode it again."""
    from nlp.matching.index import check_index_name

    check_index_name(out)
    faq = nlp.Matcher.load(model, device).index(
        file, text=text, label=label, answer=answer, encoding=encoding
    )
    faq.save(out)
    cli.note(f"Saved {len(faq):,} questions in {out}.")


def dedupe(
    file: Annotated[Path, Argument(help="A table, or a list of texts.")],
    out: Annotated[Path | None, Option(help="Write the rows that are kept here.")] = None,
    removed: Annotated[
        Path | None, Option(help="List each removed row and its keeper here.")
    ] = None,
    against: Annotated[Path | None, Option(help="Remove rows that match a row of this.")] = None,
    threshold: Annotated[
        float | None, Option(help="Higher removes fewer.", show_default="above a match's")
    ] = None,
    text: Text = None,
    model: cli.Model = DEFAULT_MATCHER,
    device: cli.Device = "auto",
    encoding: cli.Encoding = None,
    as_json: cli.Json = False,
) -> None:
    """Find rows that mean the same as an earlier row.

    With neither --out nor --removed, it prints the duplicates.
    """
    from rnnkit.writing import check_output, write_table

    check_output(out, file, against)
    check_output(removed, file, against, out)
    matcher = nlp.Matcher.load(model, device)
    with cli.share_bar("Comparing") as progress:
        found = matcher.dedupe(
            file, against, text=text, threshold=threshold, encoding=encoding, progress=progress
        )
    if out:
        write_table([found.kept], out, header=found.has_header)
    if removed or not out or as_json:
        write_table([found.removed], removed, as_json)
    cli.note(
        f"{len(found.kept):,} rows kept; {len(found.removed):,} duplicate(s) in "
        f"{len(found.groups):,} group(s)."
    )


@ranks.joined()
def train_matcher(
    file: Annotated[Path, Argument(help="Labelled, graded or matching pairs, or an FAQ.")],
    out: cli.OutModel,
    seconds: cli.Seconds = None,
    steps: cli.Steps = None,
    base: Annotated[str, Option(help="The model to start from, or none.")] = DEFAULT_MATCHER,
    validation: Annotated[Path | None, Option(help="Else a part of FILE is held back.")] = None,
    dictionary: Annotated[Path | None, Option(help="A jieba user dictionary.")] = None,
    a: ColumnA = None,
    b: ColumnB = None,
    label: Label = None,
    text: Text = None,
    answer: Answer = None,
    cell: Annotated[Cell | None, Option(help="The recurrent cell, with --base none.")] = None,
    seed: cli.Seed = 0,
    device: cli.Device = "auto",
    encoding: cli.Encoding = None,
    overwrite: cli.Overwrite = False,
    resume: cli.Resume = False,
) -> None:
    """Train a matcher, and print its held-out scores before and after."""
    checkpoint = cli.checkpoint_for(out, overwrite, resume)
    with cli.progress_bar("Training") as progress:
        matcher = nlp.Matcher.fit(
            file, base=None if base.lower() == "none" else base, validation=validation,
            dictionary=dictionary, seconds=seconds, steps=steps, cell=cell, seed=seed,
            device=device, a=a, b=b, label=label, text=text, answer=answer, encoding=encoding,
            checkpoint=checkpoint, progress=progress,
        )  # fmt: skip
    cli.finish_training(matcher, matcher.report, out, overwrite or resume, checkpoint)
