"""What `general` is distilled on: openly licensed text, its vocabulary, and target vectors."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize as unit_rows

from nlp.matching.settings import Shape
from nlp.matching.training.distill import Targets, Teacher
from nlp.normalize import normalize
from nlp.tokenizer import HANZI, Vocabulary, as_entry, count_words, segmenter
from rnnkit.io.table import open_table
from rnnkit.io.text import read_text

# Each file of sentences, and the stride at which it is read. CrossWOZ repeats itself.
SENTENCES = dict.fromkeys(
    """xsid.zh massive_train.zh massive_train.en tatoeba.zh tatoeba.en snli_cad.en
    wellformed_questions.en commonvoice.zh xcopa.zh cmrc2018_questions.zh sgd_user.en
    commonvoice.en kdconv.zh nq_questions.en drcd_questions.zh disflqa_questions.en
    xquad_questions.zh commonvoice_wiki.zh""".split(),
    1,
) | {"crosswoz.zh": 4}

_CHARACTERS, _CHINESE_WORDS, _ENGLISH_WORDS, _PIECES = 6000, 26_000, 18_500, 1500
_WHITENING = 0.4  # 0 keeps the teacher's spread, and 1 makes every direction count alike


def read_sentences(data: Path, name: str) -> list[str]:
    return read_text(data / f"open/{name}.txt", "utf-8").splitlines()[:: SENTENCES[name]]


def read_open_pairs(data: Path, name: str) -> list[list[str]]:
    table = open_table(data / f"open/{name}.pairs.tsv", ["text_a", "text_b"])
    return table.read().to_numpy().tolist()


def _build_vocabulary(texts: list[str], required: Iterable[str]) -> Vocabulary:
    """Characters, words and pieces of English words, commonest first. `texts` are normalized."""
    counts = count_words(texts)
    # jieba's own counts come from a corpus about 40 times the size, and cover more of the world.
    dictionary = Counter(
        {w: n / 40 for w, n in segmenter().FREQ.items() if n > 20 and normalize(w) == w}
    )
    for word in required:
        counts[as_entry(word)] += 20
    chinese: dict[str, float] = {
        w: n for w, n in (counts + dictionary).items() if re.fullmatch(f"[{HANZI}]{{2,4}}", w)
    }
    for word in chinese.keys() - dictionary.keys():
        chinese[word] /= 3  # often a name, or jieba's mistake
    english = Counter({w: n for w, n in counts.items() if re.fullmatch(" [a-z]+", w)})
    pieces = Counter(
        w[i : i + n] for w in english for n in range(2, 6) for i in range(len(w) - n + 1)
    )
    characters = Counter("".join(texts)) + Counter(
        {w: n for w, n in dictionary.items() if len(w) == 1}
    )
    characters.update(map(chr, range(32, 127)))
    chosen: dict[str, float] = {}
    for candidates, size in (
        (pieces, _PIECES), (characters, _CHARACTERS),
        (chinese, _CHINESE_WORDS), (english, _ENGLISH_WORDS),
    ):  # fmt: skip
        chosen |= sorted(candidates.items(), key=lambda item: (-item[1], item[0]))[:size]
    chosen |= {c: characters[c] for c in map(chr, range(32, 127)) if not c.isupper()}
    return Vocabulary(sorted(chosen, key=lambda entry: (-chosen[entry], entry)))


def make_targets(
    data: Path, teacher: Teacher, shape: Shape, extra_texts: list[str], required_words: list[str]
) -> Targets:
    """The teacher's vectors, partly whitened by PCA, and averaged with their translations'."""
    sources = [*(read_sentences(data, name) for name in SENTENCES), extra_texts]
    texts = [normalize(text) for source in sources for text in source]
    encoded = np.concatenate([teacher.encode(source) for source in sources])
    encoded = unit_rows(encoded.astype(np.float32))
    pca = PCA(shape.vector, svd_solver="covariance_eigh").fit(encoded)

    def whitened(vectors: np.ndarray) -> np.ndarray:
        centred = pca.transform(unit_rows(vectors.astype(np.float32)))
        return unit_rows(centred / pca.explained_variance_ ** (_WHITENING / 2))

    vectors = whitened(encoded)
    row_of = {text: row for row, text in enumerate(texts)}
    translations = [
        [row_of.get(normalize(text), -1) for text in pair]
        for pair in read_open_pairs(data, "tatoeba_zh_en")
    ]
    chinese, english = np.array([rows for rows in translations if min(rows) >= 0]).T
    vectors[chinese], vectors[english] = (
        vectors[chinese] + vectors[english],
        2 * vectors[english] + vectors[chinese],
    )

    glosses = dict(read_open_pairs(data, "cedict_words_zh_en"))
    vocabulary = _build_vocabulary([*texts, *map(normalize, glosses.values())], required_words)
    entries = [entry.strip() or "_" for entry in vocabulary.entries]
    entry_vectors = whitened(teacher.encode(entries))
    # The teacher knows English best, so a Chinese word leans towards its dictionary gloss.
    glossed = [i for i, entry in enumerate(entries) if len(entry) > 1 and entry in glosses]
    entry_vectors[glossed] += 0.6 * whitened(teacher.encode([glosses[entries[i]] for i in glossed]))
    entry_vectors = unit_rows(entry_vectors)

    counts = np.bincount(vocabulary.tokenize(texts).ids.clip(0), minlength=len(vocabulary))[1:]
    sif = 1 / (1 + 300 * counts / counts.sum())  # smooth inverse frequency
    table = (
        4
        * unit_rows(entry_vectors - entry_vectors.mean(axis=0))[:, : shape.embedding]
        * sif[:, None]
    )
    embedding = np.concatenate([np.full((1, shape.embedding), 0.02), table]).astype(np.float32)
    words = [
        i for i, entry in enumerate(vocabulary.entries) if entry[0] == " " or not entry.isascii()
    ]
    return Targets(
        vocabulary,
        embedding,
        texts + [entries[i] for i in words],
        unit_rows(np.concatenate([vectors, entry_vectors[words]])),
        len(texts),
    )
