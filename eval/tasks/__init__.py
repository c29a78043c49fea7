"""The tasks, by name. A task's module is imported only when it runs."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from eval.results import Task


def _in(module: str, names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), f"eval.{module}")


# Each task's module, in the order of the results page. The task `a-b` is the function `a_b`.
CHAPTERS = {
    "Matching": {
        **_in("tasks.verdicts", "everyday-pairs families minimal-pairs"),
        **_in(
            "tasks.matching",
            "atec atec-general atec-tuned atec-textbook bq bq-tuned bq-characters lcqmc "
            "lcqmc-tuned chip-sts quora stsb-zh stsb-en small-files",
        ),
    },
    "FAQ search": _in("tasks.matching", "banking77-10shot banking77 smp2017 massive-zh clinc150"),
    "Generation": _in("tasks.generation", "wells shakespeare shakespeare-2min tang wells-textbook"),
    "Forecasting": {
        **_in("tasks.forecasting", "m3 tourism m4-hourly airline airline-textbook"),
        **_in("tasks.weather", "jena jena-textbook rain weather-96 etth1-96"),
    },
    "Speed": {
        **_in("speed", "speed-peers"),
        **_in("speed.interfaces", "speed-interfaces speed-training start-up"),
        **_in("speed.page", "page-load"),
        **_in("speed.generation", "generator-training"),
        **_in("speed.forecasting", "forecast-speed"),
        **_in("speed.matching", "dedupe dedupe-million report-million"),
    },
    "Checks": _in("tasks.checks", "sample hello"),
}
TASKS = {name: module for chapter in CHAPTERS.values() for name, module in chapter.items()}
GROUPS = {
    "speed": ["speed-peers", "speed-interfaces", "speed-training", "start-up"],
    "speed-doors": ["speed-interfaces"],
}

# Those that score bundled models, and so run when no task is named.
QUICK = (
    "sample everyday-pairs families minimal-pairs atec atec-general lcqmc bq chip-sts quora "
    "stsb-zh stsb-en wells shakespeare tang m3 tourism m4-hourly airline jena hello"
).split()
SLOW = [name for name in TASKS if name not in QUICK]


def find_task(name: str) -> Task:
    return getattr(import_module(TASKS[name]), name.replace("-", "_"))
