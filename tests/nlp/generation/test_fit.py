import random

import torch

from eval import SAMPLES
from nlp import Generator
from nlp.generation.corpus import Corpus
from nlp.generation.fit import choose_plan
from nlp.generation.train import BpttBatches
from nlp.tokenizer import Vocabulary
from rnnkit.settings import Run

PROSE = (SAMPLES / "prose.txt").read_text()
VERSE = (SAMPLES / "verse.txt").read_text("utf-8")
NAMES = [a + b + c for a in ("ka", "mi", "to", "su", "ne") for b in "lrnmv" for c in "aeiou"]


def test_twenty_lines_are_memorised_and_the_report_says_so(write):
    generator = Generator.fit(write("\n".join((VERSE.split() * 4)[:20])), items=False, steps=150)
    assert generator.report.copies.share > 0.5
    assert "of the sample is copied" in str(generator.report)


def test_a_list_gives_new_items_of_the_same_kind():
    samples = []
    generator = Generator.fit(
        NAMES, steps=100, progress=lambda report: samples.append(report.sample)
    )
    names = generator.samples("", 50, stop="\n", seed=0)
    assert sum(name in NAMES for name in names) > 40
    assert sum(map(bool, samples)) == 8


def test_more_training_grows_the_vocabulary_and_keeps_the_old(wells):
    rng = random.Random(0)
    text = "".join(rng.choices(VERSE.replace("，", " ").split(), k=600))
    tuned = Generator.fit([text], base=wells, steps=40, device="cpu")
    assert tuned.vocabulary.entries[: len(wells.vocabulary.entries)] == wells.vocabulary.entries
    assert "雾" in tuned.vocabulary
    assert tuned.bits_per_character(text[:300]) < 8 < 16 < wells.bits_per_character(text[:300])
    assert tuned.bits_per_character(PROSE) < 1.25 * wells.bits_per_character(PROSE)
    assert not tuned.generate(text[:30], 10, seed=0)[30:].isascii()


def test_each_pass_reads_whole_items_in_a_new_order():
    text = "".join(f"{name}\n" for name in NAMES)
    vocabulary = Vocabulary.of_characters([text])
    batches = BpttBatches(
        vocabulary.character_ids(text), 1, len(text), torch.device("cpu"), vocabulary.ids["\n"]
    )
    one, two = (
        "".join(map(vocabulary.entry, batches.batch(step)[0, :-1, 0].tolist())) for step in (0, 8)
    )
    assert one != two
    assert sorted(one.split()) == sorted(two.split()) == sorted(NAMES)


def test_the_plan_follows_the_corpus_and_the_budget():
    def plan(characters, seconds, alphabet=80):
        return choose_plan(
            Corpus("x" * characters, ""), alphabet, "lstm", Run(seconds=seconds), None, 0
        )

    small, large = plan(20_000, 120), plan(50_000_000, 120)
    assert small.shape.hidden < large.shape.hidden < plan(50_000_000, 3600).shape.hidden
    assert small.weight_drop > large.weight_drop == 0
    assert plan(1_000_000, 120, alphabet=5000).shape.tied
