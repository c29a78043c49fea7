"""The `general` matcher on pairs, as it ships and after tuning."""

from __future__ import annotations

from functools import partial

import numpy as np

from eval.judging.pairs import judge_pairs
from eval.results import Context, Result
from eval.tasks.matching import splits
from eval.tasks.sample import SAMPLES
from nlp import Matcher
from nlp.matching.pairs import read_pairs
from rnnkit.table import open_table

TUNING_SECONDS = 600


def _untuned(name: str, title: str, context: Context) -> list[Result]:
    dev, test = splits(context, name, "dev", "test")
    models = {"general": Matcher.load("general", context.device)}
    how = "The bundled model, which has not seen this set."
    return [judge_pairs(title, how, models, test, context.seed, dev)[0]]


def _tuned(name: str, title: str, context: Context) -> list[Result]:
    dev, test = splits(context, name, "dev", "test")
    train, held = (context.data.file(f"pairs/{name}/{part}.tsv") for part in ("train", "dev"))
    matcher = Matcher.fit(train, validation=held, **context.run(TUNING_SECONDS).keywords())
    assert matcher.outcome
    models = {"general, tuned": matcher, "general": Matcher.load("general", context.device)}
    how = f"Matcher.fit with its defaults used {matcher.outcome.seconds:.0f} of {TUNING_SECONDS} s."
    seen = read_pairs(train)
    return [judge_pairs(f"{title}, tuned", how, models, test, context.seed, dev, seen)[0]]


def minimal_pairs(context: Context) -> list[Result]:
    path, matcher = SAMPLES / "minimal_pairs.tsv", Matcher.load("general", context.device)
    pairs, kinds = read_pairs(path), open_table(path).read().kind.to_numpy()
    probability, cosine = matcher.model.compare(pairs.a, pairs.b)
    verdicts = {
        "general": probability >= matcher.threshold,
        "Its cosine alone, cut at the median": cosine >= np.median(cosine),
    }
    rows = {
        system: {"all": 100 * float(np.mean(said == pairs.same))}
        | {
            kind: 100 * float(np.mean((said == pairs.same)[kinds == kind]))
            for kind in sorted(set(kinds))
        }
        for system, said in verdicts.items()
    }
    method = (
        f"The share right of {len(pairs)} model-labelled pairs that were written apart from the "
        "training data. Half are paraphrases or translations."
    )
    return [Result("Minimal pairs", method, rows)]


lcqmc, bq = partial(_untuned, "lcqmc", "LCQMC"), partial(_untuned, "bq", "BQ")
stsb_zh = partial(_untuned, "stsb_zh", "STS-B, Chinese")
stsb_en = partial(_untuned, "stsb_en", "STS-B, English")
atec_tuned, bq_tuned = partial(_tuned, "atec", "ATEC"), partial(_tuned, "bq", "BQ")
lcqmc_tuned = partial(_tuned, "lcqmc", "LCQMC")
