"""A teacher for each language: a transformer that is tuned to tell a paraphrase from a near miss.

Both also follow how the untuned English model ranks the two sides of translations. That passes its
knowledge of topics to the Chinese teacher, and keeps the English one from forgetting it.
"""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from nlp.matching.metrics import spearman
from nlp.matching.training import losses
from nlp.matching.training.distill import Teacher
from nlp.pretrained.general_recipe import sources
from nlp.sequences import BatchSampler
from nlp.tokenizer import has_hanzi
from rnnkit.io.write import atomic_write
from rnnkit.nn.checkpoint import fingerprint
from rnnkit.nn.optimizers import Schedule
from rnnkit.nn.training import Task, seeded, train
from rnnkit.settings import Run

Embed = Callable[[list[str]], Tensor]

_TRANSLATIONS = {"mkqa": 6000, "massive_train": 3000, "tatoeba": 6000}
_FAMILIES_A_STEP = 12


@dataclass(frozen=True)
class Plan:
    model: str
    chinese: bool
    frozen_layers: int
    rate: float
    steps: int
    turns: str  # the losses, step by step: (f)amilies, (t)ranslations, (m)ined pairs, (p)araphrases


CHINESE = Plan("google-bert/bert-base-chinese", True, 4, 6e-5, 900, "fftffmftffpftffmftf")
ENGLISH = Plan("sentence-transformers/all-mpnet-base-v2", False, 6, 3e-5, 260, "fpftfmfpft")


def tuned_teacher(plan: Plan, data: Path, cache: Path, run: Run) -> Teacher:
    """A finished teacher is kept in `cache`, and is not tuned again."""
    run = replace(Run(**run.or_steps(plan.steps)), checkpoint=None)
    families = [
        meanings
        for family in sources.families(sources.family_files("core"))
        if all(meanings := [[w for w in ways if has_hanzi(w) == plan.chinese] for ways in family])
        and max(map(len, meanings)) > 1
    ]
    folder = cache / fingerprint(plan, families, run.steps, run.seed)[:24]
    if not folder.exists():
        with seeded(run):
            _tune(plan, families, data, folder, run)
    return Teacher(str(folder), cache)


def _tune(plan: Plan, families: list[sources.Family], data: Path, folder: Path, run: Run) -> None:
    teacher = Teacher(plan.model, folder.parent)
    network = teacher.trainable(plan.frozen_layers)
    mined, validation = (sources.mined_pairs(data, held_out) for held_out in (False, True))
    mined, validation = (
        pairs.take(np.flatnonzero([has_hanzi(text) == plan.chinese for text in pairs.a]))
        for pairs in (mined, validation)
    )
    paraphrases = _paraphrases(plan, data)
    translations, english = _translations(plan, data, folder.parent)
    lengths = np.array([max(len(w) for ways in family for w in ways) for family in families])
    sampler = BatchSampler(lengths, _FAMILIES_A_STEP, run.seed)

    def loss(step: int) -> Tensor:
        rng = np.random.default_rng([run.seed, step])
        rounds, turn = divmod(step, len(plan.turns))
        match plan.turns[turn]:
            case "f":
                rows = sampler.rows(rounds * plan.turns.count("f") + plan.turns.count("f", 0, turn))
                return _group_loss(teacher.embed, [families[i] for i in rows])
            case "p":
                rows = rng.permutation(len(paraphrases))[:36]
                return _group_loss(teacher.embed, [paraphrases[i] for i in rows])
            case "m":
                pairs = mined.take(rng.permutation(len(mined))[:44])
                u, v = teacher.embed(pairs.a + pairs.b).chunk(2)
                labels = u.new_tensor(pairs.labels)
                ranking = losses.pairwise_ranking((u * v).sum(1), labels)
                return 3 * ranking + losses.in_batch_contrastive(u, v, labels)
            case _:
                centres = english[rng.integers(len(english), size=12)]
                rows = np.unique(np.argsort(-centres @ english.T)[:, :8])
                vectors = teacher.embed([translations[i] for i in rows])
                return 2 * losses.similarity_distillation(
                    vectors, vectors.new_tensor(english[rows])
                )

    def validate() -> float:
        cosines = (teacher.embed(validation.a) * teacher.embed(validation.b)).sum(1)
        return spearman(cosines.cpu().numpy(), validation.labels)

    train(Task(network, loss, validate, Schedule(plan.rate, validations=1)), run)
    with atomic_write(folder) as new:
        network.save(str(new), create_model_card=False)


def _group_loss(embed: Embed, families: list[sources.Family]) -> Tensor:
    meanings = [ways for family in families for ways in family]
    vectors = embed([way for ways in meanings for way in ways])
    groups = np.repeat(np.arange(len(meanings)), list(map(len, meanings)))
    return losses.supervised_contrastive(vectors, torch.tensor(groups, device=vectors.device))


def _paraphrases(plan: Plan, data: Path) -> list[sources.Family]:
    """Tatoeba's for Chinese. For English, a caption, what it entails and what it contradicts."""
    if plan.chinese:
        return [[row] for row in sources.table(data, "tatoeba_para_zh.pairs")]
    hypotheses: dict[str, dict[str, str]] = defaultdict(dict)
    for premise, hypothesis, label in sources.table(data, "snli_devtest_en.pairs"):
        hypotheses[premise][label] = hypothesis
    return [[[text, h["1"]], [h["0"]]] for text, h in hypotheses.items() if len(h) == 2]


def _translations(plan: Plan, data: Path, cache: Path) -> tuple[list[str], np.ndarray]:
    """The side in the plan's language, and the untuned English model's vector for each."""
    rng, pairs = random.Random(0), []
    for name, count in _TRANSLATIONS.items():
        rows = [row for row in sources.table(data, f"{name}_zh_en.pairs") if 6 <= len(row[0]) <= 30]
        pairs += rng.sample(rows, min(count, len(rows)))
    chinese, english = [row[0] for row in pairs], [row[1] for row in pairs]
    return chinese if plan.chinese else english, Teacher(ENGLISH.model, cache).encode(english)
