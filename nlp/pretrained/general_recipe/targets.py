"""What the student aims at: the teacher's vectors, made sharper and the same in both languages."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize as unit_rows

from nlp.matching.settings import Shape
from nlp.matching.training.distill import Targets, Teacher
from nlp.normalize import normalize
from nlp.pretrained.general_recipe import corpus

SHAPE = Shape(embedding=224, projection=256)
_WHITENING = 0.4  # 0 keeps the teacher's spread, and 1 makes every direction count alike


def make_targets(data: Path, teacher: Teacher, written: list[str], words: list[str]) -> Targets:
    """`written` are more sentences to learn from, and `words` must be in the vocabulary."""
    lists = [*(corpus.sentences(data, name) for name in corpus.SENTENCES), written]
    texts = [normalize(text) for own in lists for text in own]
    taught = unit_rows(np.concatenate([teacher.encode(own) for own in lists]).astype(np.float32))
    pca = PCA(SHAPE.vector, svd_solver="covariance_eigh").fit(taught)

    def sharpened(vectors: np.ndarray) -> np.ndarray:
        centred = pca.transform(unit_rows(vectors.astype(np.float32)))
        return unit_rows(centred / pca.explained_variance_ ** (_WHITENING / 2))

    vectors = sharpened(taught)
    row_of = {text: row for row, text in enumerate(texts)}
    translations = [
        [row_of.get(normalize(text), -1) for text in pair]
        for pair in corpus.pairs(data, "tatoeba_zh_en")
    ]
    chinese, english = np.array([rows for rows in translations if min(rows) >= 0]).T
    vectors[chinese], vectors[english] = (
        vectors[chinese] + vectors[english],
        2 * vectors[english] + vectors[chinese],
    )

    glosses = dict(corpus.pairs(data, "cedict_words_zh_en"))
    vocabulary = corpus.build_vocabulary([*texts, *(normalize(g) for g in glosses.values())], words)
    entries = [entry.strip() or "_" for entry in vocabulary.entries]
    alone = sharpened(teacher.encode(entries))
    # The teacher knows English best, so a Chinese word leans towards its dictionary gloss.
    glossed = [i for i, entry in enumerate(entries) if len(entry) > 1 and entry in glosses]
    alone[glossed] += 0.6 * sharpened(teacher.encode([glosses[entries[i]] for i in glossed]))
    alone = unit_rows(alone)

    counts = np.bincount(vocabulary.tokenize(texts).ids.clip(0), minlength=len(vocabulary))[1:]
    rarity = 1 / (1 + 300 * counts / counts.sum())  # smooth inverse frequency
    table = 4 * unit_rows(alone - alone.mean(axis=0))[:, : SHAPE.embedding] * rarity[:, None]
    embedding = np.concatenate([np.full((1, SHAPE.embedding), 0.02), table]).astype(np.float32)
    whole = [
        i for i, entry in enumerate(vocabulary.entries) if entry[0] == " " or not entry.isascii()
    ]
    return Targets(
        vocabulary,
        embedding,
        texts + [entries[i] for i in whole],
        unit_rows(np.concatenate([vectors, alone[whole]])),
        len(texts),
    )
