"""Train the `general` network on an endless supply of synthetic series."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from rnnkit.model_folder import Weights
from rnnkit.nn.optimizers import Schedule
from rnnkit.nn.recurrent import get_weights
from rnnkit.nn.training import Task, seeded, train
from rnnkit.settings import Outcome, Run
from timeseries.general.features import describe
from timeseries.general.network import GeneralNetwork
from timeseries.general.synthetic import synthetic
from timeseries.quantiles import pinball
from timeseries.settings import MEDIAN

_BATCH = 256


def pretrain(run: Run) -> tuple[Weights, Outcome]:
    """Pinball loss, scaled as in MASE by each series' mean seasonal naive error."""
    with seeded(run) as device:
        network = GeneralNetwork().to(device)

        def loss(step: int, size: int = _BATCH) -> Tensor:
            batch = synthetic(size, np.random.default_rng([run.seed, step, size]))
            starts, ends = batch.offsets[:-1], batch.offsets[1:]
            may_log = np.ones(size, bool)
            features = describe(batch.values, starts, ends, batch.periods, batch.ahead, may_log)
            logged, centre, noise, naive_error, _ = features.scaling.T[..., None]
            with np.errstate(all="ignore"):
                actual = np.where(logged, np.log(np.maximum(batch.actual, 0)), batch.actual)
                actual = np.where(noise > 1e-9, (actual - centre) / noise, np.nan).clip(-1e4, 1e4)
                discount = np.maximum(batch.ahead / batch.horizon[:, None], 1)
                weights = np.nan_to_num(noise / naive_error) / discount
            ahead, actual, weights = (
                torch.tensor(x, dtype=torch.float32, device=device)
                for x in (batch.ahead, actual, weights)
            )
            quantiles = network(features, ahead)
            # A series that explodes would swamp the batch, so past a point it counts no more.
            errors = (quantiles[..., MEDIAN].detach() - actual).abs() * weights
            excess = (errors.nanmean(1, keepdim=True).nan_to_num() / 8).clamp(min=1)
            return pinball(quantiles, actual, weights / excess)

        schedule = Schedule(3e-3, 0.02, validations=4)
        outcome = train(Task(network, loss, lambda: -loss(0, 4096).item(), schedule), run)
    return get_weights(network), outcome
