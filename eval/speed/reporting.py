"""The time and memory of the whole evaluator command, as the number of pairs grows."""

from __future__ import annotations

import tempfile
from pathlib import Path

import numpy as np

from eval.results import Context, Result
from eval.speed.process import run_python
from eval.tasks.matching import splits


def report_million(context: Context) -> list[Result]:
    (pairs,) = splits(context, "atec", "train")
    rng, rows = np.random.default_rng(context.seed), {}
    with tempfile.TemporaryDirectory() as scratch:
        for count in (100_000, 1_000_000):
            with (path := Path(scratch, "pairs.tsv")).open("w", encoding="utf-8") as file:
                file.write("text_a\ttext_b\tlabel\n")
                for n, i in enumerate(rng.integers(len(pairs), size=count).tolist()):
                    mark = chr(0x4E00 + n % 1009) + chr(0x4E00 + n // 1009)
                    file.write(f"{pairs.a[i]}{mark}\t{pairs.b[i]}{mark}\t{pairs.labels[i]:.0f}\n")
            arguments = ["--data", str(path), "--out", scratch, "--device", context.device]
            rows[f"{count:,} pairs"] = run_python("-m", "eval.run", *arguments)
    method = (
        "python -m eval.run --data FILE with general, from start to exit, predictions written. "
        "The pairs are ATEC's, each made distinct by two more characters."
    )
    return [Result("Reporting on a million pairs", method, rows)]
