"""Imported once by the process from which jobs are forked, so that each starts at once.

A fork server can only be told what to import, hence a module. It must start no thread and touch
no GPU. A Docker build imports it to compile the CPU engines.
"""

import gc
from importlib import import_module

import eval
import nlp
import timeseries
from demo.i18n import renderer

for package in (eval, nlp, timeseries):
    for name in package.__all__:  # which are loaded lazily
        getattr(package, name)
for name in (
    "chardet",
    "demo.work",
    "matplotlib.backends.backend_svg",
    "matplotlib.figure",
    "torch._dynamo",  # an optimiser imports it
):
    import_module(name)

renderer("zh")
for matcher in nlp.Matcher.bundled()[:1]:
    nlp.Matcher.load(matcher, "cpu").match("你好", "您好")
for generator in nlp.Generator.bundled()[-1:]:
    nlp.Generator.load(generator, "cpu").generate(length=2)

gc.freeze()  # or a job's first full collection walks and copies all of this, which takes 0.3 s
