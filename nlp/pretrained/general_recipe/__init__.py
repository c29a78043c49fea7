"""The `general` matcher: distilled from a transformer, tuned on hard pairs, then calibrated."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pooch
from torch import Tensor

from nlp.matching.calibration import Calibration, fit_calibration, fit_no_answer
from nlp.matching.data import Pairs, TextGroups
from nlp.matching.matcher import Matcher
from nlp.matching.metrics import Report, Retrieval
from nlp.matching.signals import SIGNALS, SIMILARITIES, contrasts
from nlp.matching.training import replay
from nlp.matching.training.distill import Targets, Teacher, distill, distillation_loss
from nlp.matching.training.initialize import InitialModel
from nlp.matching.training.pairs import pair_loss, pair_validation
from nlp.pretrained.general_recipe.hard_pairs import hard_pairs, near_copies, synonym_groups
from nlp.pretrained.general_recipe.targets import SHAPE, make_targets
from rnnkit.model_folder import Weights, as_stored
from rnnkit.nn.optimizers import Schedule
from rnnkit.nn.training import Task, seeded, train
from rnnkit.settings import Outcome, Run

TEACHER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DISTILLATION_STEPS = 7000
# Steps on hard pairs, and the weight of the loss that ranks them by cosine. Near copies join last.
HARD_PAIR_STAGES = ((3600, 0.4), (3000, 1.5), (2400, 1.5))
_DISTILLATION_WEIGHT = 8  # beside the hard pairs' loss

# The network catches most conflicts in the triples by itself, which would leave the signals that
# back it up with no weight. So the calibration starts from the belief that they matter.
_PRIOR = Calibration(
    dict.fromkeys(("negation", "number", "opposite", "swap", "doubt"), 3.0)
    | {"alternative": 1.5, "extra_number": 0.7}
)
# Real text is untidier than the triples, so the fit is softened. How much was chosen on the dev
# splits of LCQMC and BQ.
_VETO, _SHARPNESS = 0.7, 0.55


def build(data: Path, run: Run) -> Matcher:
    """A `run` with a budget in steps gives each stage that many."""

    def stage(name: str, steps: int) -> Run:
        return Run(**run.or_steps(steps)).stage(name, 1)

    lines = [*contrasts().opposites, *contrasts().alternatives, synonym_groups()]
    words = [word for line in lines for side in line for word in side]
    texts = [text for row in replay.triples(held_out=False) for text in row]
    teacher = Teacher(TEACHER, pooch.os_cache("rnnkit") / "teacher")
    targets = make_targets(data, teacher, texts, words)
    weights, outcome = distill(targets, SHAPE, stage("distil", DISTILLATION_STEPS))
    for i, (steps, ranking) in enumerate(HARD_PAIR_STAGES):
        if outcome.finished:
            pairs = hard_pairs(data, targets, run.seed + i % 2)
            if i == len(HARD_PAIR_STAGES) - 1:
                pairs += near_copies(targets, run.seed)
            weights, outcome = _tune(weights, targets, pairs, ranking, stage(f"strict{i}", steps))
    matcher = Matcher(SHAPE, targets.vocabulary, as_stored(weights), run.device)
    _calibrate(matcher)
    heading = "Trained on open text. Scores on held-out triples:"
    matcher.report = Report(heading, {"general": {"spearman": outcome.score}}, outcome)
    return matcher


def _tune(
    weights: Weights, targets: Targets, pairs: Pairs, ranking: float, run: Run
) -> tuple[Weights, Outcome]:
    """Learn the pair head from hard pairs, while the vectors go on following the teacher."""
    vocabulary = targets.vocabulary
    with seeded(run) as device:
        network = InitialModel(SHAPE, vocabulary, weights).network(dropout=0.1).to(device)
        on_pairs, _ = pair_loss(network, pairs, vocabulary, 128, run.seed, ranking)
        on_teacher = distillation_loss(network, targets, 192, run.seed + 1)

        def loss(step: int) -> Tensor:
            return on_pairs(step) + _DISTILLATION_WEIGHT * on_teacher(step)

        validate = pair_validation(network, replay.as_pairs(replay.triples(True)), vocabulary)
        rates = ("embedding", 1.5), ("project", 0.3), ("features", 3.0), ("head", 3.0)
        schedule = Schedule(1.2e-3, 0.02, rates=rates, validations=1)
        outcome = train(Task(network, loss, validate, schedule), run)
    return network.weights(), outcome


def _calibrate(matcher: Matcher) -> None:
    """Fit both probabilities to triples that the network has not been trained on."""
    text, same, changed = map(list, zip(*replay.triples(held_out=True), strict=True))
    n, encode = len(text), matcher.encode_normalized
    cosines = encode(text) @ encode(same).T
    np.fill_diagonal(cosines, -1)
    nearest_other = [same[row] for row in cosines.argmax(axis=1)]
    signals = matcher.signals(text * 4 + same, same * 2 + changed + nearest_other + changed)[0]
    signals[:, SIGNALS.index("network")] = 0  # on loose paraphrases it does harm; "doubt" remains
    matches = np.arange(5 * n) < 2 * n
    fitted = fit_calibration(signals, matches, _PRIOR)
    weights = {k: w * (_SHARPNESS if k in SIMILARITIES else 1) for k, w in fitted.weights.items()}
    softened = Calibration(weights, fitted.bias * _SHARPNESS, veto=_VETO)
    matcher.calibration = softened.with_threshold(signals[n : 3 * n], matches[n : 3 * n])

    # For search, the triples are an FAQ with one question an entry.
    retrieval = Retrieval(TextGroups(text, np.arange(n)), TextGroups(same, np.arange(n)))
    matcher.search_calibration = fit_no_answer(*retrieval.search(encode, 2))
