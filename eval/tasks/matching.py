"""Pairs of sentences: thresholds come from the dev split, and scores from the test split."""

from __future__ import annotations

from eval.judging.pairs import Said, judge_pairs
from eval.results import Context, Result
from nlp import Matcher
from nlp.matching.calibration import best_threshold
from nlp.matching.pairs import Pairs, read_pairs
from nlp.pretrained import atec_recipe

_TEXTBOOK_SECONDS = 60


def splits(context: Context, name: str, *parts: str) -> list[Pairs]:
    files = [context.data.file(f"pairs/{name}/{part}.tsv") for part in parts]
    return [read_pairs(file) for file in files]


def atec(context: Context) -> list[Result]:
    dev, test = splits(context, "atec", "dev", "test")
    models = {"atec": Matcher.load("atec", context.device)}
    return [judge_pairs("ATEC", "The bundled model.", models, test, context.seed, dev)[0]]


def atec_textbook(context: Context) -> list[Result]:
    from nlp.matching.textbook import TextbookMatcher

    train, dev, test = splits(context, "atec", "train", "dev", "test")
    textbook = TextbookMatcher.fit(train, dev, context.run(_TEXTBOOK_SECONDS))
    said = Said(textbook.score(test), best_threshold(textbook.score(dev), dev.same))
    result, _ = judge_pairs(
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
    return [judge_pairs("BQ from characters", how, models, test, context.seed, dev)[0]]
