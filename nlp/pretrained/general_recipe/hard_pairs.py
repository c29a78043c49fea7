"""Pairs that teach meaning rather than topic: edited sentences, translations and near misses."""

from __future__ import annotations

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from nlp.matching.data import Pairs
from nlp.matching.training import replay
from nlp.matching.training.distill import Targets
from nlp.normalize import normalize
from nlp.pretrained.general_recipe import corpus
from nlp.pretrained.general_recipe.edits import Editor, join, split
from nlp.tokenizer import segmenter

Row = tuple[str, str, float]
_EDITED, _TRANSLATED, _NEIGHBOURS, _WRITTEN_TIMES = 75_000, 16_000, 36_000, 10
_SHORTENED, _ROLES = 20_000, 5000
# Ways to say one thing about two names, in which their order matters.
_FRAMES = [
    (kind, ways.split("|"))
    for kind, ways in [
        ("ns", "从{0}到{1}怎么走|{0}去{1}怎么走|怎么从{0}去{1}|去{1}怎么走,从{0}出发"),
        ("ns", "{0}飞{1}的航班|从{0}飞往{1}的飞机|{0}到{1}的航班"),
        ("ns", "{0}寄到{1}要几天|从{0}发往{1}需要几天|{0}发货到{1}几天能到"),
        ("ns", "{0}比{1}冷吗|{0}是不是比{1}更冷|跟{1}比,{0}更冷吗"),
        ("ns", "他从{0}搬到了{1}|他由{0}迁到{1}了|他离开{0}搬去了{1}"),
        ("nr", "{0}给{1}转了钱|{0}转账给{1}了|{1}收到了{0}转的钱"),
        ("nr", "{0}打败了{1}|{0}赢了{1}|{1}被{0}打败了|{1}输给了{0}"),
        ("nr", "{0}是{1}的老师|{1}的老师是{0}|{1}是{0}的学生"),
        ("en", "a ticket from {0} to {1}|a ticket to {1} from {0}|one {0} to {1} ticket"),
        ("en", "how do i get from {0} to {1}|how can i travel to {1} from {0}|"
               "the way from {0} to {1}"),
        ("en", "{0} paid {1}|{1} was paid by {0}|{0} gave {1} the money|{0} sent money to {1}"),
        ("en", "is {0} older than {1}|is {1} younger than {0}|was {0} born before {1}"),
        ("en", "switch from {0} to {1}|change {0} into {1}|replace {0} with {1}"),
    ]
]  # fmt: skip
_COMMON = 300  # entries ranked above this carry little meaning of their own
_ASKING = re.compile(r"为什么|怎么样?|如何|什么时候|哪里|多少|\b(?:why|how|when|where)\b")
_CONTENT = {"n", "v", "vn", "a", "nz"}  # jieba's nouns, verbs and adjectives


def synonym_groups() -> list[list[str]]:
    lines = (Path(__file__).with_name("synonyms.txt")).read_text("utf-8").splitlines()
    return [[normalize(word) for word in line.split("|")] for line in lines if line]


def hard_pairs(data: Path, targets: Targets, seed: int) -> Pairs:
    rng = random.Random(seed)
    editor = _editor(data, targets, rng)
    short = [i for i, text in enumerate(targets.texts[: targets.sentences]) if _is_short(text)]
    rows: list[Row] = []

    def add(text: str, same: str, changed: str | None, most_edits: int) -> None:
        """Both kinds of pair are reworded alike, so the amount of change gives nothing away."""
        a, b = split(text), split(same)
        altered = split(changed) if changed else editor.alter(b)
        for other, label in ((b, 1.0), (altered, 0.0)):
            if other:
                edits = rng.randint(int(other == a), most_edits)
                rows.append((text, normalize(join(editor.reword(other, edits))), label))

    for i in rng.sample(short, _EDITED):
        add(targets.texts[i], targets.texts[i], None, 3)
    for i in rng.sample(short, _SHORTENED):
        if fewer := editor.drop_detail(words := split(targets.texts[i])):
            label = min(0.6, 0.07 * len(words))  # one word counts for less in a longer sentence
            rows.append((targets.texts[i], normalize(join(editor.reword(fewer, 1))), label))
    translations = rng.sample(corpus.pairs(data, "tatoeba_zh_en"), _TRANSLATED)
    for pair in (
        translations + corpus.pairs(data, "tatoeba_para_zh") + corpus.pairs(data, "tatoeba_para_en")
    ):
        a, b = rng.sample([normalize(text) for text in pair], 2)
        add(a, b, None, 1)
    for text, same, changed in replay.triples(held_out=False) * _WRITTEN_TIMES:
        add(text, same, changed, 1)
        add(same, text, rng.choice([changed, None]), 1)
    for _ in range(_ROLES):
        kind, frames = rng.choice(_FRAMES)
        x, y = rng.sample(editor.names_of[kind], 2)
        text, same, other = (rng.choice(frames) for _ in range(3))
        add(text.format(x, y), same.format(x, y), rng.choice([text, other]).format(y, x), 1)
    rows += [
        (normalize(a), normalize(b), 0.0)
        for a, b, label in corpus.pairs(data, "snli_cad_en")
        if label == "0"
    ]
    rows += _neighbours(targets, np.array(short), rng)
    for a, b, label in rng.sample(
        rows, len(rows) // 60
    ):  # the difference at the end of a long text
        opening = ",".join(targets.texts[i] for i in rng.sample(short, rng.randint(1, 4)))
        rows.append((f"{opening},{a}", f"{opening},{b}", label))
    return _as_pairs(rows)


