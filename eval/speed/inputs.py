"""Inputs of any size for the speed tasks, made from the samples that ship with rnnkit."""

from __future__ import annotations

import numpy as np
import pandas as pd

from eval import SAMPLES
from nlp import Generator
from rnnkit import open_table


def sentences(count: int, seed: int, most_joined: int = 30) -> list[str]:
    """Chinese and English. Most are one or two sample sentences, and a few are many."""
    frame, rng = open_table(SAMPLES / "minimal_pairs.tsv").read(), np.random.default_rng(seed)
    pool = [*frame.text_a, *frame.text_b]
    chinese, english = ([t for t in pool if t.isascii() == ascii] for ascii in (False, True))
    texts = []
    for n, joined in enumerate(rng.zipf(3, count)):
        language = chinese if n % 3 else english
        picks = rng.integers(len(language), size=min(joined + 1, most_joined))
        texts.append(" ".join(language[i] for i in picks))
    return texts


def pairs(count: int, seed: int) -> pd.DataFrame:
    """In half of them, the second text is most of the first."""
    a, b, same = sentences(count, seed), sentences(count, seed + 1), np.arange(count) % 2
    b = [x[: 1 + len(x) * 4 // 5] if alike else y for x, y, alike in zip(a, b, same, strict=True)]
    return pd.DataFrame({"text_a": a, "text_b": b, "label": same})


def faq(count: int, seed: int) -> pd.DataFrame:
    """Five questions an entry, which share an opening."""
    topics, tails = sentences(count // 5, seed, 2), sentences(count, seed + 1, 1)
    questions = [f"{topics[i // 5]} {tail}" for i, tail in enumerate(tails)]
    return pd.DataFrame({"question": questions, "intent": [f"e{i // 5}" for i in range(count)]})


def prose(characters: int, seed: int) -> str:
    """Words that `wells` wrote, in random runs."""
    samples = Generator.load("wells", "cpu").samples("", 20, length=1000, seed=seed)
    words = " ".join(samples).split(" ")
    starts = np.random.default_rng(seed).integers(len(words), size=characters // 12)
    return " ".join(" ".join(words[i : i + 4]) for i in starts)[:characters]


def series(count: int, length: int, seed: int) -> pd.DataFrame:
    """Drifting and seasonal: monthly if short, else hourly."""
    rng, (step, period) = np.random.default_rng(seed), ("MS", 12) if length < 1000 else ("h", 24)
    season = rng.random((count, 1)) * np.sin(2 * np.pi * np.arange(length) / period) / 4
    drift = rng.normal(0, 0.2 / length**0.5, (count, length)).cumsum(axis=1)
    values = 100 * np.exp(season + drift + rng.normal(0, 0.03, (count, length)))
    dates = pd.date_range("2000-01-01", periods=length, freq=step)
    ids = np.arange(count).repeat(length)
    return pd.DataFrame(
        {"unique_id": ids, "ds": np.tile(dates, count), "y": values.ravel().round(2)}
    )
