"""The last stage: fit both scores to written rows that the network has not been trained on."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from nlp.matching.calibration import Calibration, fit_calibration
from nlp.matching.data import Grouped
from nlp.matching.model import Model
from nlp.matching.signals import LIKENESS, SIGNALS
from nlp.matching.training import replay
from nlp.matching.training.groups import Trial, fit_no_answer

# The network catches most conflicts in these rows by itself, which would leave the signals that
# back it up with no weight. So the fit starts from the belief that they matter.
_PRIOR = Calibration(
    dict.fromkeys(("negation", "number", "opposite", "swap", "doubt"), 3.0)
    | {"alternative": 1.5, "extra_number": 0.7}
)
# Real text is untidier than written rows, so the fit is softened. How much was chosen on the
# dev splits of LCQMC and BQ.
_VETO, _SHARPNESS = 0.7, 0.55


def calibrated(model: Model) -> Model:
    text, same, changed = map(list, zip(*replay.triples(held_back=True), strict=True))
    cosines = model.encode(text) @ model.encode(same).T
    np.fill_diagonal(cosines, -1)
    nearest_other = [same[row] for row in cosines.argmax(axis=1)]
    n = len(text)
    signals = model.signals(text * 4 + same, same * 2 + changed + nearest_other + changed)[0]
    signals[:, SIGNALS.index("network")] = 0  # on loose paraphrases it does harm; "doubt" remains
    matches = np.arange(5 * n) < 2 * n
    fitted = fit_calibration(signals, matches, _PRIOR)
    weights = {k: w * (_SHARPNESS if k in LIKENESS else 1) for k, w in fitted.weights.items()}
    strict = Calibration(weights, fitted.bias * _SHARPNESS, veto=_VETO)

    # For search, the rows are an FAQ with one question an entry.
    trial = Trial(Grouped(text, np.arange(n)), Grouped(same, np.arange(n)))
    return replace(
        model,
        calibration=strict.with_threshold(signals[n : 3 * n], matches[n : 3 * n]),
        search=fit_no_answer(*trial.search(model.encode, 2)),
    )