def _as_pairs(rows: list[Row]) -> Pairs:
    first, second, labels = zip(*(row for row in rows if row[0] != row[1] and row[1]), strict=True)
    return Pairs(list(first), list(second), np.array(labels, np.float32))


def _is_short(text: str) -> bool:
    return 2 <= text.count(" ") < 12 if text.isascii() else 4 <= len(text) <= 20


def _neighbours(targets: Targets, rows: np.ndarray, rng: random.Random) -> Iterator[Row]:
    """A sentence and the one most like it, graded by the teacher; and some that are unrelated."""
    for block in np.array_split(rows, len(rows) // 6000):
        asked = np.array(rng.sample(range(len(block)), _NEIGHBOURS * len(block) // len(rows)))
        cosines = targets.vectors[block[asked]] @ targets.vectors[block].T
        cosines[np.arange(len(asked)), asked] = -1
        for i, near in zip(block[asked], cosines, strict=True):
            j = near.argmax() if rng.random() < 0.85 else rng.randrange(len(block))
            if not 0.82 < near[j] < 0.95:  # between these the teacher cannot be trusted
                yield targets.texts[i], targets.texts[block[j]], 0.8 * float(near[j] > 0.9)


def _editor(data: Path, targets: Targets, rng: random.Random) -> Editor:
    with segmenter().get_dict_file() as file:
        entries = [line.decode().split() for line in file]
    tags = {word: tag for word, count, tag in entries if int(count) > 30 and len(word) > 1}
    names = defaultdict(list)
    for word, tag in tags.items():
        if tag in ("ns", "nrt", "nrfg") or (tag == "nr" and len(word) == 3):
            names[tag].append(word)
    english = " ".join(
        t for name in corpus.SENTENCES if name.endswith("en") for t in corpus.sentences(data, name)
    )
    inside = Counter(re.findall(r"(?<=[a-z] )[A-Za-z][a-z]{2,}\b", english))
    names["en"] = [
        w.lower() for w, n in inside.items() if w.istitle() and n > max(2, 8 * inside[w.lower()])
    ]

    words = targets.texts[targets.sentences :]
    vector = dict(zip(words, targets.vectors[targets.sentences :], strict=True))
    related: dict[str, list[str]] = {}
    for kind in [
        *([w for w in words if tags.get(w) == tag] for tag in sorted(_CONTENT)),
        [w for w in words if len(w) > 3 and inside[w] > 4],
    ]:
        vectors = np.array([vector[word] for word in kind])
        for word, cosines in zip(kind, vectors @ vectors.T, strict=True):
            near = np.flatnonzero((cosines > 0.25) & (cosines < 0.6))  # nearer is often a synonym
            related[word] = [kind[i] for i in near[np.argsort(-cosines[near])[:40]]]
    wordnet = [
        [a, b]
        for a, b in corpus.pairs(data, "cow_synonyms_zh")
        if min(len(a), len(b)) > 1 and a in vector and b in vector and vector[a] @ vector[b] > 0.8
    ]
    return Editor(2 * synonym_groups() + wordnet, related, names, rng)


def near_copies(targets: Targets, seed: int) -> Pairs:
    """Questions that differ in one telling token, or in one more phrase.

    The teacher blurs rare words and characters together, and so calls such pairs the same.
    """
    rng, vocabulary = random.Random(seed), targets.vocabulary
    texts = [text for text in targets.texts[: targets.sentences] if _is_short(text)]
    asking = [text for text in texts if _ASKING.search(text)]
    cut = vocabulary.tokenize(rng.sample(texts, 25_000) + rng.choices(asking, k=35_000))
    rows: list[Row] = []
    for i in range(len(cut)):
        words, other = ([vocabulary.entry(t) for t in cut[j]] for j in (i, rng.randrange(len(cut))))
        text, at = "".join(words), int(cut[i].argmax())  # the rarest token
        if i % 3 and cut[i][at] > _COMMON:
            like = (
                e
                for e in rng.sample(vocabulary.entries[_COMMON:30_000], 40)
                if e.isascii() == words[at].isascii()
            )
            words[at], label = (
                min(like, key=lambda e: abs(len(e) - len(words[at])), default=""),
                0.0,
            )
        elif (asked := _ASKING.search(text)) and i % 2:
            words, label = [text[: asked.start()], text[asked.end() :]], 0.15
        else:
            telling = [
                w
                for w in other
                if vocabulary.ids.get(w, 0) > _COMMON and w.isascii() == text.isascii()
            ]
            words.insert(rng.choice([at, at + 1]), "".join(telling[: rng.randint(1, 2)]))
            label = 0.1
        rows.append((normalize(text), normalize("".join(words)), label))
    return _as_pairs(rows)
