"""The matchers on pairs and in FAQ search, as they ship and after tuning."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import nlp
from eval.results import Context, Result
from eval.scoring.faq import score_faq
from eval.scoring.pairs import score_pairs
from nlp import (
    Faq,
    Matcher,
    Predictions,
    fit_threshold,
    pair_metrics,
    read_faq,
    read_pairs,
    spearman,
)
from rnnkit import Bootstrap, open_table

_PAIR_SECONDS, _FAQ_SECONDS, _TEXTBOOK_SECONDS = 600, 60, 60
_SMALL_FILES = (60, 300, 1500)  # pairs
_PROVENANCE = {
    "general": "The bundled model was not trained on this set. The dev splits of LCQMC, BQ and "
    "STS-B guided its settings.",
    "atec": "The bundled model was trained on this set's training split, and its dev split chose "
    "the weights and the threshold.",
}
_TEACHER_SAW = {"quora": "The model's teacher was pre-trained on Quora's questions."}


def _files(context: Context, folder: str, *splits: str) -> list[Path]:
    return [context.data.file(f"{folder}/{split}.tsv") for split in splits]


def _bundled(name: str, context: Context) -> dict[str, Matcher]:
    return {name: Matcher.load(name, context.device)}


def _tune(
    train: Path, dev: Path | None, seconds: float, context: Context
) -> tuple[dict[str, Matcher], str]:
    """`general` after tuning and before, and how long that took."""
    tuned = Matcher.fit(train, validation=dev, **context.run(seconds).keywords())
    assert tuned.outcome
    how = f"Matcher.fit with its defaults used {tuned.outcome.seconds:.0f} of {seconds} s"
    return {"general, tuned": tuned} | _bundled("general", context), how


def _untuned(name: str, title: str, context: Context, model: str = "general") -> list[Result]:
    dev, test = map(read_pairs, _files(context, f"pairs/{name}", "dev", "test"))
    how = " ".join(filter(None, [_PROVENANCE[model], _TEACHER_SAW.get(name)]))
    result, systems = score_pairs(title, how, _bundled(model, context), test, context.seed, dev)
    if not test.is_graded:
        cosine = np.asarray(systems[model].cosine)
        result.rows[f"{model}, by its cosine alone"] = {"spearman": spearman(cosine, test.labels)}
    return [result]


def _tuned(name: str, title: str, context: Context) -> list[Result]:
    files = _files(context, f"pairs/{name}", "train", "dev", "test")
    train, dev, test = map(read_pairs, files)
    models, how = _tune(files[0], files[1], _PAIR_SECONDS, context)
    return [score_pairs(f"{title}, tuned", f"{how}.", models, test, context.seed, dev, train)[0]]


def _read_faq(*files: Path) -> Faq:
    return read_faq(pd.concat(open_table(file, ["text", "intent"]).read() for file in files))


def _faq(
    name: str,
    title: str,
    context: Context,
    train: str = "train",
    has_dev: bool = True,
    tests: tuple[str, ...] = ("test",),
) -> list[Result]:
    """How often a test query's first hit has its intent."""
    faq, *queries = _files(context, f"faq/{name}", train, *tests)
    dev = context.data.file(f"faq/{name}/dev.tsv") if has_dev else None
    models, how = _tune(faq, dev, _FAQ_SECONDS, context)
    how += ", and saw no out-of-scope query."
    return [score_faq(title, how, models, _read_faq(faq), _read_faq(*queries), context.seed)[0]]


atec = partial(_untuned, "atec", "ATEC", model="atec")
atec_general = partial(_untuned, "atec", "ATEC, untuned")
bq = partial(_untuned, "bq", "BQ")
lcqmc = partial(_untuned, "lcqmc", "LCQMC")
chip_sts = partial(_untuned, "chip_sts", "CHIP-STS")
quora = partial(_untuned, "quora", "Quora")
stsb_zh = partial(_untuned, "stsb_zh", "STS-B, Chinese")
stsb_en = partial(_untuned, "stsb_en", "STS-B, English")
atec_tuned = partial(_tuned, "atec", "ATEC")
bq_tuned = partial(_tuned, "bq", "BQ")
lcqmc_tuned = partial(_tuned, "lcqmc", "LCQMC")
banking77 = partial(_faq, "banking77", "BANKING77", has_dev=False)
banking77_10shot = partial(
    _faq, "banking77", "BANKING77, 10 questions an intent", train="train_10shot", has_dev=False
)
smp2017 = partial(_faq, "smp2017", "SMP2017")
massive_zh = partial(_faq, "massive_zh", "MASSIVE, Chinese")
clinc150 = partial(_faq, "clinc150", "CLINC150", tests=("test", "oos_test"))


def atec_textbook(context: Context) -> list[Result]:
    train, dev, test = map(read_pairs, _files(context, "pairs/atec", "train", "dev", "test"))
    textbook = nlp.TextbookMatcher.fit(train, dev, context.run(_TEXTBOOK_SECONDS))
    threshold = fit_threshold(textbook.score(dev), dev.same)
    peers = {"Textbook Siamese LSTM": Predictions(textbook.score(test), threshold)}
    title = "ATEC beside the textbook"
    how = f"The textbook recipe trains for {_TEXTBOOK_SECONDS} s."
    models = _bundled("atec", context)
    return [score_pairs(title, how, models, test, context.seed, dev, peers=peers)[0]]


def bq_characters(context: Context) -> list[Result]:
    files = _files(context, "pairs/bq", "train", "dev", "test")
    dev, test = map(read_pairs, files[1:])
    matcher = nlp.fit_as_atec(files[0], files[1], context.run())
    assert matcher.outcome
    how = f"Trained from characters as atec is, in {matcher.outcome.seconds:.0f} s."
    models = {"From characters": matcher}
    return [score_pairs("BQ from characters", how, models, test, context.seed, dev)[0]]


def small_files(context: Context) -> list[Result]:
    """Tuning on a few pairs must not leave a user with a worse model."""
    general, rows = Matcher.load("general", context.device), {}
    for name, title in (("lcqmc", "LCQMC"), ("bq", "BQ"), ("chip_sts", "CHIP-STS")):
        source, test = _files(context, f"pairs/{name}", "dev", "test")
        table, pairs = open_table(source).read(), read_pairs(test)
        bootstrap = Bootstrap.without_resamples(len(pairs))
        for size in (0, *_SMALL_FILES):
            sample, run = table.sample(size, random_state=context.seed), context.run().keywords()
            matcher = Matcher.fit(sample, **run) if size else general
            scores = pair_metrics(Predictions.from_matcher(matcher, pairs), pairs, bootstrap)
            system = f"{title}, {size:,} pairs" if size else f"{title}, untuned"
            rows[system] = {metric: float(scores[metric][0]) for metric in ("accuracy", "spearman")}
    method = (
        "Matcher.fit with its defaults, on a sample of each dev split; the scores are on the whole "
        "test split. Where a row repeats the untuned Spearman, the starting weights were kept."
    )
    return [Result("Tuning on small files", method, rows)]
