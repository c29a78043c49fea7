"""De-duplicating many distinct sentences: time, memory, and how much exact search would add."""

from __future__ import annotations

import time
from pathlib import Path

import numpy as np

from eval.data import UnavailableError
from eval.results import Context, Result
from eval.speed.process import in_fresh_process, peak_memory
from nlp import Matcher
from nlp.matching.dedupe import CANDIDATES, MIN_COSINE, default_threshold
from nlp.matching.neighbours import nearest
from nlp.normalize import normalize
from rnnkit import read_text

_CHECKED = 10_000  # kept texts that are searched exactly, to estimate what the graph missed


def dedupe(context: Context) -> list[Result]:
    return [_measure(context, 100_000)]


def dedupe_million(context: Context) -> list[Result]:
    return [_measure(context, 1_000_000)]


def _sentences(folder: Path | None, count: int) -> list[str]:
    """From every set of sentences in the data folder; where those run out, two are joined."""
    texts: set[str] = set()
    for file in sorted(folder.glob("pairs/*/*.tsv")) if folder else ():
        texts.update(t for line in read_text(file).splitlines()[1:] for t in line.split("\t")[:2])
    for file in sorted(folder.glob("open/*.txt")) if folder else ():
        texts.update(read_text(file).splitlines())
    distinct = sorted({normalize(text) for text in texts} - {""})
    if len(distinct) < count // 2:
        raise UnavailableError(
            f"It needs {count // 2:,} sentences in --data-dir. See docs/data.md."
        )
    rng = np.random.default_rng(0)
    joined = rng.integers(len(distinct), size=(max(0, count - len(distinct)), 2))
    distinct += [f"{distinct[i]},{distinct[j]}" for i, j in joined]
    return [distinct[i] for i in rng.permutation(len(distinct))[:count]]


def _timed(texts: list[str]) -> tuple[dict[str, float], np.ndarray]:
    started = time.perf_counter()
    found = Matcher.load("general", "cpu").dedupe(texts)
    row = {"seconds": time.perf_counter() - started, "removed": float(len(found.removed))}
    return row | peak_memory(), found.kept.index.to_numpy()


def _measure(context: Context, count: int) -> Result:
    texts = _sentences(context.data.folder, count)
    row, kept = in_fresh_process(_timed, texts)

    # A miss is a kept text for which exact search finds a match among those kept before it.
    model = Matcher.load("general", "cpu")
    vectors = model.encode_normalized([texts[i] for i in kept])
    checked = np.random.default_rng(0).choice(len(kept), _CHECKED, replace=False)
    near = nearest(vectors[checked], vectors, CANDIDATES, MIN_COSINE, checked)[0]
    i, j = np.nonzero(near >= 0)
    probability = model.compare_normalized(
        [texts[n] for n in kept[checked[i]]], [texts[n] for n in kept[near[i, j]]]
    )[0]
    missed = len(set(i[probability >= default_threshold(model)])) / _CHECKED * len(kept)
    row["percent_of_exact_search"] = 100 * row["removed"] / (row["removed"] + missed)
    method = (
        f"Matcher.dedupe on {count:,} distinct Chinese and English sentences, on the CPU. What it "
        f"missed is estimated by searching exactly for {_CHECKED:,} of the rows that it kept."
    )
    return Result(f"De-duplicating {count:,} sentences", method, {"general": row})
