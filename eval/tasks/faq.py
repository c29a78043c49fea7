"""FAQ search after a minute's tuning: how often a test query's first hit has its intent."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from eval.results import Context, Result
from nlp import Matcher
from nlp.matching.faq import Grouped
from nlp.matching.group_fitting import Trial
from nlp.plain import plain
from rnnkit.table import open_table

TUNING_SECONDS = 60


def _rows(file: Path) -> pd.DataFrame:
    return open_table(file, ["text", "intent"]).read()


def _faq(name: str, title: str, train: str, has_dev: bool, context: Context) -> list[Result]:
    def file(part: str) -> Path:
        return context.data.file(f"faq/{name}/{part}.tsv")

    known, test = _rows(file(train)), _rows(file("test"))
    strangers = _rows(file("oos_test")).text if name == "clinc150" else None
    tuned = Matcher.fit(
        file(train),
        validation=file("dev") if has_dev else None,
        **context.run(TUNING_SECONDS).keywords(),
    )
    rows = {}
    for system, matcher in (
        ("general, tuned", tuned),
        ("general", Matcher.load("general", context.device)),
    ):
        index = matcher.index(known)
        first = [hits[0] for hits in index.search(test.text, 1)]
        right = np.array([hit.label for hit in first]) == test.intent.to_numpy()
        shares = {"top_1": right, "right_and_answered": right & [hit.is_match for hit in first]}
        if strangers is not None:
            shares["out_of_scope_refused"] = np.array(
                [not hits[0].is_match for hits in index.search(strangers, 1)]
            )
        rows[system] = {metric: 100 * float(np.mean(share)) for metric, share in shares.items()}
    intents = pd.Index(known.intent.unique())
    sides = (
        Grouped([plain(text) for text in part.text], intents.get_indexer(part.intent))
        for part in (known, test)
    )
    rows["TF-IDF"] = {"top_1": Trial(*sides).tfidf()["top_1"]}
    assert tuned.outcome
    method = (
        f"{len(known):,} questions of {len(intents)} intents are learned and indexed, and "
        f"{len(test):,} test queries asked. Matcher.fit with its defaults used "
        f"{tuned.outcome.seconds:.0f} of {TUNING_SECONDS} s. No out-of-scope "
        "query is trained or calibrated on."
    )
    return [Result(title, method, rows)]


banking77_10shot = partial(
    _faq, "banking77", "BANKING77, 10 questions an intent", "train_10shot", False
)
banking77 = partial(_faq, "banking77", "BANKING77", "train", False)
smp2017 = partial(_faq, "smp2017", "SMP2017", "train", True)
massive_zh = partial(_faq, "massive_zh", "MASSIVE, Chinese", "train", True)
clinc150 = partial(_faq, "clinc150", "CLINC150", "train", True)
