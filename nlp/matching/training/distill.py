"""Knowledge distillation: a student network learns to give a teacher's vector for each text."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nlp.matching.network import SiameseNetwork, SubwordEmbedding
from nlp.matching.settings import Shape
from nlp.matching.training import losses
from nlp.sequences import BatchSampler, Sequences
from nlp.tokenizer import Vocabulary
from rnnkit.device import choose_device, training_dtype
from rnnkit.errors import InputError
from rnnkit.io.write import atomic_write
from rnnkit.model_folder import Weights
from rnnkit.nn.checkpoint import fingerprint
from rnnkit.nn.optimizers import Schedule
from rnnkit.nn.training import Task, seeded, train
from rnnkit.settings import Outcome, Run

_HOLD_OUT_EVERY = 100  # sentences


class Teacher:
    """A sentence-transformers model. It is slow, so each list's vectors are kept in `cache`."""

    def __init__(self, name: str, cache: Path) -> None:
        self.name, self.cache = name, cache

    @cached_property
    def _model(self) -> Any:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise InputError('A teacher needs: pip install ".[peers]"') from error
        device = choose_device()
        return SentenceTransformer(self.name, device=str(device)).to(training_dtype(device, "lstm"))

    def encode(self, texts: list[str]) -> np.ndarray:
        path = self.cache / f"{fingerprint(self.name, texts)[:24]}.npy"
        if not path.exists():
            vectors = self._model.encode(texts, batch_size=64).astype(np.float16)
            with atomic_write(path) as new:
                np.save(new, vectors)
        return np.load(path)


@dataclass(frozen=True)
class Targets:
    vocabulary: Vocabulary
    embedding: np.ndarray  # where the student's table starts
    texts: list[str]  # normalized: the sentences, then vocabulary entries as texts of their own
    vectors: np.ndarray  # of length 1, for each text
    sentences: int  # how many of the texts are sentences


def distill(targets: Targets, shape: Shape, run: Run) -> tuple[Weights, Outcome]:
    """The validation score is the mean cosine between a vector and its target."""
    vocabulary, held_out = targets.vocabulary, slice(0, targets.sentences, _HOLD_OUT_EVERY)
    validation = vocabulary.tokenize(targets.texts[held_out])
    with seeded(run) as device:
        network, every_id = SiameseNetwork(1, shape, dropout=0.05), np.arange(len(vocabulary))
        network.embedding = SubwordEmbedding(targets.embedding, vocabulary, every_id)
        with torch.no_grad():  # it starts as a weighted bag of the teacher's word vectors
            identity = torch.eye(shape.vector, shape.embedding)
            network.project.weight.mul_(0.3)[:, -shape.embedding :] = identity
        network.to(device)

        def validate() -> float:
            vectors = network.engine().encode(validation)
            return float((vectors * targets.vectors[held_out]).sum(1).mean())

        schedule = Schedule(3e-3, 0.02, rates=(("embedding", 1.3), ("project", 0.3)))
        loss = distillation_loss(network, targets, 384, run.seed)
        outcome = train(Task(network, loss, validate, schedule), run)
    return network.weights(), outcome


def distillation_loss(
    network: SiameseNetwork, targets: Targets, batch: int, seed: int
) -> losses.StepLoss:
    """Cosine distance to the teacher's vector, plus a little of the in-batch contrastive loss.

    A fifth of the texts are tokenized without half of the words, as unknown words will be.
    """
    rows = np.flatnonzero(np.arange(len(targets.texts)) % _HOLD_OUT_EVERY)
    rng = np.random.default_rng(seed)
    whole, split_up = np.split(rng.permutation(rows), [len(rows) * 4 // 5])
    half_vocabulary = Vocabulary(
        e if len(e) == 1 or rng.random() < 0.5 else "" for e in targets.vocabulary.entries
    )
    texts = Sequences.concatenate(
        targets.vocabulary.tokenize([targets.texts[i] for i in whole]),
        half_vocabulary.tokenize([targets.texts[i] for i in split_up]),
    )
    teacher = torch.tensor(targets.vectors[np.append(whole, split_up)], device=network.device)
    sampler = BatchSampler(texts.lengths, batch, seed)

    def loss(step: int) -> Tensor:
        rows = sampler.rows(step)
        student = network(losses.token_dropout(network.tensor(texts.take(rows)), 0.005)).vectors
        info_nce = losses.in_batch_contrastive(student, teacher[rows], teacher.new_ones(len(rows)))
        return 1 - (student * teacher[rows]).sum(1).mean() + 0.05 * info_nce

    return loss
