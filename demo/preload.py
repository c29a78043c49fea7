"""Imported once by the process from which jobs are forked, so that each starts at once.

It must start no thread and touch no GPU.
"""

from importlib import import_module

from nlp import Generator, Matcher

for name in (
    "demo.work",
    "eval.scoring.faq",
    "eval.scoring.forecasts",
    "eval.scoring.pairs",
    "eval.scoring.text",
    "eval.report",
    "matplotlib.figure",
    "nlp.generation.fit",
    "nlp.matching.training.fit",
    "timeseries.backtest",
    "timeseries.weather",
    "torch._dynamo",  # an optimiser imports it
):
    import_module(name)

for matcher in Matcher.bundled()[:1]:
    Matcher.load(matcher, "cpu").match("你好", "您好")
for generator in Generator.bundled()[-1:]:
    Generator.load(generator, "cpu").generate(length=2)
