"""Generators on text that they have not seen."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from eval.results import Detail, Result
from eval.scoring.slices import SEEN, overlap_verdict, slice_table
from nlp import (
    MAX_NGRAM_CHARACTERS,
    Corpus,
    Generator,
    find_copies,
    nearest_character_ids,
    ngram_surprise,
    read_texts,
    text_bootstrap,
)
from rnnkit import Chart, Comparison, InputError, Line, Message, sentences

BITS = "bits_per_character"
_MIN_CHARACTERS, _MAX_CHARACTERS = 300, 2_000_000  # characters
_PIECE = 200_000


def score_text(
    title: str,
    method: str,
    generators: Mapping[str, Generator],
    text: str,
    seed: int,
    corpus: Corpus | None = None,
    context: int | None = None,
    peers: Mapping[str, np.ndarray] | None = None,
) -> Result:
    """`corpus` is what they learned. With `context`, each is also scored with that little."""
    if not _MIN_CHARACTERS <= len(text.strip()) <= _MAX_CHARACTERS:
        raise InputError(
            "A generator is scored on {fewest} to {most:,} characters, not {count:,}.",
            fewest=_MIN_CHARACTERS,
            most=_MAX_CHARACTERS,
            count=len(text.strip()),
        )
    bits = {name: generator.surprise(text) for name, generator in generators.items()}
    for name, generator in generators.items() if context else ():
        bits[f"{name}, {context} characters of context"] = generator.surprise(text, context)
    ngram, bits[ngram], about_ngram = _ngram(text, corpus)
    baselines = {ngram: bits[ngram], **(peers or {})}
    bits |= baselines
    bootstrap = text_bootstrap(len(text), seed)
    means = {name: bootstrap.mean(values) for name, values in bits.items()}
    best = min((means[name] for name in baselines), key=lambda mean: mean[0])
    scored = {
        name: {BITS: mean, "nats_per_character": mean * math.log(2)}
        | ({} if name in baselines else {"percent_below_ngram": 100 * (1 - mean / best)})
        for name, mean in means.items()
    }
    size = Message(
        "{count:,} characters, read in one pass; fewer bits are better.", count=len(text)
    )
    comparison = Comparison(scored, [*generators], [*baselines], BITS, bootstrap)
    result = Result.of(title, sentences(method, size, about_ngram), comparison)

    slices = _slices(text, generators)
    if corpus:
        training_text = read_texts(corpus)
        slices[SEEN] = np.zeros(len(text), bool)
        for offset in range(0, len(text), _PIECE):
            for start, end in find_copies(
                text[offset : offset + _PIECE], training_text, corpus.items
            ).spans:
                slices[SEEN][offset + start : offset + end] = True
        result.verdicts.append(overlap_verdict(slices[SEEN].mean()))
        copying = Message("Copying is measured on 20,000 characters drawn at the default settings.")
        result.method = sentences(result.method, copying)
    for name, generator in generators.items():
        samples = generator.samples("", 20 if corpus else 1, length=1000, seed=seed)
        result.samples[name] = samples[0][:250] + samples[0][250:400].split("\n")[0]
        if corpus:
            copied = generator.copied("\n".join(samples), corpus)
            result.rows[name]["percent_copied"] = 100 * copied.share

    shown = {name: bits[name] for name in (*generators, ngram)}
    edges = np.linspace(0, len(text), min(60, len(text) // 100), endpoint=False, dtype=int)
    curves, sizes = [], np.diff([*edges, len(text)])
    for name, values in shown.items():
        style = "reference" if name == ngram else "line"
        curves.append(Line.of(name, edges, np.add.reduceat(values, edges) / sizes, style=style))
    per_character = Message("Bits per character")
    result.charts = [
        Chart(Message("Along the text"), Message("Character"), per_character, curves, True)
    ]
    lines = _by_line(text, shown)
    result.details = [slice_table(Message("Bits by kind of character"), slices, shown, ".2f")]
    for name in generators:
        worst = lines[lines.text.str.len() >= 10].nlargest(8, f"{name} bits")
        rows = [
            [t[:200], f"{b:.2f}"] for t, b in zip(worst.text, worst[f"{name} bits"], strict=True)
        ]
        title = Message("Lines that surprise {model} most", model=name)
        result.details.append(Detail(title, [Message("Text"), per_character], rows))
    result.predictions = lambda: [lines]
    return result


def _ngram(text: str, corpus: Corpus | None) -> tuple[str, np.ndarray, str]:
    if corpus:
        order, bits = ngram_surprise(corpus, text)
        if len(corpus.train) > MAX_NGRAM_CHARACTERS:
            method = Message(
                "The n-gram model counted {count:,} characters.", count=MAX_NGRAM_CHARACTERS
            )
        else:
            method = Message("The n-gram model counts the same training text.")
        return Message("Kneser-Ney {order}-gram", order=order), bits, method
    halves = text[: len(text) // 2], text[len(text) // 2 :]
    crossed = [
        ngram_surprise(Corpus.of(b.strip().ljust(_MIN_CHARACTERS, ".")), a)[1]
        for a, b in (halves, halves[::-1])
    ]
    method = Message(
        "With no training file, the n-gram model counts each half of the text to score the other."
    )
    return Message("Kneser-Ney n-gram"), np.concatenate(crossed), method


def _slices(text: str, generators: Mapping[str, Generator]) -> dict[str, np.ndarray]:
    letters, digits = (np.fromiter(map(kind, text), bool) for kind in (str.isalpha, str.isdigit))
    unknown = [nearest_character_ids(text, g.vocabulary) == 0 for g in generators.values()]
    return {
        Message("Letters and hanzi"): letters,
        Message("Digits"): digits,
        Message("Spaces and punctuation"): ~letters & ~digits,
        Message("Unknown characters"): np.any(unknown, axis=0),
    }


def _by_line(text: str, bits: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Each line's mean bits, its line break included."""
    lines = text.removesuffix("\n").split("\n")
    starts = np.cumsum([0, *(len(line) + 1 for line in lines[:-1])])
    sizes = np.diff([*starts, len(text)])
    means = {
        f"{n} bits": (np.add.reduceat(values, starts) / sizes).round(4)
        for n, values in bits.items()
    }
    return pd.DataFrame({"line": np.arange(len(lines)) + 1, "text": lines, **means})
