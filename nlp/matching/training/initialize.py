"""Where training starts: characters alone, or a trained matcher that takes in new words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nlp.matching.matcher import Matcher
from nlp.matching.network import SiameseNetwork, SubwordEmbedding
from nlp.matching.settings import Shape
from nlp.tokenizer import Vocabulary, as_entry, count_words
from rnnkit.model_folder import Weights, as_stored
from rnnkit.nn.recurrent import load_weights
from rnnkit.settings import Cell

_MAX_TEXTS_SEGMENTED = 30_000
_MAX_NEW_WORDS = 3000


@dataclass(frozen=True)
class InitialModel:
    shape: Shape
    vocabulary: Vocabulary
    weights: Weights | None = None
    digest: str = ""  # of the base model, for the checkpoint

    def network(self, dropout: float, texts: list[str] | None = None) -> SiameseNetwork:
        """Ready to train. Given `texts`, only their tokens' trained embeddings may change."""
        if self.weights is None:
            return SiameseNetwork(len(self.vocabulary), self.shape, dropout)
        table = self.weights["embedding.weight"]
        network = SiameseNetwork(1, self.shape, dropout)
        load_weights(network, self.weights | {"embedding.weight": table[:1]})
        seen = self.vocabulary.tokenize(texts).ids if texts else np.arange(len(self.vocabulary))
        network.embedding = SubwordEmbedding(table, self.vocabulary, seen)
        return network

    def matcher(self, weights: Weights, device: str) -> Matcher:
        """With the weights that training gave, and no calibration yet."""
        return Matcher(self.shape, self.vocabulary, as_stored(weights), device)


def from_characters(texts: list[str], cell: Cell, dictionary: Sequence[str]) -> InitialModel:
    characters = Vocabulary.of_characters([" ", *texts], 2 if len(texts) > 4000 else 1)
    return InitialModel(Shape(cell), characters.extended(map(as_entry, dictionary)), digest=cell)


def from_base(base: Matcher, texts: list[str], dictionary: Sequence[str]) -> InitialModel:
    """Every new character joins, as do the dictionary's words and words met three times."""
    distinct = list(dict.fromkeys(texts))
    sample = distinct[:: 1 + len(distinct) // _MAX_TEXTS_SEGMENTED]
    counts = count_words(sample, dictionary).most_common()
    words = [word for word, n in counts if n >= 3 and word not in base.vocabulary][:_MAX_NEW_WORDS]
    characters = Counter("".join([*distinct, *dictionary]))
    with_characters = base.vocabulary.extended(characters)
    vocabulary = with_characters.extended([*map(as_entry, dictionary), *words])

    # A new character starts in a random direction, and a new word as the pieces it was read as.
    table = base.weights["embedding.weight"]
    size = (len(with_characters) - len(table), table.shape[1])
    new_characters = np.random.default_rng(0).normal(0, table.std(), size)
    table = np.concatenate([table, new_characters], dtype=np.float32)
    tokenized = with_characters.tokenize(vocabulary.entries[len(with_characters.entries) :])
    pieces = (tokenized[i].clip(0) for i in range(len(tokenized)))
    new_words = [table[ids].sum(axis=0) / len(ids) ** 0.5 for ids in pieces]
    weights = base.weights | {"embedding.weight": np.vstack([table, *new_words])}
    return InitialModel(base.shape, vocabulary, weights, base.digest)
