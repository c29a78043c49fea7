"""The tutorial Siamese LSTM: 20 characters, one LSTM of 128, its last state, a cosine.

Unlike the tutorials, it reads the state before the padding, survives an unknown character, and
picks its weights on validation data.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nlp.matching.data import Pairs
from nlp.matching.metrics import spearman
from nlp.sequences import BatchSampler
from nlp.tokenizer import Vocabulary
from rnnkit.nn.optimizers import Schedule
from rnnkit.nn.recurrent import Recurrent
from rnnkit.nn.training import Task, seeded, train
from rnnkit.settings import Run

_LENGTH, _SIZE = 20, 128


class TextbookMatcher(nn.Module):
    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.embedding = nn.Embedding(len(vocabulary), _SIZE)
        self.recurrent = Recurrent("lstm", _SIZE, _SIZE)
        self.classes = nn.Linear(1, 2)
        # A random start is as likely to read a high cosine as "different", and then stalls.
        self.classes.weight.data = torch.tensor([[-1.0], [1.0]])

    def forward(self, pairs: Pairs) -> Tensor:
        device = self.embedding.weight.device
        texts = self.vocabulary.tokenize([text[:_LENGTH] for text in pairs.a + pairs.b])
        ids = torch.tensor(texts.padded(), device=device).clamp(min=0)
        states = self.recurrent(self.embedding(ids))[0]
        u, v = states[np.arange(len(texts)), texts.lengths - 1].float().chunk(2)
        return self.classes(functional.cosine_similarity(u, v)[:, None])

    @torch.no_grad()
    def score(self, pairs: Pairs) -> np.ndarray:
        batches = np.array_split(np.arange(len(pairs)), 1 + len(pairs) // 512)
        logits = torch.cat([self(pairs.take(rows)) for rows in batches])
        return logits.softmax(1)[:, 1].cpu().numpy()

    @classmethod
    def fit(cls, pairs: Pairs, validation: Pairs, run: Run) -> TextbookMatcher:
        sampler = BatchSampler(np.ones(len(pairs), int), 64, run.seed)
        with seeded(run) as device:
            network = cls(Vocabulary.of_characters(pairs.a + pairs.b)).to(device)

            def loss(step: int) -> Tensor:
                batch = pairs.take(sampler.rows(step))
                labels = torch.tensor(batch.same, dtype=torch.long, device=device)
                return functional.cross_entropy(network(batch), labels)

            def validate() -> float:
                return spearman(network.score(validation), validation.labels)

            schedule = Schedule(1e-3, 0.0, anneal=False, validations=4)
            train(Task(network, loss, validate, schedule), run)
        return network
