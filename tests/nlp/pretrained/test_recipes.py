"""Each recipe runs for a few steps on a tiny data folder."""

import itertools
import random
from importlib import import_module

import numpy as np
import pandas as pd

from eval import SAMPLES
from nlp import Generator, Matcher
from nlp.pretrained import general_recipe, shakespeare_recipe, tang_recipe, wells_recipe
from nlp.pretrained.general_recipe import corpus, hard_pairs
from rnnkit.settings import Run

PROSE = (SAMPLES / "prose.txt").read_text("utf-8")
VERSE = (SAMPLES / "verse.txt").read_text("utf-8")


def write_files(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return folder


def tsv(rows, columns=("text_a", "text_b")):
    return pd.DataFrame(rows, columns=columns).to_csv(sep="\t", index=False)


def ebook(body):
    return (
        f"Licence\n*** START OF THIS EBOOK ***\n\nBy Someone\n\nCONTENTS\n\n{body}\n\n"
        "End of the Project Gutenberg EBook\n*** END OF IT ***"
    )


def rebuilt(kind, name, data):
    """The recipe's model as saved and loaded, which must have the bundled one's shape."""
    model = import_module(f"nlp.pretrained.{name}_recipe").build(data, Run(steps=2))
    assert (model.outcome.steps, model.outcome.finished) == (2, True)
    model.save(data / "model")
    loaded = kind.load(data / "model")
    assert loaded.shape == kind.load(name).shape
    np.testing.assert_equal(loaded.weights, model.weights)
    return loaded


def test_atec(toy_pairs, tmp_path):
    splits = {"train": toy_pairs[:300], "dev": toy_pairs[300:]}
    files = {f"pairs/atec/{name}.tsv": tsv(rows, rows.columns) for name, rows in splits.items()}
    matcher = rebuilt(Matcher, "atec", write_files(tmp_path, files))
    assert "购" in matcher.vocabulary


def test_shakespeare_never_reads_its_test_text(tmp_path):
    data = write_files(tmp_path, {shakespeare_recipe.FILE: PROSE * 2 + "#" * 100})
    corpus, test = shakespeare_recipe.shakespeare_split(data.joinpath)
    assert ("#" in corpus.train + corpus.validation, test.count("#")) == (False, 100)
    assert "#" not in rebuilt(Generator, "shakespeare", data).vocabulary


def test_tang_holds_out_no_poem_that_shares_a_couplet(tmp_path):
    rng, characters = random.Random(0), [c for c in VERSE if c.isalpha()]

    def couplet():
        return "{}，{}。".format(*("".join(rng.choices(characters, k=5)) for _ in range(2)))

    shared = couplet()
    poems = [couplet() + (couplet() if i % 3 else shared) for i in range(200)]
    data = write_files(tmp_path, {tang_recipe.FILE: "\n".join(poems)})
    split, test = tang_recipe.tang_split(data.joinpath)
    assert shared in split.train
    for held_out in (split.validation, test):
        assert held_out
        assert shared not in held_out
    assert len(rebuilt(Generator, "tang", data).poem(width=5, lines=4)) == 24


def test_wells_adds_only_sentences_that_are_not_in_the_books(tmp_path):
    new, copied = "The garden was still, and the river was warm.", PROSE[:70]
    book = ebook("\n\n".join(PROSE.splitlines() * 3))
    files = dict.fromkeys(wells_recipe.BOOKS, book) | {wells_recipe.SENTENCES: f"{new}\n{copied}\n"}
    data = write_files(tmp_path, files)
    books, test = wells_recipe.wells_split(data.joinpath)
    extended = wells_recipe.wells_with_sentences(books, test, data.joinpath)
    assert extended.train == f"{new}\n{books.train}"
    assert set(rebuilt(Generator, "wells", data).vocabulary.entries) == set(PROSE)


def test_gutenberg_boilerplate_is_left_out():
    story = " ".join(["It was a “dark” night—and so on."] * 9)
    first, last = wells_recipe.paragraphs(ebook(f"{story[:40]}\n{story[41:]}\n\nThe end."))
    assert first.startswith('It was a "dark" night--and so on.')
    assert last == "The end."


class HashingTeacher:
    """A stand-in for the transformer: the counts of a text's characters, hashed and projected."""

    def __init__(self, name, cache):
        self.table = np.random.default_rng(0).normal(size=(2048, 384))

    def encode(self, texts):
        rows = ([ord(c) % len(self.table) for c in text] for text in texts)
        return np.array([self.table[ids].mean(axis=0) for ids in rows], np.float16)


def open_data():
    """Every file that the recipe of `general` reads, filled from a few templates."""
    cities = [("北京", "Beijing"), ("上海", "Shanghai"), ("伦敦", "London"), ("巴黎", "Paris")]
    things = [("车票", "tickets"), ("地图", "maps"), ("雨伞", "umbrellas"), ("邮票", "stamps")]
    templates = [
        ("在{}怎么买{}", "In which part of {} can I buy {}?"),
        ("为什么{}的{}很贵", "Why does {} have expensive {}?"),
        ("我在{}丢了3张{}", "When I was in {} I lost 3 {}."),
    ]
    translations = [
        [template.format(city, thing) for template, city, thing in zip(*choice, strict=True)]
        for choice in itertools.product(templates, cities, things)
    ]
    chinese, english = zip(*translations, strict=True)
    pairs = {
        "tatoeba_zh_en": tsv(translations),
        "tatoeba_para_zh": tsv([(text, f"请问{text}") for text in chinese]),
        "tatoeba_para_en": tsv([(text, f"Tell me: {text}") for text in english]),
        "cedict_words_zh_en": tsv(cities + things),
        "cow_synonyms_zh": tsv([("车票", "票据"), ("地图", "图纸")]),
        "snli_cad_en": tsv(
            [(a, b, i % 2) for i, (a, b) in enumerate(itertools.pairwise(english))],
            ("text_a", "text_b", "label"),
        ),
    }
    return {f"open/{name}.pairs.tsv": text for name, text in pairs.items()} | {
        f"open/{name}.txt": "\n".join(english if name.endswith("en") else chinese)
        for name in corpus.SENTENCES
    }


def test_general(monkeypatch, tmp_path):
    monkeypatch.setattr(general_recipe, "Teacher", HashingTeacher)
    monkeypatch.setattr(corpus, "_CHINESE_WORDS", 1000)
    monkeypatch.setattr(hard_pairs, "_TRIPLE_REPEATS", 0)
    monkeypatch.setattr(hard_pairs, "SAMPLE_SIZES", dict.fromkeys(hard_pairs.SAMPLE_SIZES, 40))
    matcher = rebuilt(Matcher, "general", write_files(tmp_path, open_data()))
    assert {"伞", "怎么", " umbrellas"} <= set(matcher.vocabulary.entries)
    assert matcher.calibration.weights["negation"] > 1
    # The student starts as a bag of the teacher's word vectors, so it can search at once.
    index = matcher.index(["在北京怎么买地图", "为什么雨伞很贵", "I lost 3 stamps"])
    hits = index.search(["北京的地图", "雨伞贵吗", "lost stamps"])
    assert [best.row for best, *_ in hits] == [0, 1, 2]
