"""The tutorial character LSTM: one-hot input, 256 units, 32 by 35 characters, SGD at rate 1.

The tutorials show only its training loss. Here it is scored on held-out text too.
"""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import nn

from nlp.generation.copy_mechanism import new_window
from nlp.generation.corpus import Corpus
from nlp.generation.network import CharacterNetwork, nats_per_character, with_matches
from nlp.generation.settings import Shape
from nlp.generation.train import BpttBatches, next_character_task
from nlp.tokenizer import Vocabulary
from rnnkit.nn.optimizers import Schedule
from rnnkit.nn.training import seeded, train
from rnnkit.settings import Run

_BATCH, _CHUNK = 32, 35


@dataclass(frozen=True)
class TextbookGenerator:
    network: CharacterNetwork
    vocabulary: Vocabulary

    CHARACTERS: ClassVar = 10_000  # that the tutorials train on
    STEPS: ClassVar = 1000 * (CHARACTERS // (_BATCH * _CHUNK))  # 1,000 epochs

    @staticmethod
    def letters(text: str) -> str:
        """Lower-case letters and single spaces, which is all that the tutorials keep."""
        return re.sub("[^a-z]+", " ", text.lower()).strip()

    @classmethod
    def fit(cls, corpus: Corpus, run: Run) -> TextbookGenerator:
        """The last weights are kept, however far they have overfitted."""
        vocabulary = Vocabulary.of_characters(["\n", corpus.train])
        size = len(vocabulary)
        schedule = Schedule(1.0, 0.0, "sgd", anneal=False, validations=1)
        with seeded(run) as device:
            network = CharacterNetwork(size, Shape(embedding=size, hidden=256))
            network.embedding = nn.Embedding.from_pretrained(torch.eye(size))
            batches = BpttBatches(vocabulary.character_ids(corpus.train), _BATCH, _CHUNK, device)
            validation = vocabulary.character_ids(corpus.validation)
            train(next_character_task(network.to(device), batches, validation, schedule), run)
        return cls(network.cpu(), vocabulary)

    def bits_per_character(self, text: str) -> float:
        return nats_per_character(self.network, self.vocabulary.character_ids(text)) / math.log(2)

    @torch.no_grad()
    def generate(self, prompt: str, length: int, temperature: float = 0.0) -> str:
        """The textbook loop: one call of the torch network for each character."""
        ids, state, window = self.vocabulary.character_ids(prompt)[None], None, new_window(1)
        for _ in range(length):
            logits, state = self.network(with_matches(ids, window).long(), state)
            scores = logits[0, -1, 1:]  # without the unknown character
            if temperature:
                token = 1 + int(torch.multinomial(torch.softmax(scores / temperature, 0), 1))
            else:
                token = 1 + int(scores.argmax())
            prompt += self.vocabulary.entry(token)
            ids = np.array([[token]])
        return prompt
