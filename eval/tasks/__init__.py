"""The tasks, by name. A task's module is imported only when it runs."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from eval.results import Task

# Those that score bundled models, and so run when no task is named.
QUICK = {
    "sample": "tasks.sample:sample",
    "atec": "tasks.matching:atec",
    "minimal-pairs": "tasks.general:minimal_pairs",
    "lcqmc": "tasks.general:lcqmc",
    "bq": "tasks.general:bq",
    "stsb-zh": "tasks.general:stsb_zh",
    "stsb-en": "tasks.general:stsb_en",
    "wells": "tasks.generation:wells",
    "shakespeare": "tasks.generation:shakespeare",
    "tang": "tasks.generation:tang",
    "m3": "tasks.competitions:m3",
    "tourism": "tasks.competitions:tourism",
    "m4-hourly": "tasks.competitions:m4_hourly",
    "airline": "tasks.airline:airline_cuts",
    "jena": "tasks.weather:jena",
    "hello": "tasks.airline:hello",
}
SLOW = {
    "banking77-10shot": "tasks.faq:banking77_10shot",
    "banking77": "tasks.faq:banking77",
    "smp2017": "tasks.faq:smp2017",
    "massive-zh": "tasks.faq:massive_zh",
    "clinc150": "tasks.faq:clinc150",
    "atec-tuned": "tasks.general:atec_tuned",
    "bq-tuned": "tasks.general:bq_tuned",
    "lcqmc-tuned": "tasks.general:lcqmc_tuned",
    "atec-textbook": "tasks.matching:atec_textbook",
    "bq-characters": "tasks.matching:bq_characters",
    "wells-textbook": "tasks.generation:wells_textbook",
    "shakespeare-2min": "tasks.generation:shakespeare_two_minutes",
    "rain": "tasks.weather:rain",
    "weather-96": "tasks.weather:weather_96",
    "etth1-96": "tasks.weather:etth1_96",
    "airline-textbook": "tasks.airline:airline_textbook",
    "jena-textbook": "tasks.weather:jena_textbook",
    "forecast-speed": "speed.forecasting:forecast_speed",
    "generator-training": "speed.generator_training:generator_training",
    "generator-speed": "speed.generation:generation_speed",
    "speed": "speed:speed",
    "dedupe": "speed.dedupe:dedupe",
    "dedupe-million": "speed.dedupe:dedupe_million",
}
TASKS = QUICK | SLOW


def find_task(name: str) -> Task:
    module, function = TASKS[name].split(":")
    return getattr(import_module(f"eval.{module}"), function)
