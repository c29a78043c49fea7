"""The `general` matcher: distilled from two teachers, taught to judge pairs, then calibrated."""

from __future__ import annotations

from pathlib import Path

import pooch

from nlp.matching.matcher import Matcher
from nlp.matching.metrics import Report
from nlp.matching.settings import Shape
from nlp.matching.training.distill import distill
from nlp.pretrained.general_recipe import teachers
from nlp.pretrained.general_recipe.batches import Batches
from nlp.pretrained.general_recipe.calibrate import calibrate
from nlp.pretrained.general_recipe.corpus import Teachers, make_corpus
from nlp.pretrained.general_recipe.student import learn_pairs
from rnnkit.model_folder import as_stored
from rnnkit.settings import Run

SHAPE = Shape(embedding=256, projection=256, comparison=64, head=128)
DISTILLATION_STEPS, PAIR_STEPS = 7000, 9000


def build(data: Path, run: Run) -> Matcher:
    """A `run` with a budget in steps gives each stage that many."""

    def stage(name: str, steps: int) -> Run:
        return Run(**run.or_steps(steps)).stage(name, 1)

    cache = pooch.os_cache("rnnkit") / "teacher"
    plans = teachers.CHINESE, teachers.ENGLISH
    tuned = Teachers(*(teachers.tuned_teacher(plan, data, cache, run) for plan in plans))
    corpus = make_corpus(data, tuned, SHAPE)
    weights, outcome = distill(corpus.targets, SHAPE, stage("distil", DISTILLATION_STEPS))
    if outcome.finished:
        batches = Batches(data, corpus, run.seed)
        weights, outcome = learn_pairs(weights, SHAPE, batches, stage("pairs", PAIR_STEPS))
    matcher = Matcher(SHAPE, corpus.targets.vocabulary, as_stored(weights), run.device)
    calibrate(matcher, data)
    heading = "Trained on open text and families. Scores on the validation pairs:"
    matcher.report = Report(heading, {"general": {"spearman": outcome.score}}, outcome)
    return matcher
