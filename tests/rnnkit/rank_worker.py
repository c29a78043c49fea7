"""What each process of `test_ranks.py` does."""

import json
import os
import sys
from pathlib import Path

import numpy as np

from eval import SAMPLES
from nlp import Generator
from nlp.__main__ import app as nlp
from nlp.generation import train as training
from nlp.generation.corpus import Corpus
from nlp.generation.settings import Plan, Shape
from nlp.tokenizer import Vocabulary
from rnnkit import InputError, ranks
from rnnkit.settings import Run
from timeseries.__main__ import app as timeseries

out, facts, fsync = Path(sys.argv[1]), {"files_written": 0, "refusal": None}, os.fsync
out.mkdir(exist_ok=True)
corpus = Corpus.of((SAMPLES / "prose.txt").read_text())


def counted(file):
    facts["files_written"] += 1
    fsync(file)


def command(app, line):
    app(line.format(out=out, samples=SAMPLES).split(), standalone_mode=False)


def learn(shape, dropout=0.0, **run):
    """The weights before they are rounded for saving, and the outcome."""
    plan = Plan(shape, batch=8, chunk=16, rate=0.003, dropout=dropout)
    vocabulary = Vocabulary.of_characters(["\n", corpus.train])
    return training.train_network(
        corpus, vocabulary, plan, Run(steps=24, **run), None, lambda _: ""
    )


def stop_on_the_last_rank(at):
    if at.step >= 6 and ranks.rank == ranks.count - 1:
        raise KeyboardInterrupt


os.fsync = counted
with ranks.joined():
    english = Shape("lstm", 8, 32, head=32, copy=True)
    for name, shape in (("english", english), ("tied", Shape("lstm", 8, 32, tied=True))):
        weights, outcome = learn(shape)
        if not ranks.rank:
            np.savez(out / name, bits=outcome.score, **weights)

    saved = out / "stopped"
    facts["stopped_at"] = learn(english, 0.2, checkpoint=saved, progress=stop_on_the_last_rank)[
        1
    ].steps
    resumed, unbroken = learn(english, 0.2, checkpoint=saved)[0], learn(english, 0.2)[0]
    facts["resumed_exactly"] = all(np.array_equal(resumed[k], unbroken[k]) for k in resumed)

    command(nlp, "train matcher pairs.csv --out {out}/matcher --base none --steps 120")
    command(nlp, "score many.csv --out {out}/scored.csv")
    command(timeseries, "forecast series.csv --horizon 3 --out {out}/forecast.csv")
    command(timeseries, "backtest series.csv --horizon 3 --cuts 2 --out {out}/backtest.csv")
    if ranks.count > 1:
        facts["timed_steps"] = Generator.fit(corpus, seconds=0.5).outcome.steps
        command(nlp, "train matcher {samples}/shop_faq.csv --out {out}/faq --steps 10")
        command(nlp, "train generator {samples}/villages.txt --out {out}/generator --steps 30")
        command(timeseries, "train series.csv --horizon 3 --out {out}/forecaster --steps 6")
        try:
            command(nlp, "train matcher pairs.csv --out {out}/matcher")
        except InputError as error:
            facts["refusal"] = str(error)
print(json.dumps(facts))
