"""Train and save in a child process, kill it at 20 random moments, and finish the run."""

import os
import random
import signal
import sys
import time
from pathlib import Path

import numpy as np

from eval import SAMPLES
from nlp import Generator
from nlp.generation.settings import Plan, Shape
from rnnkit.nn import training

training._REPORT_SECONDS = training._CHECKPOINT_SECONDS = 0  # so that most of the time is saving
folder, rng = Path(sys.argv[1]), random.Random(0)
plan = Plan(
    Shape("lstm", 8, 16, head=16, copy=True), batch=4, chunk=8, dropout=0.1, weight_drop=0.1
)


def fit(**options):
    return Generator.fit(SAMPLES / "prose.txt", plan=plan, steps=400, device="cpu", **options)


unbroken = fit()
unbroken.save(folder / "model")
for _ in range(20):
    if not (child := os.fork()):
        try:
            fit(checkpoint=folder / "run", progress=lambda _: unbroken.save(folder / "model", True))
        finally:
            os._exit(1)
    time.sleep(rng.uniform(0.02, 0.15))
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    np.testing.assert_equal(Generator.load(folder / "model").weights, unbroken.weights)
np.testing.assert_equal(fit(checkpoint=folder / "run").weights, unbroken.weights)
