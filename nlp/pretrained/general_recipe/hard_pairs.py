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
from nlp.pretrained.general_recipe.corpus import SENTENCES, read_open_pairs, read_sentences
from nlp.pretrained.general_recipe.edits import Editor, join, split
from nlp.tokenizer import segmenter

Row = tuple[str, str, float]
SAMPLE_SIZES = {
    "edited": 75_000,
    "shortened": 20_000,
    "translated": 16_000,
    "swapped": 5000,
    "neighbours": 36_000,
    "copied_sentences": 25_000,
    "copied_questions": 35_000,
}
_TRIPLE_REPEATS = 10
# Ways to say one thing about two names, in which their order matters.
_TEMPLATES = [
    (kind, wordings.split("|"))
    for kind, wordings in [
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
_COMMON = 300  # entries ranked above this carry little meaning
_QUESTION_WORD = re.compile(r"为什么|怎么样?|如何|什么时候|哪里|多少|\b(?:why|how|when|where)\b")
_CONTENT_TAGS = {"n", "v", "vn", "a", "nz"}  # jieba's nouns, verbs and adjectives


def synonym_groups() -> list[list[str]]:
    lines = Path(__file__).with_name("synonyms.txt").read_text("utf-8").splitlines()
    return [[normalize(word) for word in line.split("|")] for line in lines if line]


def make_pairs(data: Path, targets: Targets, seed: int) -> Pairs:
    rng = random.Random(seed)
    editor = _editor(data, targets, rng)
    short = [i for i, text in enumerate(targets.texts[: targets.sentences]) if _is_short(text)]
    rows: list[Row] = []

    def add(text: str, same: str, changed: str | None, max_edits: int) -> None:
        """Both labels are paraphrased alike, so the amount of change gives nothing away."""
        a, b = split(text), split(same)
        negative = split(changed) if changed else editor.corrupt(b)
        for other, label in ((b, 1.0), (negative, 0.0)):
            if other:
                edits = rng.randint(int(other == a), max_edits)
                rows.append((text, normalize(join(editor.paraphrase(other, edits))), label))

    for i in rng.sample(short, SAMPLE_SIZES["edited"]):
        add(targets.texts[i], targets.texts[i], None, 3)
    for i in rng.sample(short, SAMPLE_SIZES["shortened"]):
        if shortened := editor.drop_content_word(words := split(targets.texts[i])):
            label = min(0.6, 0.07 * len(words))  # one word counts for less in a longer sentence
            rows.append((targets.texts[i], normalize(join(editor.paraphrase(shortened, 1))), label))
    translations = rng.sample(read_open_pairs(data, "tatoeba_zh_en"), SAMPLE_SIZES["translated"])
    paraphrases = read_open_pairs(data, "tatoeba_para_zh") + read_open_pairs(
        data, "tatoeba_para_en"
    )
    for pair in translations + paraphrases:
        a, b = rng.sample([normalize(text) for text in pair], 2)
        add(a, b, None, 1)
    for text, same, changed in replay.triples(held_out=False) * _TRIPLE_REPEATS:
        add(text, same, changed, 1)
        add(same, text, rng.choice([changed, None]), 1)
    for _ in range(SAMPLE_SIZES["swapped"]):
        kind, templates = rng.choice(_TEMPLATES)
        x, y = rng.sample(editor.names_by_kind[kind], 2)
        text, same, other = (rng.choice(templates) for _ in range(3))
        add(text.format(x, y), same.format(x, y), rng.choice([text, other]).format(y, x), 1)
    rows += [
        (normalize(a), normalize(b), 0.0)
        for a, b, label in read_open_pairs(data, "snli_cad_en")
        if label == "0"
    ]
    rows += _neighbours(targets, np.array(short), rng)
    # Long texts, whose difference is at the end.
    for a, b, label in rng.sample(rows, len(rows) // 60):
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
    for block in np.array_split(rows, len(rows) // 6000 or 1):
        count = SAMPLE_SIZES["neighbours"] * len(block) // len(rows)
        queries = np.array(rng.sample(range(len(block)), count))
        cosines = targets.vectors[block[queries]] @ targets.vectors[block].T
        cosines[np.arange(len(queries)), queries] = -1
        for i, cosine in zip(block[queries], cosines, strict=True):
            j = cosine.argmax() if rng.random() < 0.85 else rng.randrange(len(block))
            if not 0.82 < cosine[j] < 0.95:  # between these the teacher cannot be trusted
                yield targets.texts[i], targets.texts[block[j]], 0.8 * float(cosine[j] > 0.9)


def _editor(data: Path, targets: Targets, rng: random.Random) -> Editor:
    with segmenter().get_dict_file() as file:
        entries = [line.decode().split() for line in file]
    tags = {word: tag for word, count, tag in entries if int(count) > 30 and len(word) > 1}
    names = defaultdict(list)
    for word, tag in tags.items():
        if tag in ("ns", "nrt", "nrfg") or (tag == "nr" and len(word) == 3):
            names[tag].append(word)
    english = " ".join(
        t for name in SENTENCES if name.endswith("en") for t in read_sentences(data, name)
    )
    mid_sentence = Counter(re.findall(r"(?<=[a-z] )[A-Za-z][a-z]{2,}\b", english))
    names["en"] = [
        w.lower()
        for w, n in mid_sentence.items()
        if w.istitle() and n > max(2, 8 * mid_sentence[w.lower()])
    ]

    words = targets.texts[targets.sentences :]
    vector = dict(zip(words, targets.vectors[targets.sentences :], strict=True))
    related: dict[str, list[str]] = {}
    for kind in [
        *([w for w in words if tags.get(w) == tag] for tag in sorted(_CONTENT_TAGS)),
        [w for w in words if len(w) > 3 and mid_sentence[w] > 4],
    ]:
        vectors = np.array([vector[word] for word in kind])
        for word, cosines in zip(kind, vectors @ vectors.T, strict=True):
            near = np.flatnonzero((cosines > 0.25) & (cosines < 0.6))  # nearer is often a synonym
            related[word] = [kind[i] for i in near[np.argsort(-cosines[near])[:40]]]
    wordnet = [
        [a, b]
        for a, b in read_open_pairs(data, "cow_synonyms_zh")
        if min(len(a), len(b)) > 1 and a in vector and b in vector and vector[a] @ vector[b] > 0.8
    ]
    return Editor(2 * synonym_groups() + wordnet, related, names, rng)


def near_copies(targets: Targets, seed: int) -> Pairs:
    """Questions that differ in one rare token, or in one more phrase.

    The teacher blurs rare words and characters together, and so calls such pairs the same.
    """
    rng, vocabulary = random.Random(seed), targets.vocabulary
    texts = [text for text in targets.texts[: targets.sentences] if _is_short(text)]
    questions = [text for text in texts if _QUESTION_WORD.search(text)]
    tokenized = vocabulary.tokenize(
        rng.sample(texts, SAMPLE_SIZES["copied_sentences"])
        + rng.choices(questions, k=SAMPLE_SIZES["copied_questions"])
    )
    rows: list[Row] = []
    for i in range(len(tokenized)):
        words, donor = (
            [vocabulary.entry(token) for token in tokenized[j]]
            for j in (i, rng.randrange(len(tokenized)))
        )
        text, rarest = "".join(words), int(tokenized[i].argmax())
        if i % 3 and tokenized[i][rarest] > _COMMON:
            old, entries = words[rarest], rng.sample(vocabulary.entries[_COMMON:30_000], 40)
            same_script = (entry for entry in entries if entry.isascii() == old.isascii())
            words[rarest] = min(same_script, key=lambda new: abs(len(new) - len(old)), default="")
            label = 0.0
        elif (match := _QUESTION_WORD.search(text)) and i % 2:
            words, label = [text[: match.start()], text[match.end() :]], 0.15
        else:
            rare = [
                word
                for word in donor
                if vocabulary.ids.get(word, 0) > _COMMON and word.isascii() == text.isascii()
            ]
            words.insert(rng.choice([rarest, rarest + 1]), "".join(rare[: rng.randint(1, 2)]))
            label = 0.1
        rows.append((normalize(text), normalize("".join(words)), label))
    return _as_pairs(rows)
