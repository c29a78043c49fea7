"""Which words may stand in for which: what the edits draw on."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import permutations, product
from pathlib import Path

import numpy as np

from nlp.matching.training.distill import Targets
from nlp.pretrained.general_recipe import sources
from nlp.tokenizer import has_hanzi, is_hanzi, segmenter
from rnnkit.io.text import read_text

Substitutes = dict[str, list[str]]

_COMMON = 1000  # entries ranked above this may be function words
_TYPED_HANZI = 2500  # a typo is one of the commonest characters, which input methods offer first
_CONTENT_TAGS = ("a", "n", "nz", "v", "vn")  # jieba's adjectives, nouns and verbs
_NAME_TAGS = ("nr", "nrfg", "nrt", "ns")


@dataclass(frozen=True)
class Lexicon:
    words: dict[str, int]  # each word of the vocabulary, and its rank
    rare: list[str]
    synonyms: Substitutes
    contrasts: Substitutes  # opposites, and other things of the same kind
    related: Substitutes  # near by the teachers' vectors, but not so near as to be synonyms
    names: Substitutes
    names_by_kind: Substitutes  # by jieba's tag, or "en"
    glosses: Substitutes  # in English, for a Chinese word
    homophones: Substitutes

    def same_sound(self, hanzi: str) -> list[str]:
        return self.homophones.get(hanzi) or [hanzi]

    def is_rare(self, word: str) -> bool:
        return word.isalpha() and self.words.get(word, np.inf) > 3 * _COMMON


def make_lexicon(data: Path, targets: Targets) -> Lexicon:
    entries = [e.strip() for e in targets.vocabulary.entries if e[0] == " " or not e.isascii()]
    words = {word: rank for rank, word in enumerate(entries) if word.isalpha()}
    vector = dict(
        zip(*(x[targets.sentences :] for x in (targets.texts, targets.vectors)), strict=True)
    )

    synonyms, contrasts = defaultdict(list), defaultdict(list)
    for line in sources.thesaurus():
        for a, b in (pair for names in line for pair in permutations(names, 2)):
            if has_hanzi(a) or not has_hanzi(b):  # "who" is rarely 世卫组织
                synonyms[a].append(b)
        for a, b in (pair for sides in permutations(line, 2) for pair in product(*sides)):
            if has_hanzi(a) == has_hanzi(b):
                contrasts[a].append(b)
    for a, b in sources.table(data, "cow_synonyms_zh.pairs"):
        close = a in vector and b in vector and vector[a] @ vector[b] > 0.75
        if close and min(len(a), len(b)) > 1 and b not in contrasts.get(a, ()):
            synonyms[a].append(b)
            synonyms[b].append(a)

    def without_synonyms(substitutes: Substitutes) -> Substitutes:
        kept = {
            word: [other for other in others if other not in {word, *synonyms.get(word, ())}]
            for word, others in substitutes.items()
        }
        return {word: others for word, others in kept.items() if others}

    by_tag = _words_by_tag(data)
    names_by_kind = {tag: by_tag[tag] for tag in (*_NAME_TAGS, "en")}
    related = {}
    for tag in (*_CONTENT_TAGS, "english"):
        kind = [word for word in by_tag[tag] if words.get(word, 0) > _COMMON // 2]
        vectors = np.array([vector[word] for word in kind])
        for word, cosines in zip(kind, vectors @ vectors.T, strict=True):
            near = np.flatnonzero((cosines > 0.25) & (cosines < 0.58))
            related[word] = [kind[i] for i in near[np.argsort(-cosines[near])[:30]]]
    glosses = {
        word: [gloss.removeprefix("to ")]
        for word, gloss in sources.table(data, "cedict_words_zh_en.pairs")
        if len(word) > 1 and word in words and words.get(gloss.removeprefix("to "), np.inf) < 20_000
    }
    return Lexicon(
        words,
        list(words)[-len(words) * 9 // 10 :],
        dict(synonyms),
        without_synonyms(contrasts),
        without_synonyms(related),
        {name: kind for kind in names_by_kind.values() for name in kind},
        names_by_kind,
        glosses,
        _homophones([word for word in words if len(word) == 1 and is_hanzi(word)]),
    )


def _words_by_tag(data: Path) -> Substitutes:
    """Chinese words by jieba's part of speech; English ones as names ("en") or not ("english")."""
    by_tag: Substitutes = defaultdict(list)
    with segmenter().get_dict_file() as file:
        for word, count, tag in (line.decode().split() for line in file):
            if int(count) > 30 and len(word) > 1 and (tag != "nr" or len(word) == 3):
                by_tag[tag].append(word)
    text = " ".join(read_text(file, "utf-8") for file in sorted(data.glob("open/*.en.txt")))
    mid_sentence = Counter(re.findall(r"(?<=[a-z] )[A-Za-z][a-z]{2,}\b", text))
    for word, times in mid_sentence.items():
        if word.istitle() and times > max(2, 8 * mid_sentence[word.lower()]):
            by_tag["en"].append(word.lower())
        elif word.islower() and len(word) > 3 and times > 4:
            by_tag["english"].append(word)
    return by_tag


def _homophones(characters: list[str]) -> Substitutes:
    """For each of some hanzi, commonest first: the commonest others with its pinyin."""
    from pypinyin import lazy_pinyin

    sound = {hanzi: lazy_pinyin(hanzi)[0] for hanzi in characters}
    by_sound = defaultdict(list)
    for hanzi in characters[:_TYPED_HANZI]:
        by_sound[sound[hanzi]].append(hanzi)
    return {hanzi: [h for h in by_sound[sound[hanzi]][:8] if h != hanzi] for hanzi in characters}
