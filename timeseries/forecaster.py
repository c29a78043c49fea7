"""Dated forecasts with ranges, and a verdict on whether to trust them."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rnnkit import limits, model_folder, ranks
from rnnkit.device import accelerator, check_device, explain_oom, limit_threads
from rnnkit.errors import InputError
from rnnkit.io.table import Source
from rnnkit.nn.recurrent import weights_of, with_weights
from rnnkit.settings import Cell, OnProgress, Outcome, PathLike, Run, check_cell
from timeseries import PRETRAINED_DIR
from timeseries.general.network import GeneralNetwork
from timeseries.general.predicting import predict_panel
from timeseries.metrics import base_rate
from timeseries.panel import Panel, as_frame
from timeseries.reading.panel import read_panel
from timeseries.settings import DEFAULT_FORECASTER, Layout, Names, as_list, check_horizon
from timeseries.trained.network import Reader, TrainedNetwork
from timeseries.trained.training import Predict, Split, design_for, learn
from timeseries.trained.windows import ModelConfig

if TYPE_CHECKING:
    from timeseries.backtest import Backtest

_TASK = "forecaster"
_LARGE_JOB = 20_000  # series
_FEWEST_WINDOWS = 50


class Forecaster:
    """Get one from `load` or `fit`. Extra keywords say how to read a table: see `Layout`."""

    def __init__(
        self,
        network: GeneralNetwork | TrainedNetwork,
        card: str = "",
        device: str = "auto",
        layout: Layout = Layout(),
    ) -> None:
        check_device(device)
        self.network, self.card, self.device, self.layout = (
            network.cpu().eval(),
            card,
            device,
            layout,
        )
        self.horizon = self.design.horizon if self.design else None  # the default, after `fit`
        self.outcome: Outcome | None = None
        self.choice = ""  # after `fit`: which model was kept, and why

    @classmethod
    def load(cls, model: PathLike = DEFAULT_FORECASTER, device: str = "auto") -> Forecaster:
        """Open a bundled model by name, or a model folder."""
        with model_folder.opened(model, _TASK, PRETRAINED_DIR) as stored:
            design = stored.config["design"]
            network = (
                TrainedNetwork(ModelConfig(**design), stored.vocabulary)
                if design
                else GeneralNetwork()
            )
            layout = Layout(**stored.config["layout"])
            opened = cls(with_weights(network, stored.weights), stored.card, device, layout)
            opened.horizon = stored.config["horizon"]
            return opened

    @staticmethod
    def bundled() -> list[str]:
        return model_folder.bundled(PRETRAINED_DIR, _TASK)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        config = {
            "design": self.design and asdict(self.design),
            "layout": asdict(self.layout),
            "horizon": self.horizon,
        }
        series = self.network.series if isinstance(self.network, TrainedNetwork) else []
        model_folder.save(
            path,
            _TASK,
            model_folder.Stored(config, weights_of(self.network), series, self.card),
            overwrite,
        )

    @property
    def design(self) -> ModelConfig | None:
        """What a model that was trained on a table reads; None for `general`."""
        return self.network.design if isinstance(self.network, TrainedNetwork) else None

    @classmethod
    def fit(
        cls,
        table: Source,
        horizon: int,
        *,
        inputs: Sequence[str] | None = None,
        known: Names = None,
        lookback: int | None = None,
        validation: int | None = None,
        holdout: int = 0,
        seconds: float | None = None,
        steps: int | None = None,
        cell: Cell = "lstm",
        seed: int = 0,
        device: str = "auto",
        checkpoint: PathLike | None = None,
        progress: OnProgress | None = None,
        **layout: Any,
    ) -> Forecaster:
        """Train on a table, and keep the result only if it beats `general` on validation.

        The last `holdout` steps are not used at all, and the `validation` before them only judge.
        """
        check_horizon(horizon)
        check_cell(cell)
        run, how = Run(seconds, steps, seed, device, checkpoint, progress), Layout(**layout)
        named = None if inputs is None else [*as_list(inputs), *as_list(known)]
        panel = read_panel(table, how, named)
        kept = cls.load(device=device)
        kept.layout, kept.horizon = replace(how, encoding=None, day_first=None), horizon
        split = Split.of(panel, horizon, validation, holdout)
        if split.windows < _FEWEST_WINDOWS:
            kept.choice = (
                f"Kept general: {split.windows} training windows are too few to learn from."
            )
            return kept
        error = split.validation_error()
        design = design_for(split, cell, panel.known_inputs(known, horizon), lookback)
        network, outcome = learn(split, design, error, run)
        own, general = error(Reader(network, panel).predict), error(kept.predictor(panel))
        measure = "Brier score" if panel.is_yes_no else "error"
        scores = (
            f"on validation, the trained {cell.upper()}'s {measure} is {own:.4f} and "
            f"general's {general:.4f}."
        )
        if own < general:
            card = (
                f"# A trained forecaster\n\nIt forecasts {', '.join(design.targets[:20])}, "
                f"{design.calendar}, {horizon} steps ahead; {scores}\n"
            )
            kept = cls(network, card, device, replace(kept.layout, target=design.targets))
        kept.outcome, kept.choice = (
            outcome,
            f"Kept {'the trained model' if own < general else 'general'}: {scores}",
        )
        return kept

    def read(self, table: Source | Panel, **layout: Any) -> Panel:
        """Read a table once, to pass to several of the calls below."""
        if isinstance(table, Panel):
            return table
        how = replace(self.layout, **{k: v for k, v in layout.items() if v is not None})
        if (design := self.design) is None:
            return read_panel(table, how)
        panel = read_panel(table, how, design.inputs, design.calendar)
        if panel.targets != len(design.targets):
            raise InputError(
                f"This model forecasts {', '.join(design.targets)}. Use general for others."
            )
        return replace(
            panel,
            columns=design.targets + design.inputs,
            periods=(design.periods[0], design.periods[1]),
            is_yes_no=design.yes_no,
        )

    def predictor(self, panel: Panel) -> Predict:
        """A function from series, rows and a horizon to the quantiles from those rows on."""
        limit_threads()
        network = self.network
        predict_part: Predict = partial(base_rate, panel)
        if gpu := accelerator(self.device, len(panel.block) >= _LARGE_JOB):
            with explain_oom():
                network = copy.deepcopy(network).to(gpu)
        if isinstance(network, TrainedNetwork):
            predict_part = Reader(network, panel).predict
        elif not panel.is_yes_no:
            predict_part = partial(predict_panel, network, panel)

        def predict(series: np.ndarray, rows: np.ndarray, horizon: int) -> np.ndarray:
            def part(own: slice) -> np.ndarray:
                with explain_oom():
                    return predict_part(series[own], rows[own], horizon)

            return ranks.spread(part, len(series))

        return predict

    def checked(
        self, table: Source | Panel, horizon: int | None, layout: dict[str, Any]
    ) -> tuple[Panel, int]:
        """The table as read, and the horizon, once they are known to suit this model."""
        design, horizon = self.design, self.horizon if horizon is None else horizon
        if horizon is None:
            raise InputError("Give a horizon: the number of steps to forecast.")
        check_horizon(horizon)
        if design and horizon > design.horizon:
            raise InputError(f"This model was trained for a horizon of {design.horizon} at most.")
        panel = self.read(table, **layout)
        if 5 * horizon * len(panel.block) > (cells := limits.current().cells):
            raise InputError(f"Series times horizon may be {cells // 5:,}. Split the table.")
        return panel, horizon

    def forecast(
        self, table: Source | Panel, horizon: int | None = None, **layout: Any
    ) -> pd.DataFrame:
        """unique_id, ds, forecast, lo_80, hi_80, lo_95, hi_95; `attrs` has repairs and failed."""
        panel, horizon = self.checked(table, horizon, layout)
        series, rows = np.arange(len(panel.block)), panel.ends[panel.block]
        stamps, steps = panel.calendar.following(panel.last[panel.block], horizon)
        if design := self.design:
            steps = np.minimum(steps, design.horizon)  # holidays can push the last dates past it
            panel.check_known(design.known, steps)
        quantiles = self.predictor(panel)(series, rows, int(steps.max()))
        return as_frame(panel, series, stamps, quantiles[series[:, None], steps - 1])

    def backtest(
        self,
        table: Source | Panel,
        horizon: int | None = None,
        cuts: int | None = None,
        **layout: Any,
    ) -> Backtest:
        """Errors beside the baselines', coverage and a verdict, from `cuts` points in the past.

        A trained model is never tested on dates that it was trained on.
        """
        from timeseries.backtest import backtest

        panel, horizon = self.checked(table, horizon, layout)
        return backtest(self.predictor(panel), panel, horizon, cuts, *self.seen_until(panel))

    def seen_until(self, panel: Panel) -> tuple[int | None, str]:
        """The stamp after which it may be tested, and a caveat if those dates are not new."""
        if (design := self.design) is None:
            return None, ""
        if panel.last.max() > design.validated_until:
            return design.validated_until, ""
        return design.trained_until, "These dates also chose the model, which flatters it a little."

    def plot(
        self, table: Source | Panel, forecast: pd.DataFrame, path: PathLike, **layout: Any
    ) -> None:
        """Draw the first few series and their forecasts, as .png, .svg or .pdf."""
        from timeseries.plot import plot

        plot(self.read(table, **layout), forecast, path)
