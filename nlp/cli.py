"""The matcher's commands. Each calls `Matcher` and formats what comes back."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import nlp
from nlp.generation.settings import DEFAULT_GENERATOR, DEFAULT_POET, Sampling
from nlp.matching.settings import DEFAULT_HITS, DEFAULT_MATCHER
from rnnkit import InputError, cli, ranks
from rnnkit.io.write import markdown_table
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
    from rnnkit.io.write import check_output, write_table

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

    from rnnkit.io.write import check_output, write_table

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
    from nlp.matching.search import check_index_name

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
    from rnnkit.io.write import check_output, write_table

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


app = cli.new_app("Match sentences and continue text.")
for command in (match, score, search, index, dedupe, generate, poem, surprise):
    app.command()(command)

train = cli.new_app("Train a model on your own file.")
train.command("matcher")(train_matcher)
train.command("generator")(train_generator)
app.add_typer(train, name="train")
