"""The tasks, by name. A task's module is imported only when it runs."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from eval.results import Task

# In the order of the results page.
CHAPTERS = {
    "Matching": {
        "atec": "tasks.matching:atec",
        "atec-tuned": "tasks.matching:atec_tuned",
        "atec-textbook": "tasks.matching:atec_textbook",
        "bq": "tasks.matching:bq",
        "bq-tuned": "tasks.matching:bq_tuned",
        "bq-characters": "tasks.matching:bq_characters",
        "lcqmc": "tasks.matching:lcqmc",
        "lcqmc-tuned": "tasks.matching:lcqmc_tuned",
        "stsb-zh": "tasks.matching:stsb_zh",
        "stsb-en": "tasks.matching:stsb_en",
        "minimal-pairs": "tasks.matching:minimal_pairs",
    },
    "FAQ search": {
        "banking77-10shot": "tasks.faq:banking77_10shot",
        "banking77": "tasks.faq:banking77",
        "smp2017": "tasks.faq:smp2017",
        "massive-zh": "tasks.faq:massive_zh",
        "clinc150": "tasks.faq:clinc150",
    },
    "Generation": {
        "wells": "tasks.generation:wells",
        "shakespeare": "tasks.generation:shakespeare",
        "shakespeare-2min": "tasks.generation:shakespeare_two_minutes",
        "tang": "tasks.generation:tang",
        "wells-textbook": "tasks.generation:wells_textbook",
    },
    "Forecasting": {
        "m3": "tasks.competitions:m3",
        "tourism": "tasks.competitions:tourism",
        "m4-hourly": "tasks.competitions:m4_hourly",
        "airline": "tasks.airline:airline_cuts",
        "airline-textbook": "tasks.airline:airline_textbook",
        "jena": "tasks.weather:jena",
        "jena-textbook": "tasks.weather:jena_textbook",
        "rain": "tasks.weather:rain",
        "weather-96": "tasks.weather:weather_96",
        "etth1-96": "tasks.weather:etth1_96",
    },
    "Speed": {
        "speed-peers": "speed:races",
        "speed-doors": "speed.interfaces:doors",
        "speed-training": "speed.interfaces:training_doors",
        "start-up": "speed.startup:start_up",
        "page-load": "speed.page:page_load",
        "generator-training": "speed.generator_training:generator_training",
        "forecast-speed": "speed.forecasting:forecast_speed",
        "dedupe": "speed.dedupe:dedupe",
        "dedupe-million": "speed.dedupe:dedupe_million",
        "report-million": "speed.reporting:report_million",
    },
    "Checks": {"sample": "tasks.sample:sample", "hello": "tasks.airline:hello"},
}
TASKS = {name: home for chapter in CHAPTERS.values() for name, home in chapter.items()}
GROUPS = {"speed": ["speed-peers", "speed-doors", "speed-training", "start-up"]}

# Those that score bundled models, and so run when no task is named.
QUICK = (
    "sample atec minimal-pairs lcqmc bq stsb-zh stsb-en wells shakespeare tang m3 tourism "
    "m4-hourly airline jena hello"
).split()
SLOW = [name for name in TASKS if name not in QUICK]


def find_task(name: str) -> Task:
    module, function = TASKS[name].split(":")
    return getattr(import_module(f"eval.{module}"), function)
