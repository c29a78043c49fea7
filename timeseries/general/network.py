"""An LSTM reads the adjusted series, and weighs the levels, slopes and profiles for each step."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from rnnkit.device import to_device
from rnnkit.nn.recurrent import Recurrent
from timeseries.general.features import CHANNELS, LEVELS, NAIVE, PROFILES, SLOPES, STATS, Features
from timeseries.quantiles import quantiles_around

_PATCH, _HIDDEN, _STEP = 8, 160, 128
_OUTPUTS = [LEVELS, SLOPES, 2 * (PROFILES + 1), 2, 1, NAIVE + 1, 4]
FURTHEST = 2000  # steps ahead that training covers; past that, ranges widen as a random walk's do


class GeneralNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        static = STATS + LEVELS + SLOPES
        self.patch, self.context = nn.Linear(_PATCH * CHANNELS, 96), nn.Linear(static, 96)
        self.recurrent = Recurrent("lstm", 96, _HIDDEN)
        self.summary = nn.Sequential(
            nn.Linear(_HIDDEN + static + 2 * _PATCH * CHANNELS, 384),
            nn.GELU(),
            nn.Linear(384, _STEP),
        )
        self.step = nn.Linear(4 + 2 * PROFILES + NAIVE, _STEP)
        self.head = nn.Sequential(
            nn.GELU(), nn.Linear(_STEP, _STEP), nn.GELU(), last := nn.Linear(_STEP, sum(_OUTPUTS))
        )
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)

    def forward(self, features: Features, ahead: Tensor) -> Tensor:
        """(series, steps, quantiles), counted from the centre in units of the noise."""
        bins, stats, levels, slopes, profiles, naives = (
            to_device(x, ahead.device) for x in features[:-1]
        )
        static = torch.cat([stats, levels.asinh(), (4 * slopes).asinh()], 1)
        patches = bins.view(len(bins), -1, _PATCH * CHANNELS)
        embedded = nn.functional.gelu(self.patch(patches) + self.context(static)[:, None])
        states = self.recurrent(embedded)[0]
        summary = self.summary(torch.cat([states[:, -1], static, patches[:, -2:].flatten(1)], 1))

        h = ahead.clamp(max=FURTHEST)  # (series, steps)
        distance = torch.stack([h.log() / 2 - 1, 1 / h, 6 / (h + 6), (h / 24).clamp(max=2)], -1)
        step = self.step(torch.cat([distance, profiles.flatten(2).asinh(), naives.asinh()], -1))
        outputs = self.head(summary[:, None] + step).float().split(_OUTPUTS, -1)
        level_logits, slope_weights, profile_logits, gains, residual, mix_logits, log_gaps = outputs
        # The last share is that of "no season".
        shares = profile_logits.unflatten(-1, (2, -1)).softmax(-1)[..., :PROFILES]
        season = ((shares * profiles).sum(-1) * (1 + 0.5 * gains.tanh())).sum(-1)
        level = (level_logits.softmax(-1) * levels[:, None]).sum(-1)
        damped = (ahead + 1) / (1 + ahead / 48).sqrt()
        trend = 0.3 * (slope_weights * slopes[:, None]).sum(-1) * damped
        forecasts = torch.cat([(level + trend + season)[..., None], naives], -1)
        prior = 3 * (torch.arange(1 + NAIVE, device=h.device) == 0)  # favours the decomposition
        median = ((mix_logits + prior).softmax(-1) * forecasts).sum(-1)
        median = median + 0.3 * residual[..., 0] * h.sqrt()
        widening = 0.3 * h.log() + 0.5 * (ahead / h).log()
        return quantiles_around(median, log_gaps + widening[..., None])
