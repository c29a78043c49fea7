"""The `general` matcher on pairs, as it ships and after tuning."""

from __future__ import annotations

from functools import partial

import numpy as np

import nlp
from eval import SAMPLES
from eval.results import Context, Result
from eval.scoring.pairs import score_pairs
from nlp import Matcher, Pairs, Predictions, fit_threshold, read_pairs
from rnnkit import open_table

_TEXTBOOK_SECONDS = 60


def splits(context: Context, name: str, *parts: str) -> list[Pairs]:
    files = [context.data.file(f"pairs/{name}/{part}.tsv") for part in parts]
    return [read_pairs(file) for file in files]


def atec(context: Context) -> list[Result]:
    dev, test = splits(context, "atec", "dev", "test")
    models = {"atec": Matcher.load("atec", context.device)}
    return [score_pairs("ATEC", "The bundled model.", models, test, context.seed, dev)[0]]


def atec_textbook(context: Context) -> list[Result]:
    from nlp import TextbookMatcher

    train, dev, test = splits(context, "atec", "train", "dev", "test")
    textbook = TextbookMatcher.fit(train, dev, context.run(_TEXTBOOK_SECONDS))
    predicted = Predictions(textbook.score(test), fit_threshold(textbook.score(dev), dev.same))
    result, _ = score_pairs(
        "ATEC beside the textbook",
        f"The textbook recipe trains for {_TEXTBOOK_SECONDS} s.",
        {"atec": Matcher.load("atec", context.device)},
        test,
        context.seed,
        dev,
        peers={"Textbook Siamese LSTM": predicted},
    )
    return [result]


def bq_characters(context: Context) -> list[Result]:
    dev, test = splits(context, "bq", "dev", "test")
    files = [context.data.file(f"pairs/bq/{part}.tsv") for part in ("train", "dev")]
    matcher = nlp.fit_as_atec(files[0], files[1], context.run())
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
    probability, cosine = matcher.compare_normalized(pairs.a, pairs.b)
    verdicts = {
        "general": probability >= matcher.threshold,
        "Its cosine alone, cut at the median": cosine >= np.median(cosine),
    }
    rows = {
        system: {"all": 100 * float(np.mean(predicted == pairs.same))}
        | {
            kind: 100 * float(np.mean((predicted == pairs.same)[kinds == kind]))
            for kind in sorted(set(kinds))
        }
        for system, predicted in verdicts.items()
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
