"""Dated forecasts with ranges, and a verdict on whether to trust them."""

from __future__ import annotations

import copy
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from rnnkit import limits, model_folder, ranks
from rnnkit.charts import save_charts
from rnnkit.device import accelerator, check_device, explain_oom, limit_threads
from rnnkit.errors import InputError
from rnnkit.messages import Message
from rnnkit.nn.recurrent import get_weights, load_weights
from rnnkit.options import takes
from rnnkit.settings import Outcome, PathLike, Source
from timeseries import PRETRAINED_DIR
from timeseries.backtest import Backtest, Cutoffs
from timeseries.general.network import GeneralNetwork
from timeseries.general.predict import predict_panel
from timeseries.metrics import base_rate
from timeseries.panel import Panel, Predict
from timeseries.plot import forecast_charts
from timeseries.reading.panel import read_panel
from timeseries.settings import (
    DEFAULT_FORECASTER,
    MAX_HORIZON,
    BacktestOptions,
    ForecasterFitOptions,
    ForecastOptions,
    Layout,
    as_list,
)
from timeseries.trained.network import Predictor, TrainedNetwork
from timeseries.trained.training import Split, choose_config, train_network
from timeseries.trained.windows import ModelConfig

_TASK = "forecaster"
_LARGE_JOB = 20_000  # series that make a GPU worth starting
_MIN_WINDOWS, _MAX_PLOTS = 50, 6
_CONFIG_KEY = "design"  # what config.json calls the `ModelConfig`


