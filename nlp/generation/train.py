"""Teach a network to predict the next character."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nlp.generation.corpus import Corpus
from nlp.generation.network import CharacterNetwork, nats_per_character, with_matches
from nlp.generation.settings import Plan
from nlp.tokenizer import UNKNOWN, Vocabulary
from rnnkit import ranks
from rnnkit.device import to_device
from rnnkit.model_folder import Weights
from rnnkit.nn.checkpoint import fingerprint
from rnnkit.nn.optimizers import Schedule
from rnnkit.nn.recurrent import get_weights, load_weights
from rnnkit.nn.training import Task, seeded, train
from rnnkit.settings import Outcome, Run

_PER_CHARACTER_WEIGHTS = ("embedding.weight", "output.weight", "output.bias", "prior")
_NEGATIVES = 64  # random characters added to a sampled softmax, so that the rarest are trained too


@dataclass(frozen=True)
class Base:
    """A trained model to go on from, and text that it wrote, to replay against forgetting."""

    weights: Weights
    replay_text: str


class BpttBatches:
    """Batches for truncated backpropagation through time.

    `count` streams go round the text, evenly spaced, so that each can carry its state along.
    With `separator`, the text is items that end in that id, and each pass shuffles them.
    """

    def __init__(
        self,
        ids: np.ndarray,
        count: int,
        chunk: int,
        device: torch.device,
        separator: int | None = None,
    ) -> None:
        self.ids, self.count, self.chunk, self.device = ids, count, chunk, device
        self.ends = None if separator is None else np.flatnonzero(ids == separator) + 1
        starts = torch.arange(count, device=device)[:, None] * len(ids) // count
        self.window = starts + torch.arange(chunk + 1, device=device)  # (count, chunk + 1)
        self.epoch, self.text = 0, self._text(0)

    def _text(self, epoch: int) -> Tensor:
        ids = self.ids if self.ends is None else self._shuffled(self.ends, epoch)
        return to_device(with_matches(ids[None])[0].numpy(), self.device)

    def _shuffled(self, ends: np.ndarray, epoch: int) -> np.ndarray:
        order = np.random.default_rng(epoch).permutation(len(ends))
        lengths = np.diff(ends, prepend=0)[order]
        positions = (ends[order] - lengths.cumsum()).astype(np.int32).repeat(lengths)
        positions += np.arange(len(positions), dtype=np.int32)
        return self.ids[positions]

    def batch(self, step: int) -> Tensor:
        """(count, chunk + 1, 3); each row goes on from the same row of the step before."""
        epoch = step // max(8, len(self.ids) // (self.count * self.chunk))
        if self.ends is not None and epoch != self.epoch:
            self.epoch, self.text = epoch, self._text(epoch)
        return self.text[(self.window + step * self.chunk) % len(self.text)].long()


def train_network(
    corpus: Corpus,
    vocabulary: Vocabulary,
    plan: Plan,
    run: Run,
    base: Base | None,
    write_sample: Callable[[Weights], str],
) -> tuple[Weights, Outcome]:
    """Train from scratch or from `base`. `write_sample` makes a sample for progress reports."""
    ids = vocabulary.character_ids(corpus.train)
    validation = vocabulary.character_ids("\n" + corpus.validation)
    frequencies = _frequencies(ids, len(vocabulary))
    schedule = Schedule(
        plan.rate,
        plan.weight_decay,
        enough_steps=max(40, plan.epochs * len(ids) / (plan.batch * plan.chunk)),
        validations=8,
        patience=8,  # the gain comes late, as the rate falls
        keep_start=bool(base),
        orthogonal=() if plan.shape.tied else ("recurrent", "head"),  # tied, AdamW does better
        rates=tuple((name, 4.0) for name in _PER_CHARACTER_WEIGHTS if base),
    )
    with seeded(run) as device:
        network = CharacterNetwork(len(vocabulary), plan.shape, plan.dropout, plan.weight_drop)
        separator = vocabulary.ids["\n"] if corpus.items else None
        batches, replay = BpttBatches(ids, plan.batch, plan.chunk, device, separator), None
        if base:
            load_weights(network, _with_new_characters(base.weights, frequencies))
            replay_text = vocabulary.character_ids(base.replay_text)
            replay = BpttBatches(replay_text, max(1, plan.batch // 6), plan.chunk, device)
        else:
            prior = network.prior if plan.shape.tied else network.output.bias
            prior.data = frequencies.log() + math.log(len(vocabulary))
        task = next_character_task(network.to(device), batches, validation, schedule, replay)
        if run.progress:  # the first sample compiles the engine, so it is made outside the budget
            write_sample(get_weights(network))
        outcome = train(replace(task, sample=lambda: write_sample(get_weights(network))), run)
    return get_weights(network), outcome


def next_character_task(
    network: CharacterNetwork,
    batches: BpttBatches,
    validation: np.ndarray,
    schedule: Schedule,
    replay: BpttBatches | None = None,
) -> Task:
    """The score is minus the validation bits per character."""
    sources = [batches, replay] if replay else [batches]
    log_inclusion = _log_inclusion(network, sources)
    streams = ranks.shard(range(sum(source.count for source in sources)))
    carried: dict[str, Tensor] = {}

    def loss(step: int) -> Tensor:
        batch, subset = torch.cat([source.batch(step) for source in sources]), None
        if log_inclusion is not None:
            negatives = np.random.default_rng(step).integers(len(log_inclusion), size=_NEGATIVES)
            extra = torch.from_numpy(np.append(negatives, UNKNOWN))
            present = torch.cat([batch[:, 1:, 0].flatten(), extra]).unique()
            subset = present, -log_inclusion[present]
        batch = ranks.shard(batch)
        text, targets = batch[:, :-1], batch[:, 1:, 0].flatten()
        if subset:
            position = torch.zeros(len(network.prior), dtype=torch.long)  # an absent candidate is 0
            position[subset[0]] = torch.arange(len(subset[0]))
            text[..., 1], targets = position[text[..., 1]], position[targets]
        # One stream a step starts afresh, as the model must at the start of a prompt.
        if (state := carried.get("state")) is not None and step % batches.count in streams:
            state[:, :, streams.index(step % batches.count)] = 0
        logits, state = network(text, state, subset)
        carried["state"] = state.detach().clone()
        return functional.cross_entropy(logits.flatten(0, 1), targets)

    def validate() -> float:
        streams = min(32, 1 + len(validation) // 2000)
        return -nats_per_character(network, validation, streams) / math.log(2)

    data = fingerprint(*(source.ids for source in sources), validation, network, batches.count)
    return Task(network, loss, validate, schedule, data, carried)


def _frequencies(ids: np.ndarray, characters: int) -> Tensor:
    counts = torch.from_numpy(ids).bincount(minlength=characters) + 0.5
    return counts / counts.sum()


def _log_inclusion(network: CharacterNetwork, sources: list[BpttBatches]) -> Tensor | None:
    """For a sampled softmax: each character's log probability of being in a batch.

    A batch of Chinese holds about a sixth of the characters, and scoring the rest would be most of
    a CPU's work. Taking this off the logits (the logQ correction) keeps them unbiased.
    """
    if not network.shape.tied or sources[0].device.type != "cpu":
        return None
    expected = [s.count * s.chunk * _frequencies(s.ids, len(network.prior)) for s in sources]
    log_absence = -torch.stack(expected).sum(0) - _NEGATIVES / len(network.prior)  # Poisson
    log_inclusion = log_absence.expm1().neg().log()
    log_inclusion[UNKNOWN] = 0  # it is always scored
    return log_inclusion


def _with_new_characters(weights: Weights, frequencies: Tensor) -> Weights:
    """New characters start as an average one, and as likely as they are common in the new text."""
    extended = dict(weights)
    for name in filter(weights.__contains__, _PER_CHARACTER_WEIGHTS):
        old = weights[name]
        new = frequencies[len(old) :].log().numpy()
        if old.ndim == 2:
            new = old.mean(axis=0) + 0.3 * old.std() * torch.randn(len(new), old.shape[1]).numpy()
        extended[name] = np.concatenate([old, new])
    return extended
