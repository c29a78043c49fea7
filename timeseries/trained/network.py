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
from timeseries.trained.windows import CLOCK, ModelConfig, Windows, gather

_HIDDEN, _STEP, _DROPOUT = 96, 64, 0.2
_MOST_EMBEDDED = 1000


class TrainedNetwork(nn.Module):
    """`series` are the names of those that get a vector of their own."""

    def __init__(self, design: ModelConfig, series: list[str]) -> None:
        super().__init__()
        self.design, self.series = design, series[:_MOST_EMBEDDED]
        width = design.segment * (3 + 2 * len(design.inputs))
        self.segment = nn.Sequential(nn.Linear(width, _HIDDEN), nn.GELU(), nn.Dropout(_DROPOUT))
        self.recurrent = Recurrent(design.cell, _HIDDEN, _HIDDEN)
        self.who = nn.Embedding.from_pretrained(
            torch.zeros(1 + len(self.series), _HIDDEN), freeze=False
        )
        self.summary = nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(2 * _HIDDEN + 1, _STEP))
        self.step = nn.Linear(2 + CLOCK + len(design.known), _STEP)
        self.when = nn.Parameter(torch.zeros(design.horizon, _STEP))
        self.head = nn.Sequential(
            nn.GELU(), nn.Linear(_STEP, _STEP), nn.GELU(), last := nn.Linear(_STEP, 8)
        )
        last.weight.data *= 0.1

    def forward(self, windows: Windows, who: np.ndarray, size: np.ndarray) -> Tensor:
        """(batch, horizon, quantiles) on the window's scale; for yes/no, the median is a logit."""
        past, future, ids, log_size = (
            to_device(x, self.when.device) for x in (windows.past, windows.future, who, size)
        )
        segments = (
            self.segment(past.view(len(past), self.design.segments, -1)) + self.who(ids)[:, None]
        )
        states = self.recurrent(segments)[0]
        summary = self.summary(torch.cat([states[:, -1], segments[:, -1], log_size], 1))
        out = self.head(summary[:, None] + self.step(future) + self.when).float()
        anchors = torch.cat(
            [
                future[..., :2],
                past[:, None, :, 0].mean(-1, keepdim=True).expand(-1, future.shape[1], 1),
            ],
            -1,
        )
        median = (
            out[..., 0] if self.design.yes_no else out[..., 0] + (out[..., 1:4] * anchors).sum(-1)
        )
        return around(median, out[..., 4:] - 0.5)


class Reader:
    """A network and the table that it runs on."""

    def __init__(self, network: TrainedNetwork, panel: Panel) -> None:
        self.network, self.panel = network, panel
        number = {name: i for i, name in enumerate(network.series, 1)}
        self.who = np.array([number.get(str(name), 0) for name in panel.names])

    def __call__(self, series: np.ndarray, rows: np.ndarray) -> tuple[Tensor, Windows]:
        design = self.network.design
        windows = gather(design, self.panel, series, rows)
        size = np.log(windows.scale / np.array(design.spreads)[self.panel.target[series, None]])
        return self.network(windows, self.who[series], size.astype(np.float32)), windows

    @torch.no_grad()
    def predict(self, series: np.ndarray, rows: np.ndarray, horizon: int) -> np.ndarray:
        design, panel = self.network.design, self.panel
        out = np.empty((len(series), horizon, 5))
        size = max(1, 200_000 // (design.lookback + 8 * design.horizon))
        for own in (slice(i, i + size) for i in range(0, len(series), size)):
            quantiles, windows = self(series[own], rows[own])
            if design.yes_no:
                out[own] = quantiles[:, :horizon, MEDIAN, None].sigmoid().cpu().numpy()
                continue
            y = (
                windows.centre[..., None]
                + windows.scale[..., None] * quantiles[:, :horizon].cpu().numpy()
            )
            negative = (
                panel.window(series[own], rows[own], np.arange(-design.lookback, 0)) < 0
            ).any(axis=1)
            free = negative | panel.signed[panel.target[series[own]]]
            out[own] = np.where(free[:, None, None], y, np.maximum(y, 0))
        return out
