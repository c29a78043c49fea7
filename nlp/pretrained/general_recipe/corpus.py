"""What `general` is distilled on: the texts, their vocabulary, and the teachers' vectors."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain, permutations
from pathlib import Path

import numpy as np
from scipy.linalg import orthogonal_procrustes
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize as unit_rows

from nlp.matching.settings import Shape
from nlp.matching.training.distill import Targets, Teacher
from nlp.normalize import normalize
from nlp.pretrained.general_recipe import sources
from nlp.pretrained.general_recipe.variants import make_variants
from nlp.tokenizer import HANZI, Vocabulary, as_entry, count_words, has_hanzi, segmenter

# Each file of open text, and the stride at which it is read: some repeat themselves.
OPEN_TEXT = dict.fromkeys(
    """tatoeba.zh tatoeba.en massive_train.zh massive_train.en commonvoice.zh commonvoice.en
    commonvoice_wiki.zh xsid.zh xcopa.zh cmrc2018_questions.zh drcd_questions.zh
    drcd_train_questions.zh xquad_questions.zh miracl_questions.zh stard_legal_questions.zh
    t2ranking_sample_queries.zh dureader_demo_queries.zh wellformed_questions.en nq_questions.en
    disflqa_questions.en snli_cad.en snli_devtest_en.pairs mkqa_zh_en.pairs mqr_en.pairs
    bitext_support_en.groups homeassistant_zh.groups""".split(),
    1,
) | {"kdconv.zh": 2, "sgd_user.en": 2, "snips_en.groups": 3, "crosswoz.zh": 8}

_CHARACTERS, _CHINESE_WORDS, _ENGLISH_WORDS, _PIECES = 6000, 30_000, 21_000, 2000
_TRANSLATIONS = ("tatoeba", "massive_train", "mkqa")
_REGRESSION = 1.5  # the weight of a vector's predicted translation
_WHITENING = 0.4  # 0 keeps the teachers' spread, and 1 makes every direction count alike
_SHARED = 1.0  # the weight of the mean of a text's paraphrases and translations
_GLOSS = 0.6  # the weight of a word's gloss


@dataclass(frozen=True)
class Teachers:
    chinese: Teacher
    english: Teacher

    def encode(self, texts: list[str]) -> np.ndarray:
        """Each text's vector in the space of its own language's teacher."""
        chinese = np.array(list(map(has_hanzi, texts)))
        parts = [
            teacher.encode([texts[i] for i in np.flatnonzero(mask)])
            for teacher, mask in ((self.chinese, chinese), (self.english, ~chinese))
            if mask.any()
        ]
        return np.concatenate(parts)[np.argsort(np.argsort(~chinese, kind="stable"))]


def open_text(data: Path, name: str) -> list[str]:
    if name.endswith((".zh", ".en")):
        texts = sources.sentences(data, name)
    else:
        columns = 2 if name.endswith("pairs") else 1
        texts = [text for row in sources.table(data, name) for text in row[:columns]]
    return list(dict.fromkeys(filter(None, texts)))[:: OPEN_TEXT[name]]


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


@dataclass(frozen=True)
class Corpus:
    targets: Targets
    row_of: dict[str, int]  # where each sentence is in `targets`; the variants come after them
    translations: list[tuple[str, str]]
    variants: np.ndarray  # (sentences, 3): the rows of a sentence and of its two variants


def make_corpus(data: Path, teachers: Teachers, shape: Shape) -> Corpus:
    """Texts that mean the same, in one language or in two, share a part of their vectors."""
    lists = [open_text(data, name) for name in OPEN_TEXT]
    meanings = []
    for file in sources.family_files():
        in_file = list(chain(*sources.families([file])))
        lists.append(list(chain(*in_file)))
        meanings += in_file
    last_copy = {text: i for i, text in enumerate(chain(*lists))}
    texts, row_of = list(last_copy), {text: row for row, text in enumerate(last_copy)}
    encoded = np.concatenate([teachers.encode(part) for part in lists if part])
    encoded = encoded[list(last_copy.values())]
    translations = [
        (chinese, english)
        for name in _TRANSLATIONS
        for chinese, english, *_ in sources.table(data, f"{name}_zh_en.pairs")
        if chinese in row_of and english in row_of and _is_translation(chinese, english)
    ]
    bilingual = [
        pair for ways in meanings for pair in permutations(ways, 2) if _is_translation(*pair)
    ]
    parallel = np.array([[row_of[text] for text in pair] for pair in translations + bilingual])
    project = _shared_space(texts, encoded, parallel, shape.vector)

    own = project(texts, encoded)
    vectors = own.copy()
    for group in chain(translations, meanings):
        rows = [row_of[text] for text in group]
        vectors[rows] += _SHARED * own[rows].mean(axis=0)
    vectors = unit_rows(vectors)

    def embed(texts: list[str]) -> np.ndarray:
        return project(texts, teachers.encode(texts))

    # A variant stands to its sentence's target as the teacher puts it to the sentence itself.
    by_file = [make_variants(sources.families([file])) for file in sources.family_files()]
    originals = np.repeat([row_of[text] for text, *_ in chain(*by_file)], 2)
    edited = [[text for _, *both in part for text in both] for part in by_file]
    variants = np.concatenate(list(map(embed, edited))) - own[originals] + vectors[originals]
    variant_rows = np.c_[originals[::2], len(texts) + np.arange(len(variants)).reshape(-1, 2)]

    vocabulary, entry_vectors = _entries(data, texts, embed)
    words = [i for i, e in enumerate(vocabulary.entries) if e[0] == " " or not e.isascii()]
    targets = Targets(
        vocabulary,
        _embedding(vocabulary, entry_vectors[:, : shape.embedding], texts),
        [*texts, *chain(*edited), *(vocabulary.entries[i].strip() or "_" for i in words)],
        unit_rows(np.concatenate([vectors, variants, entry_vectors[words]])),
        len(texts) + len(variants),
    )
    return Corpus(targets, row_of, translations, variant_rows)


def _entries(
    data: Path, texts: list[str], embed: Callable[[list[str]], np.ndarray]
) -> tuple[Vocabulary, np.ndarray]:
    """The vocabulary, and a vector for each entry."""
    glosses = {row[0]: row[1] for row in sources.table(data, "cedict_words_zh_en.pairs")}
    listed = [word for line in sources.thesaurus() for names in line for word in names]
    vocabulary = _build_vocabulary([*texts, *glosses.values()], listed)
    entries = [entry.strip() or "_" for entry in vocabulary.entries]
    vectors = embed(entries)
    # The English teacher knows more of the world, so a Chinese word leans towards its gloss.
    glossed = [i for i, entry in enumerate(entries) if len(entry) > 1 and entry in glosses]
    vectors[glossed] += _GLOSS * embed([glosses[entries[i]] for i in glossed])
    return vocabulary, unit_rows(vectors)


def _is_translation(chinese: str, english: str) -> bool:
    return has_hanzi(chinese) and not has_hanzi(english)


def _shared_space(
    texts: list[str], encoded: np.ndarray, parallel: np.ndarray, size: int
) -> Callable[[list[str], np.ndarray], np.ndarray]:
    """A map from both teachers' vectors into one space, fitted to rows that are translations.

    A rotation (orthogonal Procrustes) keeps what the Chinese teacher tells apart, and a regression
    on the other language adds what both agree on. PCA then shortens and partly whitens the result.
    """
    is_chinese = np.array(list(map(has_hanzi, texts)))
    means = [encoded[mask].mean(axis=0) for mask in (is_chinese, ~is_chinese)]
    chinese, english = (encoded[rows] - mean for rows, mean in zip(parallel.T, means, strict=True))
    rotation = orthogonal_procrustes(chinese, english)[0]
    maps = [
        own + _REGRESSION * Ridge(fit_intercept=False).fit(x, y).coef_.T
        for own, x, y in (
            (rotation, chinese, english),
            (np.eye(len(rotation), dtype=np.float32), english, chinese @ rotation),
        )
    ]

    def aligned(texts: list[str], vectors: np.ndarray) -> np.ndarray:
        mask, out = np.array(list(map(has_hanzi, texts))), np.empty_like(vectors)
        for rows, mean, matrix in zip((mask, ~mask), means, maps, strict=True):
            out[rows] = (vectors[rows] - mean) @ matrix
        return unit_rows(out)

    pca = PCA(size, svd_solver="covariance_eigh").fit(aligned(texts, encoded))
    scale = pca.explained_variance_ ** (-_WHITENING / 2)
    return lambda texts, vectors: unit_rows(pca.transform(aligned(texts, vectors)) * scale)


def _embedding(vocabulary: Vocabulary, vectors: np.ndarray, texts: list[str]) -> np.ndarray:
    """The entries' vectors, weighted by smooth inverse frequency."""
    counts = np.bincount(vocabulary.tokenize(texts).ids.clip(0), minlength=len(vocabulary))[1:]
    weights = 4 / (1 + 300 * counts / counts.sum())
    table = unit_rows(vectors - vectors.mean(axis=0)) * weights[:, None]
    return np.concatenate([np.full((1, table.shape[1]), 0.02), table]).astype(np.float32)
