"""Pairs of sentences: thresholds come from the dev split, and scores from the test split."""

from __future__ import annotations

from eval.results import Context, Result
from nlp import Matcher
from nlp.matching.metrics import Scores, pair_baselines, pair_scores, with_fitted_threshold
from nlp.matching.pairs import Pairs, read_pairs
from nlp.pretrained import atec_recipe

_TEXTBOOK_SECONDS = 60


def splits(context: Context, name: str, *parts: str) -> list[Pairs]:
    files = [context.data.file(f"pairs/{name}/{part}.tsv") for part in parts]
    return [read_pairs(file) for file in files]


def as_shipped(matcher: Matcher, test: Pairs) -> Scores:
    return pair_scores(matcher.score(test.a, test.b), matcher.threshold, test)


def beside_baselines(
    title: str, how: str, rows: dict[str, Scores], dev: Pairs, test: Pairs
) -> Result:
    method = (
        f"{how} {len(test):,} test pairs, {test.same.mean():.0%} of them matches. Scores are out "
        "of 100. A model uses its own threshold; a baseline's is fitted on the dev split."
    )
    return Result(title, method, rows | pair_baselines(dev, test))


def atec(context: Context) -> list[Result]:
    dev, test = splits(context, "atec", "dev", "test")
    rows = {"atec": as_shipped(Matcher.load("atec", context.device), test)}
    return [beside_baselines("ATEC", "The bundled model.", rows, dev, test)]


def atec_textbook(context: Context) -> list[Result]:
    from nlp.matching.textbook import TextbookMatcher

    train, dev, test = splits(context, "atec", "train", "dev", "test")
    textbook = TextbookMatcher.fit(train, dev, context.run(_TEXTBOOK_SECONDS))
    rows = {
        "atec": as_shipped(Matcher.load("atec", context.device), test),
        "Textbook Siamese LSTM": with_fitted_threshold(textbook.score, dev, test),
    }
    how = f"The textbook recipe trains for {_TEXTBOOK_SECONDS} s."
    return [beside_baselines("ATEC beside the textbook", how, rows, dev, test)]


def bq_characters(context: Context) -> list[Result]:
    dev, test = splits(context, "bq", "dev", "test")
    files = [context.data.file(f"pairs/bq/{part}.tsv") for part in ("train", "dev")]
    matcher = atec_recipe.from_characters(files[0], files[1], context.run())
    assert matcher.outcome
    how = f"Trained from characters as atec is, in {matcher.outcome.seconds:.0f} s."
    rows = {"From characters": as_shipped(matcher, test)}
    return [beside_baselines("BQ from characters", how, rows, dev, test)]
