import random

import pytest
import torch
from hypothesis import given, strategies as st

from eval import SAMPLES
from nlp import Generator
from nlp.generation.corpus import Corpus, is_list, read_corpus, read_texts
from nlp.generation.fit import choose_plan
from nlp.generation.overlap import shared_lengths
from nlp.generation.train import BpttBatches
from nlp.tokenizer import Vocabulary
from rnnkit import InputError
from rnnkit.settings import Run

PROSE = (SAMPLES / "prose.txt").read_text()
VERSE = (SAMPLES / "verse.txt").read_text("utf-8")
NAMES = [a + b + c for a in ("ka", "mi", "to", "su", "ne") for b in "lrnmv" for c in "aeiou"]


def test_a_tiny_corpus_is_told_the_minimum(write):
    with pytest.raises(InputError, match="at least 100"):
        Generator.fit(write("x" * 30))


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


def test_a_folder_is_read_file_by_file(write, tmp_path):
    (tmp_path / "more").mkdir()
    write(VERSE, "a.txt", "gbk"), write(PROSE.strip(), "more/b.MD", "utf-16"), write("z", "z.txt")
    write("no", "cover.png"), write("no", ".hidden.txt")
    assert read_texts(tmp_path) == f"{VERSE}{PROSE.strip()}\nz"


def test_lists_are_told_from_running_text():
    wrapped = "\n".join(PROSE.replace("\n", " ")[i : i + 60] for i in range(0, 900, 60))
    assert is_list("\n".join(NAMES))
    assert is_list(VERSE * 3)
    assert not any(map(is_list, [PROSE * 5, wrapped, "AMY:\nHello.\n\nBOB:\nGo away.\n\n" * 9]))


def test_a_repeated_item_is_on_one_side_of_the_split():
    corpus = read_corpus(NAMES * 3)
    assert corpus.items
    assert len(corpus.validation.split()) == len(NAMES) // 20
    assert set(corpus.train.split()).isdisjoint(corpus.validation.split())
    assert set((corpus.train + corpus.validation).split()) == set(NAMES)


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


@given(st.text("abc", min_size=1, max_size=25), st.text("abd", max_size=40))
def test_shared_substrings_are_the_longest(text, corpus):
    expected = [
        max(n for n in range(end + 1) if text[end - n : end] in corpus)
        for end in range(1, len(text) + 1)
    ]
    assert shared_lengths(text, corpus).tolist() == expected


def test_a_copy_is_forty_letters_or_ten_hanzi():
    copies = Generator.copied(f"{'#' * 10}{PROSE[100:140]}#{PROSE[300:339]}{'#' * 10}", [PROSE])
    assert (copies.share, copies.longest, copies.spans) == (0.4, PROSE[100:140], [(10, 50)])
    assert Generator.copied(f"{VERSE[:10]}#{VERSE[30:39]}", [VERSE]).spans == [(0, 10)]
