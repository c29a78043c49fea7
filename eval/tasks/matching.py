"""The `general` matcher on pairs, as it ships and after tuning."""

from __future__ import annotations

from functools import partial

import numpy as np

from eval.results import Context, Result
from eval.scoring.pairs import Predictions, score_pairs
from eval.tasks.sample import SAMPLES
from nlp import Matcher
from nlp.matching.calibration import best_threshold
from nlp.matching.data import Pairs, read_pairs
from nlp.pretrained import atec_recipe
from rnnkit.io.table import open_table

_TEXTBOOK_SECONDS = 60


def splits(context: Context, name: str, *parts: str) -> list[Pairs]:
    files = [context.data.file(f"pairs/{name}/{part}.tsv") for part in parts]
    return [read_pairs(file) for file in files]


def atec(context: Context) -> list[Result]:
    dev, test = splits(context, "atec", "dev", "test")
    models = {"atec": Matcher.load("atec", context.device)}
    return [score_pairs("ATEC", "The bundled model.", models, test, context.seed, dev)[0]]


def atec_textbook(context: Context) -> list[Result]:
    from nlp.matching.textbook import TextbookMatcher

    train, dev, test = splits(context, "atec", "train", "dev", "test")
    textbook = TextbookMatcher.fit(train, dev, context.run(_TEXTBOOK_SECONDS))
    said = Predictions(textbook.score(test), best_threshold(textbook.score(dev), dev.same))
    result, _ = score_pairs(
        "ATEC beside the textbook",
        f"The textbook recipe trains for {_TEXTBOOK_SECONDS} s.",
        {"atec": Matcher.load("atec", context.device)},
        test,
        context.seed,
        dev,
        rivals={"Textbook Siamese LSTM": said},
    )
    return [result]


def bq_characters(context: Context) -> list[Result]:
    dev, test = splits(context, "bq", "dev", "test")
    files = [context.data.file(f"pairs/bq/{part}.tsv") for part in ("train", "dev")]
    matcher = atec_recipe.from_characters(files[0], files[1], context.run())
    assert matcher.outcome
    how = f"Trained from characters as atec is, in {matcher.outcome.seconds:.0f} s."
    models = {"From characters": matcher}
    return [score_pairs("BQ from characters", how, models, test, context.seed, dev)[0]]


TUNING_SECONDS = 600


def _untuned(name: str, title: str, context: Context) -> list[Result]:
    dev, test = splits(context, name, "dev", "test")
    models = {"general": Matcher.load("general", context.device)}
    how = "The bundled model, which has not seen this set."
    return [score_pairs(title, how, models, test, context.seed, dev)[0]]


def _tuned(name: str, title: str, context: Context) -> list[Result]:
    dev, test = splits(context, name, "dev", "test")
    train, held = (context.data.file(f"pairs/{name}/{part}.tsv") for part in ("train", "dev"))
    matcher = Matcher.fit(train, validation=held, **context.run(TUNING_SECONDS).keywords())
    assert matcher.outcome
    models = {"general, tuned": matcher, "general": Matcher.load("general", context.device)}
    how = f"Matcher.fit with its defaults used {matcher.outcome.seconds:.0f} of {TUNING_SECONDS} s."
    seen = read_pairs(train)
    return [score_pairs(f"{title}, tuned", how, models, test, context.seed, dev, seen)[0]]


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
