"""A recurrent layer over segments of the past, and a small head for each step ahead."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from rnnkit.device import to_device
from rnnkit.nn.recurrent import Recurrent
from timeseries.panel import Panel
from timeseries.quantiles import quantiles_around
from timeseries.settings import MEDIAN
from timeseries.trained.windows import TIME_FEATURES, ModelConfig, Windows, gather

_HIDDEN, _STEP, _DROPOUT = 96, 64, 0.2
_MAX_EMBEDDED = 1000


class TrainedNetwork(nn.Module):
    """`series` names the series that get an embedding. Any other gets row 0."""

    def __init__(self, config: ModelConfig, series: list[str]) -> None:
        super().__init__()
        self.config, self.series = config, series[:_MAX_EMBEDDED]
        width = config.segment * (3 + 2 * len(config.inputs))
        self.segment = nn.Sequential(nn.Linear(width, _HIDDEN), nn.GELU(), nn.Dropout(_DROPOUT))
        self.recurrent = Recurrent(config.cell, _HIDDEN, _HIDDEN)
        # `who` embeds the series and `when` the step ahead. Saved weights know them by these names.
        zeros = torch.zeros(1 + len(self.series), _HIDDEN)
        self.who = nn.Embedding.from_pretrained(zeros, freeze=False)
        self.summary = nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(2 * _HIDDEN + 1, _STEP))
        self.step = nn.Linear(2 + TIME_FEATURES + len(config.known), _STEP)
        self.when = nn.Parameter(torch.zeros(config.horizon, _STEP))
        self.head = nn.Sequential(
            nn.GELU(), nn.Linear(_STEP, _STEP), nn.GELU(), last := nn.Linear(_STEP, 8)
        )
        last.weight.data *= 0.1

    def forward(self, windows: Windows, series_ids: np.ndarray, log_scale: np.ndarray) -> Tensor:
        """(batch, horizon, quantiles) on the window's scale; for yes/no, the median is a logit."""
        arrays = windows.past, windows.future, series_ids, log_scale
        past, future, ids, magnitude = (to_device(x, self.when.device) for x in arrays)
        segments = self.segment(past.view(len(past), self.config.segments, -1))
        segments = segments + self.who(ids)[:, None]
        states = self.recurrent(segments)[0]
        summary = self.summary(torch.cat([states[:, -1], segments[:, -1], magnitude], 1))
        out = self.head(summary[:, None] + self.step(future) + self.when).float()
        median = out[..., 0]
        if not self.config.yes_no:  # add a learned mix of the seasonal lags and the window's mean
            window_mean = past[:, None, :, 0].mean(-1, keepdim=True).expand(-1, future.shape[1], 1)
            anchors = torch.cat([future[..., :2], window_mean], -1)
            median = median + (out[..., 1:4] * anchors).sum(-1)
        return quantiles_around(median, out[..., 4:] - 0.5)


class Predictor:
    """A network and the table that it runs on."""

    def __init__(self, network: TrainedNetwork, panel: Panel) -> None:
        self.network, self.panel = network, panel
        number = {name: i for i, name in enumerate(network.series, 1)}
        self.series_ids = np.array([number.get(str(name), 0) for name in panel.names])

    def __call__(self, series: np.ndarray, rows: np.ndarray) -> tuple[Tensor, Windows]:
        config = self.network.config
        windows = gather(config, self.panel, series, rows)
        spread = np.array(config.spreads)[self.panel.target[series, None]]
        log_scale = np.log(windows.scale / spread).astype(np.float32)
        return self.network(windows, self.series_ids[series], log_scale), windows

    @torch.no_grad()
    def predict(self, series: np.ndarray, rows: np.ndarray, horizon: int) -> np.ndarray:
        config, panel = self.network.config, self.panel
        out = np.empty((len(series), horizon, 5))
        batch_size = max(1, 200_000 // (config.lookback + 8 * config.horizon))
        for batch in (slice(i, i + batch_size) for i in range(0, len(series), batch_size)):
            quantiles, windows = self(series[batch], rows[batch])
            if config.yes_no:
                out[batch] = quantiles[:, :horizon, MEDIAN, None].sigmoid().cpu().numpy()
                continue
            scaled = quantiles[:, :horizon].cpu().numpy()
            y = windows.centre[..., None] + windows.scale[..., None] * scaled
            past = panel.window(series[batch], rows[batch], np.arange(-config.lookback, 0))
            signed = (past < 0).any(axis=1) | panel.signed[panel.target[series[batch]]]
            out[batch] = np.where(signed[:, None, None], y, np.maximum(y, 0))
        return out
