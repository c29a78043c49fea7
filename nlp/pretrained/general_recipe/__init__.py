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
from nlp.matching.settings import Shape
from nlp.matching.signals import SIGNALS, SIMILARITIES, contrasts
from nlp.matching.training import replay
from nlp.matching.training.distill import Targets, Teacher, distill, distillation_loss
from nlp.matching.training.initialize import InitialModel
from nlp.matching.training.pairs import pair_loss, pair_validation
from nlp.pretrained.general_recipe import corpus, hard_pairs
from rnnkit.model_folder import Weights, as_stored
from rnnkit.nn.optimizers import Schedule
from rnnkit.nn.training import Task, seeded, train
from rnnkit.settings import Outcome, Run

TEACHER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SHAPE = Shape(embedding=224, projection=256)
DISTILLATION_STEPS = 7000
# Steps on hard pairs, and the weight of the loss that ranks them by cosine. Near copies join last.
HARD_PAIR_STAGES = ((3600, 0.4), (3000, 1.5), (2400, 1.5))
_DISTILLATION_WEIGHT = 8  # beside the hard pairs' loss

# The network catches most conflicts in the triples by itself, which would leave the signals that
# back it up with no weight. So the calibration gets a prior under which they matter.
_PRIOR = Calibration(
    dict.fromkeys(("negation", "number", "opposite", "swap", "doubt"), 3.0)
    | {"alternative": 1.5, "extra_number": 0.7}
)
# Real text is untidier than the triples, so the logits are scaled down and the veto is capped.
# Both were chosen on the dev splits of LCQMC and BQ.
_VETO, _LOGIT_SCALE = 0.7, 0.55


def build(data: Path, run: Run) -> Matcher:
    """A `run` with a budget in steps gives each stage that many."""

    def stage(name: str, steps: int) -> Run:
        return Run(**run.or_steps(steps)).stage(name, 1)

    lines = [*contrasts().opposites, *contrasts().alternatives, hard_pairs.synonym_groups()]
    words = [word for line in lines for side in line for word in side]
    texts = [text for row in replay.triples(held_out=False) for text in row]
    teacher = Teacher(TEACHER, pooch.os_cache("rnnkit") / "teacher")
    targets = corpus.make_targets(data, teacher, SHAPE, texts, words)
    weights, outcome = distill(targets, SHAPE, stage("distil", DISTILLATION_STEPS))
    for i, (steps, ranking_weight) in enumerate(HARD_PAIR_STAGES):
        if outcome.finished:
            pairs = hard_pairs.make_pairs(data, targets, run.seed + i % 2)
            if i == len(HARD_PAIR_STAGES) - 1:
                pairs += hard_pairs.near_copies(targets, run.seed)
            weights, outcome = _fine_tune(
                weights, targets, pairs, ranking_weight, stage(f"strict{i}", steps)
            )
    matcher = Matcher(SHAPE, targets.vocabulary, as_stored(weights), run.device)
    _calibrate(matcher)
    heading = "Trained on open text. Scores on held-out triples:"
    matcher.report = Report(heading, {"general": {"spearman": outcome.score}}, outcome)
    return matcher


def _fine_tune(
    weights: Weights, targets: Targets, pairs: Pairs, ranking_weight: float, run: Run
) -> tuple[Weights, Outcome]:
    """Learn the pair head from hard pairs, while the vectors go on following the teacher."""
    vocabulary = targets.vocabulary
    with seeded(run) as device:
        network = InitialModel(SHAPE, vocabulary, weights).network(dropout=0.1).to(device)
        on_pairs, _ = pair_loss(network, pairs, vocabulary, 128, run.seed, ranking_weight)
        on_teacher = distillation_loss(network, targets, 192, run.seed + 1)

        def loss(step: int) -> Tensor:
            return on_pairs(step) + _DISTILLATION_WEIGHT * on_teacher(step)

        validate = pair_validation(
            network, replay.as_pairs(replay.triples(held_out=True)), vocabulary
        )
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
    hard_negatives = [same[row] for row in cosines.argmax(axis=1)]
    signals = matcher.signals(text * 4 + same, same * 2 + changed + hard_negatives + changed)[0]
    signals[:, SIGNALS.index("network")] = 0  # on loose paraphrases it does harm; "doubt" remains
    matches = np.arange(5 * n) < 2 * n
    fitted = fit_calibration(signals, matches, _PRIOR)
    weights = {
        name: weight * (_LOGIT_SCALE if name in SIMILARITIES else 1)
        for name, weight in fitted.weights.items()
    }
    scaled = Calibration(weights, fitted.bias * _LOGIT_SCALE, veto=_VETO)
    matcher.calibration = scaled.with_threshold(signals[n : 3 * n], matches[n : 3 * n])

    # For search, the triples are an FAQ with one question an entry.
    retrieval = Retrieval(TextGroups(text, np.arange(n)), TextGroups(same, np.arange(n)))
    matcher.search_calibration = fit_no_answer(*retrieval.search(encode, 2))
