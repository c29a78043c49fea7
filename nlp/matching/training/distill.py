"""Knowledge distillation: a student network learns to give a teacher's vector for each text."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nlp.matching.network import SiameseNetwork, SubwordEmbedding
from nlp.matching.settings import Shape
from nlp.matching.training import losses
from nlp.sequences import BatchSampler, Sequences, batches_by_length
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
            raise InputError('A teacher needs: pip install ".[teachers]"') from error
        without_dropout = {"attention_probs_dropout_prob": 0.0}  # it rules out fused attention
        return SentenceTransformer(
            self.name, device=str(choose_device()), config_kwargs=without_dropout
        )

    def encode(self, texts: list[str]) -> np.ndarray:
        """A unit vector for each text."""
        path = self.cache / f"{fingerprint(self.name, texts)[:24]}.npy"
        if not path.exists():
            model = self._model.to(training_dtype(self._model.device, "lstm")).eval()
            with torch.inference_mode(), atomic_write(path) as new:
                np.save(new, self._embed(model, texts, 1024).half().cpu().numpy())
        return np.load(path).astype(np.float32)

    def trainable(self, frozen_layers: int) -> Any:
        """The model of the BERT family, with its embeddings and its lowest layers frozen."""
        bert = self._model[0].auto_model
        for part in (bert.embeddings, *bert.encoder.layer[:frozen_layers]):
            part.requires_grad_(False)
        for name, parameter in bert.encoder.named_parameters():
            if not name.startswith("layer."):  # shared by every layer, so it would thaw them all
                parameter.requires_grad_(False)
        return self._model

    def embed(self, texts: list[str]) -> Tensor:
        """Unit vectors through which the model can be trained."""
        dtype = training_dtype(self._model.device, "lstm")
        with torch.autocast(self._model.device.type, dtype, enabled=dtype == torch.bfloat16):
            return self._embed(self._model, texts, 600)

    @staticmethod
    def _embed(model: Any, texts: list[str], batch_tokens: int) -> Tensor:
        lengths = np.array([len(ids) for ids in model.tokenizer(texts, truncation=True).input_ids])
        batches, vectors = batches_by_length(lengths, batch_tokens, batch_tokens), []
        for rows in batches:
            inputs = model.preprocess([texts[i] for i in rows])
            inputs = {k: v.to(model.device) if torch.is_tensor(v) else v for k, v in inputs.items()}
            vectors.append(functional.normalize(model(inputs)["sentence_embedding"].float()))
        return torch.cat(vectors)[np.argsort(np.concatenate(batches))]


@dataclass(frozen=True)
class Targets:
    vocabulary: Vocabulary
    embedding: np.ndarray  # where the student's table starts
    texts: list[str]  # normalized: the sentences, then vocabulary entries as texts of their own
    vectors: np.ndarray  # of length 1, for each text
    sentences: int  # how many of the texts are sentences

    @cached_property
    def digest(self) -> str:
        return fingerprint(self.vocabulary.entries, self.texts, self.vectors[::_HOLD_OUT_EVERY])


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
        outcome = train(Task(network, loss, validate, schedule, targets.digest), run)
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
