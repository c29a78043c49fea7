"""A recurrent layer over segments of the past, and a small head for each step ahead."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from rnnkit.device import to_device
from rnnkit.nn.recurrent import Recurrent
from timeseries.panel import Panel
from timeseries.quantiles import around
from timeseries.settings import MEDIAN
from timeseries.trained.windows import TIME_FEATURES, ModelConfig, Windows, gather

_HIDDEN, _STEP, _DROPOUT = 96, 64, 0.2
_MAX_EMBEDDED = 1000


class TrainedNetwork(nn.Module):
    """`series` are the names of those that get a vector of their own."""

    def __init__(self, config: ModelConfig, series: list[str]) -> None:
        super().__init__()
        self.config, self.series = config, series[:_MAX_EMBEDDED]
        width = config.segment * (3 + 2 * len(config.inputs))
        self.segment = nn.Sequential(nn.Linear(width, _HIDDEN), nn.GELU(), nn.Dropout(_DROPOUT))
        self.recurrent = Recurrent(config.cell, _HIDDEN, _HIDDEN)
        # Embeddings of the series and of the step ahead. Saved weights know them by these names.
        self.who = nn.Embedding.from_pretrained(
            torch.zeros(1 + len(self.series), _HIDDEN), freeze=False
        )
        self.summary = nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(2 * _HIDDEN + 1, _STEP))
        self.step = nn.Linear(2 + TIME_FEATURES + len(config.known), _STEP)
        self.when = nn.Parameter(torch.zeros(config.horizon, _STEP))
        self.head = nn.Sequential(
            nn.GELU(), nn.Linear(_STEP, _STEP), nn.GELU(), last := nn.Linear(_STEP, 8)
        )
        last.weight.data *= 0.1

    def forward(self, windows: Windows, series_ids: np.ndarray, size: np.ndarray) -> Tensor:
        """(batch, horizon, quantiles) on the window's scale; for yes/no, the median is a logit."""
        past, future, ids, log_size = (
            to_device(x, self.when.device) for x in (windows.past, windows.future, series_ids, size)
        )
        segments = (
            self.segment(past.view(len(past), self.config.segments, -1)) + self.who(ids)[:, None]
        )
        states = self.recurrent(segments)[0]
        summary = self.summary(torch.cat([states[:, -1], segments[:, -1], log_size], 1))
        out = self.head(summary[:, None] + self.step(future) + self.when).float()
        window_mean = past[:, None, :, 0].mean(-1, keepdim=True).expand(-1, future.shape[1], 1)
        anchors = torch.cat([future[..., :2], window_mean], -1)
        median = (
            out[..., 0] if self.config.yes_no else out[..., 0] + (out[..., 1:4] * anchors).sum(-1)
        )
        return around(median, out[..., 4:] - 0.5)


class Predictor:
    """A network and the table that it runs on."""

    def __init__(self, network: TrainedNetwork, panel: Panel) -> None:
        self.network, self.panel = network, panel
        number = {name: i for i, name in enumerate(network.series, 1)}
        self.series_ids = np.array([number.get(str(name), 0) for name in panel.names])

    def __call__(self, series: np.ndarray, rows: np.ndarray) -> tuple[Tensor, Windows]:
        config = self.network.config
        windows = gather(config, self.panel, series, rows)
        size = np.log(windows.scale / np.array(config.spreads)[self.panel.target[series, None]])
        return self.network(windows, self.series_ids[series], size.astype(np.float32)), windows

    @torch.no_grad()
    def predict(self, series: np.ndarray, rows: np.ndarray, horizon: int) -> np.ndarray:
        config, panel = self.network.config, self.panel
        out = np.empty((len(series), horizon, 5))
        size = max(1, 200_000 // (config.lookback + 8 * config.horizon))
        for batch in (slice(i, i + size) for i in range(0, len(series), size)):
            quantiles, windows = self(series[batch], rows[batch])
            if config.yes_no:
                out[batch] = quantiles[:, :horizon, MEDIAN, None].sigmoid().cpu().numpy()
                continue
            y = (
                windows.centre[..., None]
                + windows.scale[..., None] * quantiles[:, :horizon].cpu().numpy()
            )
            negative = (
                panel.window(series[batch], rows[batch], np.arange(-config.lookback, 0)) < 0
            ).any(axis=1)
            free = negative | panel.signed[panel.target[series[batch]]]
            out[batch] = np.where(free[:, None, None], y, np.maximum(y, 0))
        return out