@dataclass(eq=False, repr=False)
class Forecaster:
    """Get one from `load` or `fit`. Threads may share it."""

    network: GeneralNetwork | TrainedNetwork
    device: str = "auto"
    card: str = ""
    layout: Layout = Layout()  # `fit` leaves its layout and horizon as defaults for later calls
    horizon: int | None = None
    outcome: Outcome | None = None  # how `fit` went; not saved
    choice: str = ""  # which model `fit` kept, and why; not saved

    def __post_init__(self) -> None:
        check_device(self.device)
        self.network.cpu().eval()

    @classmethod
    def load(cls, model: PathLike = DEFAULT_FORECASTER, device: str = "auto") -> Forecaster:
        """Open a bundled model by name, or a model folder."""
        stored = model_folder.load(model, _TASK, PRETRAINED_DIR)
        network: GeneralNetwork | TrainedNetwork
        if stored.config.get(_CONFIG_KEY):
            network = TrainedNetwork(stored.section(_CONFIG_KEY, ModelConfig), stored.vocabulary)
        else:
            network = GeneralNetwork()
        stored.require_shapes({name: tuple(w.shape) for name, w in network.state_dict().items()})
        layout, horizon = stored.section("layout", Layout), stored.config.get("horizon")
        stored.require(horizon is None or horizon in range(1, MAX_HORIZON + 1), model_folder.CONFIG)
        return cls(load_weights(network, stored.weights), device, stored.card, layout, horizon)

    @staticmethod
    def bundled() -> list[str]:
        return model_folder.bundled(PRETRAINED_DIR, _TASK)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        config = {
            _CONFIG_KEY: self.config and asdict(self.config),
            "layout": asdict(self.layout),
            "horizon": self.horizon,
        }
        series = self.network.series if isinstance(self.network, TrainedNetwork) else []
        stored = model_folder.Stored(config, get_weights(self.network), series, self.card)
        model_folder.save(path, _TASK, stored, overwrite)

    @property
    def config(self) -> ModelConfig | None:
        """What a model that was trained on a table reads; None for `general`."""
        return self.network.config if isinstance(self.network, TrainedNetwork) else None

    @classmethod
    @takes(ForecasterFitOptions)
    def fit(cls, table: Source, *, options: ForecasterFitOptions) -> Forecaster:
        """Train on a table, and keep the result only if it beats `general` on validation.

        The last `holdout` steps are not used at all, and the `validation` before them only judge.
        """
        horizon, known, cell = options.horizon, options.known, options.cell or "lstm"
        inputs = None if options.inputs is None else as_list(options.inputs) + as_list(known)
        panel = read_panel(table, options, inputs)
        layout = Layout(**options.keywords(Layout, encoding=None, day_first=None))
        general = replace(cls.load(device=options.device), layout=layout, horizon=horizon)
        split = Split.of(panel, horizon, options.validation, options.holdout)
        if split.windows < _MIN_WINDOWS:
            choice = Message(
                "Kept general: {count} training windows are too few to learn from.",
                count=split.windows,
            )
            return replace(general, choice=choice)
        error = split.validation_error()
        config = choose_config(split, cell, panel.known_inputs(known, horizon), options.lookback)
        network, outcome = train_network(split, config, error, options)
        trained_error = error(Predictor(network, panel).predict)
        general_error = error(general.predictor(panel))
        scores = Message(
            "on validation, the trained {cell}'s {measure} is {trained:.4f} and general's "
            "{general:.4f}",
            cell=cell.upper(),
            measure=Message("Brier score") if panel.is_yes_no else Message("scaled error"),
            trained=trained_error,
            general=general_error,
        )
        if trained_error >= general_error:
            choice = Message("Kept general: {scores}.", scores=scores)
            return replace(general, outcome=outcome, choice=choice)
        card = (
            f"# A trained forecaster\n\nIt forecasts {', '.join(config.targets[:20])}, "
            f"{config.calendar}, {horizon} steps ahead; {scores}.\n"
        )
        choice = Message("Kept the trained model: {scores}.", scores=scores)
        layout = replace(layout, target=config.targets)
        return cls(network, options.device, card, layout, horizon, outcome, choice)

    @takes(ForecastOptions)
    def forecast(self, table: Source | Panel, *, options: ForecastOptions) -> pd.DataFrame:
        """unique_id, ds, forecast, lo_80, hi_80, lo_95, hi_95; `attrs` has repairs and failed."""
        panel, horizon = self.prepare(table, options)
        series, rows = np.arange(len(panel.block)), panel.series_ends
        stamps, steps = panel.calendar.following(panel.last[panel.block], horizon)
        if config := self.config:
            steps = np.minimum(steps, config.horizon)  # holidays can push the last dates past it
            panel.check_known(config.known, steps)
        quantiles = self.predictor(panel)(series, rows, int(steps.max()))
        return panel.forecast_frame(series, stamps, quantiles[series[:, None], steps - 1])

    @takes(BacktestOptions)
    def backtest(self, table: Source | Panel, *, options: BacktestOptions) -> Backtest:
        """Errors beside the baselines', coverage and a verdict, from `cuts` points in the past.

        A trained model is never tested on dates that it was trained on.
        """
        panel, horizon = self.prepare(table, options)
        after, caveat = self.testable_after(panel)
        cutoffs = Cutoffs.in_past(panel, horizon, options.cuts, after)
        quantiles = self.predictor(panel)(cutoffs.series, cutoffs.rows, horizon)
        return Backtest.of(cutoffs, quantiles, caveat)

    @takes(Layout)
    def plot(
        self, table: Source | Panel, forecast: pd.DataFrame, path: PathLike, *, options: Layout
    ) -> None:
        """Draw the first few series and their forecasts, as .png, .svg or .pdf."""
        panel = self.read(table, **options.keywords())
        charts = forecast_charts(panel, forecast, _MAX_PLOTS)
        title = f"The first {len(charts)} of {len(panel.block):,} series"
        save_charts(charts, path, title if len(charts) < len(panel.block) else "")

    @takes(Layout)
    def read(self, table: Source | Panel, *, options: Layout) -> Panel:
        """Read a table once, to pass to several of the calls above."""
        stated = {name: value for name, value in options.keywords().items() if value is not None}
        if isinstance(table, Panel):
            if stated:
                raise InputError("This table has been read already. Give its options to `read`.")
            return table
        layout = replace(self.layout, **stated)
        if (config := self.config) is None:
            return read_panel(table, layout)
        panel = read_panel(table, layout, config.inputs, config.calendar)
        if panel.n_targets != len(config.targets):
            raise InputError(
                "This model forecasts {targets}. Use general for others.",
                targets=", ".join(config.targets),
            )
        columns, periods = config.targets + config.inputs, (config.periods[0], config.periods[1])
        return replace(panel, columns=columns, periods=periods, is_yes_no=config.yes_no)

    def prepare(self, table: Source | Panel, options: ForecastOptions) -> tuple[Panel, int]:
        """The table as read, and the horizon, once they are known to suit this model."""
        if not (horizon := int(options.horizon or self.horizon or 0)):
            raise InputError("Give {--horizon}: the number of steps to forecast.")
        if self.config and horizon > (limit := self.config.horizon):
            raise InputError("This model was trained for a horizon of {most} at most.", most=limit)
        panel = self.read(table, **options.keywords(Layout))
        if horizon * len(panel.block) > (limit := limits.current().cells // 5):
            raise InputError("Series times horizon may be {most:,}. Split the table.", most=limit)
        return panel, horizon

    def predictor(self, panel: Panel) -> Predict:
        """This model on this table, with the series shared out among the ranks."""
        limit_threads()
        network = self.network
        predict_shard: Predict = partial(base_rate, panel)
        if gpu := accelerator(self.device, len(panel.block) >= _LARGE_JOB):
            with explain_oom():
                network = copy.deepcopy(network).to(gpu)
        if isinstance(network, TrainedNetwork):
            predict_shard = Predictor(network, panel).predict
        elif not panel.is_yes_no:
            predict_shard = partial(predict_panel, network, panel)

        def predict(series: np.ndarray, rows: np.ndarray, horizon: int) -> np.ndarray:
            def shard(part: slice) -> np.ndarray:
                with explain_oom():
                    return predict_shard(series[part], rows[part], horizon)

            return ranks.map_rows(shard, len(series))

        return predict

    def testable_after(self, panel: Panel) -> tuple[int | None, str]:
        """The stamp after which it may be tested, and a caveat if those dates are not new."""
        if (config := self.config) is None:
            return None, ""
        if panel.last.max() > config.validated_until:
            return config.validated_until, ""
        caveat = Message("These dates also chose the model, which flatters it a little.")
        return config.trained_until, caveat
