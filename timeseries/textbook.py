"""What the tutorial recipes share: a recurrent stack with a head, and `hello` to `ohlol`."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rnnkit.nn.optimizers import Schedule
from rnnkit.nn.recurrent import Recurrent
from rnnkit.nn.training import Task, seeded, train
from rnnkit.settings import Cell, Run


class Textbook(nn.Module):
    def __init__(self, recurrent: Recurrent, head: nn.Module) -> None:
        super().__init__()
        self.recurrent, self.head = recurrent, head

    def forward(self, x: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        states, state = self.recurrent(x, state)
        return self.head(states), state

    def tensor(self, values: np.ndarray) -> Tensor:
        return next(self.parameters()).new_tensor(np.array(values))

    @torch.no_grad()
    def last(self, windows: np.ndarray) -> np.ndarray:
        """The output at the end of each of (windows, time, inputs)."""
        return self(self.tensor(windows))[0][:, -1, 0].cpu().numpy()


def fit(
    build: Callable[[], Textbook], loss: Callable[[Textbook, int], Tensor], rate: float, run: Run
) -> Textbook:
    """Plain Adam at a fixed rate, in float32, keeping the last weights."""
    schedule = Schedule(rate, 0.0, anneal=False, clip=1e9, validations=1, mixed_precision=False)
    with seeded(run) as device:
        network = build().to(device)
        train(Task(network, lambda step: loss(network, step), lambda: 0, schedule), run)
    return network


def hello(cell: Cell, device: str = "auto", seed: int = 0) -> tuple[str, float]:
    """Learn `hello` to `ohlol`. It returns the text predicted, and the largest difference between
    running the sequence at once and a character at a time, which should be zero."""
    letters = "ehlo"
    x = np.eye(4)[None, [letters.index(c) for c in "hello"]]
    y = np.eye(4)[[letters.index(c) for c in "ohlol"]]
    network = fit(
        lambda: Textbook(Recurrent(cell, 4, 4), nn.Linear(4, 4)),
        lambda net, _: functional.cross_entropy(net(net.tensor(x))[0][0], net.tensor(y)),
        0.1,
        Run(steps=100, seed=seed, device=device),
    )
    sequence = network(network.tensor(x))[0].detach()[0]
    state, difference = None, 0.0
    for t in range(5):
        out, state = network(network.tensor(x[:, t : t + 1]), state)
        difference = max(difference, (out[0, 0] - sequence[t]).abs().max().item())
    return "".join(letters[i] for i in sequence.argmax(1).tolist()), difference
