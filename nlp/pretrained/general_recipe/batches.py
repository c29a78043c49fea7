"""Batches that teach meaning rather than topic: families, near neighbours and edited sentences.

Every kind is a set of texts with labelled pairs among them, so that one loss serves them all.
"""

from __future__ import annotations

import random
from dataclasses import dataclass, field
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
from scipy.special import expit

from nlp.matching.neighbours import nearest
from nlp.matching.training import replay
from nlp.pretrained.general_recipe import sources
from nlp.pretrained.general_recipe.corpus import Corpus
from nlp.pretrained.general_recipe.edits import Editor, Words, join, split
from nlp.pretrained.general_recipe.lexicon import make_lexicon
from nlp.tokenizer import has_hanzi

NO_TARGET = -1

_FAMILIES, _NEIGHBOURHOODS, _VARIED, _EDITED = 28, 36, 32, 38  # in a batch
_NEIGHBOURS = 3
_BLOCK = 40_000  # sentences of like length, among which neighbours are looked for
# From the teachers' cosine to a label: the cosine that gives one half, and the slope. Near copies
# have high cosines whatever they mean, so more is asked of them.
_NEIGHBOUR_LABELS, _VARIANT_LABELS = (0.87, 25), (0.9, 30)
_NOISY = 0.25  # of the texts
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


@dataclass
class Batch:
    texts: list[str] = field(default_factory=list)
    targets: list[int] = field(default_factory=list)  # each text's row of the teachers' vectors
    pairs: list[tuple[int, int, float]] = field(default_factory=list)  # two texts, and a label
    meanings: list[int] = field(default_factory=list)  # for each text, where all are known

    def add(self, text: str, target: int = NO_TARGET) -> int:
        self.texts.append(text)
        self.targets.append(target)
        return len(self.texts) - 1


