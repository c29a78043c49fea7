"""The `general` matcher: distilled from a transformer, then taught a strict score."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import pooch

from nlp.matching.matcher import Matcher
from nlp.matching.model import Model
from nlp.matching.report import Report
from nlp.matching.signals import contrasts
from nlp.matching.training import replay
from nlp.pretrained.general_recipe.calibrating import calibrated
from nlp.pretrained.general_recipe.distilling import distil
from nlp.pretrained.general_recipe.hard_pairs import hard_pairs, near_copies, synonym_groups
from nlp.pretrained.general_recipe.strictness import make_strict
from nlp.pretrained.general_recipe.targets import SHAPE, make_targets
from nlp.pretrained.general_recipe.teacher import Teacher
from rnnkit.model_folder import as_stored
from rnnkit.settings import Run

DISTILLING_STEPS = 7000
# Steps on hard pairs, and the weight of the loss that ranks them by cosine. Near copies join last.
STRICT_STAGES = ((3600, 0.4), (3000, 1.5), (2400, 1.5))


def build(data: Path, run: Run) -> Matcher:
    lines = [*contrasts().opposites, *contrasts().alternatives, synonym_groups()]
    words = [word for line in lines for side in line for word in side]
    texts = [text for row in replay.triples(held_back=False) for text in row]
    targets = make_targets(data, Teacher(pooch.os_cache("rnnkit") / "teacher"), texts, words)
    weights, outcome = distil(targets, replace(run, steps=DISTILLING_STEPS).stage("distil", 1))
    for stage, (steps, ranking) in enumerate(STRICT_STAGES):
        if outcome.ended != "interrupted":
            pairs, own = hard_pairs(data, targets, run.seed + stage % 2), replace(run, steps=steps)
            if stage == len(STRICT_STAGES) - 1:
                pairs += near_copies(targets, run.seed)
            weights, outcome = make_strict(
                weights, targets, pairs, own.stage(f"strict{stage}", 1), ranking
            )
    model = calibrated(Model(SHAPE, targets.vocabulary, as_stored(weights), run.device))
    scores = {"general": {"spearman": outcome.score}}
    return Matcher(model, report=Report("open text", "held-back written pairs", scores, outcome))
