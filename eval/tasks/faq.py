"""FAQ search after a minute's tuning: how often a test query's first hit has its intent."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import pandas as pd

from eval.results import Context, Result
from eval.scoring.faq import score_faq
from nlp import Faq, Matcher, read_faq
from rnnkit import open_table

TUNING_SECONDS = 60


def _read(*files: Path) -> Faq:
    rows = pd.concat(open_table(file, ["text", "intent"]).read() for file in files)
    return read_faq(rows)


def _faq(name: str, title: str, train: str, has_dev: bool, context: Context) -> list[Result]:
    def file(part: str) -> Path:
        return context.data.file(f"faq/{name}/{part}.tsv")

    known = _read(file(train))
    asked = _read(file("test"), *([file("oos_test")] if name == "clinc150" else []))
    tuned = Matcher.fit(
        file(train),
        validation=file("dev") if has_dev else None,
        **context.run(TUNING_SECONDS).keywords(),
    )
    assert tuned.outcome
    models = {"general, tuned": tuned, "general": Matcher.load("general", context.device)}
    how = (
        f"Matcher.fit with its defaults used {tuned.outcome.seconds:.0f} of {TUNING_SECONDS} s, "
        "and saw no out-of-scope query."
    )
    return [score_faq(title, how, models, known, asked, context.seed)[0]]


banking77_10shot = partial(
    _faq, "banking77", "BANKING77, 10 questions an intent", "train_10shot", False
)
banking77 = partial(_faq, "banking77", "BANKING77", "train", False)
smp2017 = partial(_faq, "smp2017", "SMP2017", "train", True)
massive_zh = partial(_faq, "massive_zh", "MASSIVE, Chinese", "train", True)
clinc150 = partial(_faq, "clinc150", "CLINC150", "train", True)