class Batches:
    """Each batch follows from the seed and the step alone."""

    def __init__(self, data: Path, corpus: Corpus, seed: int) -> None:
        self.corpus, self.seed, targets = corpus, seed, corpus.targets
        self.lexicon = make_lexicon(data, targets)
        self.lengths = targets.vocabulary.tokenize(list(corpus.row_of)).lengths
        self.families = sources.families(sources.family_files())
        mined = sources.mined_pairs(data, held_out=False)
        self.neighbourhoods = self._mine_neighbours()

        # A sentence, a known paraphrase of it or itself, and perhaps a known near miss.
        meanings = [ways for family in self.families for ways in family]
        short = np.flatnonzero((self.lengths > 2) & (self.lengths < 16))
        self.originals: list[tuple[str, str, str | None]] = [
            *((targets.texts[i], targets.texts[i], None) for i in short),
            *((a, b, None) for ways in meanings for a, b in pairwise(ways)),
            *((a, b, None) for a, b in corpus.translations),
            *5 * [(a, b, None) for a, b, y in zip(mined.a, mined.b, mined.same, strict=True) if y],
            *5 * [(a, a, b) for a, b, y in zip(mined.a, mined.b, mined.same, strict=True) if not y],
            *10 * replay.triples(held_out=False),
            *self._swaps(len(short) // 30),
        ]

    def of_families(self, step: int) -> Batch:
        """Every matching pair, and as many of the near misses."""
        editor, batch = self._editor("families", step), Batch()
        for family in editor.rng.sample(self.families, _FAMILIES):
            first = len(batch.texts)
            for ways in family:
                batch.meanings += [len(batch.texts)] * len(ways)
                for way in ways:
                    self._add(batch, way, editor)
            pairs = list(combinations(range(first, len(batch.texts)), 2))
            matches = [(i, j, 1.0) for i, j in pairs if batch.meanings[i] == batch.meanings[j]]
            misses = [(i, j, 0.0) for i, j in pairs if batch.meanings[i] != batch.meanings[j]]
            batch.pairs += matches + editor.rng.sample(misses, len(matches))
        return batch

    def of_neighbours(self, step: int) -> Batch:
        """Natural pairs, with soft labels from the teachers; and some that are unrelated."""
        editor, batch, targets = self._editor("neighbours", step), Batch(), self.corpus.targets
        pairs = []
        for rows in editor.rng.choices(self.neighbourhoods, k=_NEIGHBOURHOODS):
            centre, *others = (self._add(batch, targets.texts[row], editor) for row in rows)
            pairs += [(centre, other) for other in others[:2]]
            if editor.rng.random() < 0.3:
                pairs.append((centre, editor.rng.randrange(centre + 1)))
        return self._grade(batch, pairs, *_NEIGHBOUR_LABELS)

    def of_variants(self, step: int) -> Batch:
        """Near copies, with soft labels from the teachers."""
        rng, batch = self._editor("variants", step).rng, Batch()
        pairs: list[tuple[int, int]] = []
        for rows in self.corpus.variants[rng.choices(range(len(self.corpus.variants)), k=_VARIED)]:
            pairs += combinations([batch.add(self.corpus.targets.texts[i], i) for i in rows], 2)
        return self._grade(batch, pairs, *_VARIANT_LABELS)

    def of_edits(self, step: int) -> Batch:
        """Both labels are paraphrased alike, so the amount of change gives nothing away."""
        editor, batch, row_of = self._editor("edits", step), Batch(), self.corpus.row_of

        def reworded(words: Words, least: int) -> str:
            return join(editor.paraphrase(words, editor.rng.randint(least, least + 1)))

        for text, same, changed in editor.rng.sample(self.originals, _EDITED):
            if not changed and editor.rng.random() < 0.5:
                text, same = same, text
            first, words = batch.add(text, row_of.get(text, NO_TARGET)), split(same)
            paraphrase = reworded(words, least=same == text)
            if paraphrase != text:
                batch.pairs.append((first, batch.add(paraphrase, row_of.get(same, NO_TARGET)), 1.0))
            if miss := split(changed) if changed else editor.corrupt(words):
                batch.pairs.append((first, batch.add(reworded(miss, least=0)), 0.0))
        return batch

    def _editor(self, kind: str, step: int) -> Editor:
        return Editor(self.lexicon, random.Random(f"{self.seed} {kind} {step}"))

    def _add(self, batch: Batch, text: str, editor: Editor) -> int:
        noisy = editor.rng.random() < _NOISY
        return batch.add(editor.add_noise(text) if noisy else text, self.corpus.row_of[text])

    def _mine_neighbours(self) -> list[list[int]]:
        """Each sentence's row, then those of the nearest outside its own family."""
        targets, rng = self.corpus.targets, np.random.default_rng(self.seed)
        family = -1 - np.arange(len(self.lengths))
        for number, meanings in enumerate(self.families):
            family[[self.corpus.row_of[way] for ways in meanings for way in ways]] = number
        chinese = np.array(list(map(has_hanzi, self.corpus.row_of)))
        order = np.lexsort([self.lengths * rng.lognormal(0, 0.2, len(chinese)), chinese])
        found = []
        for block in np.array_split(order, 1 + len(order) // _BLOCK):
            vectors = targets.vectors[block]
            rows = block[nearest(vectors, vectors, 9 + _NEIGHBOURS, -1)[0]]
            outside = np.argsort(family[rows] == family[block, None], axis=1, kind="stable")
            found.append(np.c_[block, np.take_along_axis(rows, outside[:, :_NEIGHBOURS], 1)])
        return np.concatenate(found).tolist()

    def _grade(
        self, batch: Batch, pairs: list[tuple[int, int]], middle: float, slope: float
    ) -> Batch:
        u, v = self.corpus.targets.vectors[np.array(batch.targets)[pairs].T]
        labels = expit(slope * ((u * v).sum(1) - middle))
        batch.pairs = [(i, j, label) for (i, j), label in zip(pairs, labels, strict=True)]
        return batch

    def _swaps(self, count: int) -> list[tuple[str, str, str]]:
        rng, rows = random.Random(self.seed), []
        for kind, wordings in rng.choices(_TEMPLATES, k=count):
            x, y = rng.sample(self.lexicon.names_by_kind[kind], 2)
            text, same, other = rng.choices(wordings, k=3)
            rows.append(
                (text.format(x, y), same.format(x, y), rng.choice([text, other]).format(y, x))
            )
        return rows
