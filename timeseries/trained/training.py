"""Split a table in time, size a network for it, and train it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from torch import Tensor
from torch.nn import functional

from rnnkit import ranks
from rnnkit.device import to_device
from rnnkit.errors import InputError
from rnnkit.model_folder import as_stored
from rnnkit.nn.checkpoint import fingerprint
from rnnkit.nn.optimizers import Schedule
from rnnkit.nn.recurrent import get_weights, load_weights
from rnnkit.nn.training import Task, seeded, train
from rnnkit.settings import Cell, Outcome, Run
from timeseries.panel import Panel, Predict
from timeseries.quantiles import pinball
from timeseries.settings import MAX_LOOKBACK, MEDIAN
from timeseries.trained.network import Predictor, TrainedNetwork
from timeseries.trained.windows import ModelConfig

_BATCH = 128
_EPOCHS = 18  # at horizon 1; longer windows overlap, and so overfit sooner
_VALIDATION_WINDOWS = 3000
_MIN_HISTORY = 4  # rows before the origin of a training window


@dataclass(frozen=True)
class Split:
    """For each series, the rows where it starts, where training stops, and where validation does.

    The cuts fall on the same dates in every series, so that none learns another's future.
    """

    panel: Panel
    horizon: int
    starts: np.ndarray
    train_ends: np.ndarray
    validation_ends: np.ndarray
    trained_until: int  # the stamps of the last row of each part
    validated_until: int

    @classmethod
    def of(cls, panel: Panel, horizon: int, validation: int | None, holdout: int) -> Split:
        if validation is not None and validation < horizon:
            raise InputError("{--validation} must cover the horizon.")
        starts, ends = panel.series_starts, panel.series_ends
        newest = panel.last.max(keepdims=True)
        # Where each series would end if it ran to the table's newest date.
        present = ends + panel.calendar.steps(panel.last[panel.block], newest)
        validation = validation or max(horizon, int(0.15 * (np.median(ends - starts) - holdout)))
        back = np.array([holdout + validation, holdout])
        train_ends, validation_ends = (np.clip(present - steps, starts, ends) for steps in back)
        stamps = panel.calendar.shifted(newest, -back).tolist()
        return cls(panel, horizon, starts, train_ends, validation_ends, *stamps)

    def origins(
        self, first: np.ndarray, stop: np.ndarray, count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Forecast origins, as series and rows, drawn uniformly from `first` up to `stop`."""
        sizes = np.maximum(stop - first, 0)
        total = sizes.sum()
        drawn = np.arange(total) if total <= count else rng.integers(total, size=count)
        series = np.searchsorted(sizes.cumsum(), drawn, side="right")
        return series, first[series] + drawn - (sizes.cumsum() - sizes)[series]

    @cached_property
    def _sample(self) -> tuple[np.ndarray, np.ndarray]:
        return self.origins(self.starts, self.train_ends, 500_000, np.random.default_rng(0))

    @cached_property
    def spreads(self) -> np.ndarray:
        """Each series' standard deviation over its training rows."""
        series, rows = self._sample
        values = self.panel.values[self.panel.target[series], rows]
        return _moments(values, series, len(self.starts))[1]

    def moments(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and spread of each column, over the training rows."""
        rows = self._sample[1]
        values = self.panel.values[columns[:, None], rows].ravel()
        return _moments(values, np.arange(len(columns)).repeat(len(rows)), len(columns))

    def actual(self, series: np.ndarray, rows: np.ndarray, stop: np.ndarray) -> np.ndarray:
        """The (series, horizon) values from `rows` on, with NaN from each series' `stop`."""
        steps = np.arange(self.horizon)
        values = self.panel.window(series, rows, steps)
        return np.where(rows[:, None] + steps < stop[series, None], values, np.nan)

    def validation_error(self) -> Callable[[Predict], float]:
        """A model's mean absolute error in each series' spreads; for yes/no, its Brier score."""
        first = np.maximum(self.train_ends, self.starts + 2)
        ends = self.validation_ends
        stop = np.maximum(ends - self.horizon + 1, np.minimum(first + 1, ends))
        series, rows = self.origins(first, stop, _VALIDATION_WINDOWS, np.random.default_rng(0))
        actual, spread = self.actual(series, rows, ends), self.spreads
        if np.isnan(actual).all():
            raise InputError("The table is too short to hold any of it back for validation.")

        def error(predict: Predict) -> float:
            errors = np.abs(predict(series, rows, self.horizon)[..., MEDIAN] - actual)
            terms = errors**2 if self.panel.is_yes_no else errors / spread[series, None]
            return float(np.nanmean(terms))

        return error

    @property
    def windows(self) -> int:
        """How many there are to train on."""
        return int(np.maximum(self.train_ends - self.starts - _MIN_HISTORY, 0).sum())


def _moments(values: np.ndarray, groups: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Each group's mean and spread. A constant group gets a spread that is safe to divide by."""
    observed = np.isfinite(values)
    groups, x = groups[observed], values[observed]
    count = np.maximum(np.bincount(groups, minlength=size), 1)
    mean = np.bincount(groups, x, size) / count
    spread = np.sqrt(np.bincount(groups, (x - mean[groups]) ** 2, size) / count)
    return mean, np.where(spread > 0, spread, np.abs(mean) + 1)


def choose_config(split: Split, cell: Cell, known: list[str], lookback: int | None) -> ModelConfig:
    """By default it looks back five seasons or horizons, in at most 24 segments."""
    panel, period = split.panel, split.panel.periods[0]
    longest = min(max(8, int(np.median(split.train_ends - split.starts)) // 2), MAX_LOOKBACK)
    lookback = lookback or min(max(5 * period, 5 * split.horizon, 16), longest)
    segment = -(-lookback // 24)
    targets = panel.columns[: panel.n_targets]
    past = [name for name in panel.columns[panel.n_targets :] if name not in known]
    columns = np.array([panel.columns.index(name) for name in targets + past + known])
    means, spreads = split.moments(columns)
    by_target = (split.spreads[panel.target == target] for target in range(panel.n_targets))
    floors = [0.05 * float(min(series_spreads, default=1)) for series_spreads in by_target]
    return ModelConfig(
        cell, split.horizon, segment, -(-lookback // segment), panel.calendar.name,
        list(panel.periods), targets, past, known, panel.is_yes_no, means.tolist(),
        spreads.tolist(), floors, split.trained_until, split.validated_until,
    )  # fmt: skip


def train_network(
    split: Split, config: ModelConfig, error: Callable[[Predict], float], run: Run
) -> tuple[TrainedNetwork, Outcome]:
    panel, spread = split.panel, split.spreads
    with seeded(run) as device:
        network = TrainedNetwork(config, list(map(str, panel.names))).to(device)
        predictor = Predictor(network, panel)

        def loss(step: int) -> Tensor:
            rng = np.random.default_rng([run.seed, step])
            drawn = split.origins(split.starts + _MIN_HISTORY, split.train_ends, _BATCH, rng)
            series, rows = map(ranks.shard, drawn)
            quantiles, windows = predictor(series, rows)
            actual = split.actual(series, rows, split.train_ends)
            if config.yes_no:
                labels = to_device(actual, device)
                return functional.binary_cross_entropy_with_logits(
                    quantiles[..., MEDIAN], labels.nan_to_num(), labels.isfinite().float()
                )
            target = (actual - windows.centre) / windows.scale
            weights = windows.scale / spread[series, None]
            return pinball(quantiles, to_device(target, device), to_device(weights, device))

        enough = max(500, _EPOCHS * split.windows / _BATCH / config.horizon**0.6)
        schedule = Schedule(3e-3, 0.1, enough_steps=enough, validations=6, patience=6)
        # Checkpoints know the configuration's class by the name that config.json gives it.
        settings = repr(config).replace("ModelConfig", "Design", 1).encode()
        data = fingerprint(panel.values, np.frombuffer(settings, np.uint8))
        outcome = train(Task(network, loss, lambda: -error(predictor.predict), schedule, data), run)
    return load_weights(network, as_stored(get_weights(network))), outcome
