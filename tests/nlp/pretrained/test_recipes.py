"""Each recipe runs for a few steps on a tiny data folder."""

import hashlib
import itertools
import random
import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from eval import SAMPLES
from nlp import Generator, Matcher, read_pairs
from nlp.matching.settings import Shape
from nlp.pretrained import general_recipe, shakespeare_recipe, tang_recipe, wells_recipe
from nlp.pretrained.general_recipe import corpus, sources, teachers
from rnnkit import open_table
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


def tiny_transformer(folder, texts):
    """A BERT with random weights, which reads Chinese by character and English by word."""
    transformers = pytest.importorskip("transformers")
    words = {word for text in texts for word in re.findall(r"[a-z]+|\S", text.lower())}
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(words)]
    transformers.BertTokenizer({token: i for i, token in enumerate(tokens)}).save_pretrained(folder)
    config = transformers.BertConfig(
        vocab_size=len(tokens),
        hidden_size=48,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=16,
    )
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(folder)
    return str(folder)


CITIES = [("北京", "Beijing"), ("上海", "Shanghai"), ("伦敦", "London"), ("巴黎", "Paris")]
THINGS = [("车票", "tickets"), ("地图", "maps"), ("雨伞", "umbrellas"), ("邮票", "stamps")]
TEMPLATES = [
    ("在{}怎么买{}", "In which part of {} can I buy {}?"),
    ("为什么{}的{}很贵", "Why does {} have expensive {}?"),
    ("我在{}丢了3张{}", "When I was in {} I lost 3 {}."),
]
TRANSLATIONS = [
    [template.format(city, thing) for template, city, thing in zip(*choice, strict=True)]
    for choice in itertools.product(TEMPLATES, CITIES, THINGS)
]


def open_data():
    """Every file that the recipe of `general` reads, filled from a few templates."""
    chinese, english = zip(*TRANSLATIONS, strict=True)
    entailments = [(a, f"{a} Tell me.", 1) for a in english] + [
        (a, b, 0) for a, b in itertools.pairwise(english)
    ]
    files = {
        f"{name}.txt" if name.endswith((".zh", ".en")) else f"{name}.tsv": (
            "\n".join(english if name.endswith("en") else chinese)
            if name.endswith((".zh", ".en"))
            else tsv(TRANSLATIONS)
        )
        for name in [*corpus.OPEN_TEXT, "tatoeba_zh_en.pairs", "massive_train_zh_en.pairs"]
    } | {
        "tatoeba_para_zh.pairs.tsv": tsv([(text, f"请问{text}") for text in chinese]),
        "cedict_words_zh_en.pairs.tsv": tsv(CITIES + THINGS),
        "cow_synonyms_zh.pairs.tsv": tsv([("车票", "票据"), ("地图", "图纸")]),
        "snli_devtest_en.pairs.tsv": tsv(entailments, ("text_a", "text_b", "label")),
    }
    return {f"open/{name}": text for name, text in files.items()}


def own_data():
    """The first lines of the recipe's own files, and labels for neighbours among the templates."""
    folder = Path(general_recipe.__file__).parent
    names = "families/core/zh_life.txt families/core/en_life.txt thesaurus.txt validation_pairs.tsv"
    files = {
        name: "\n".join((folder / name).read_text("utf-8").splitlines()[:60])
        for name in names.split()
    }
    digests = [
        [hashlib.sha256(text.encode()).hexdigest()[:12] for text in side]
        for side in zip(*TRANSLATIONS, strict=True)
    ]
    rows = [(*p, i % 4 // 2) for side in digests for i, p in enumerate(itertools.pairwise(side))]
    return files | {"mined_labels.tsv": tsv(rows, ("sha256_a", "sha256_b", "label"))}


def test_general(monkeypatch, tmp_path):
    files = open_data() | own_data()
    data, model = write_files(tmp_path, files), tiny_transformer(tmp_path / "bert", files.values())
    for name in ("CHINESE", "ENGLISH"):
        plan = replace(getattr(teachers, name), model=model, frozen_layers=1, turns="fpmt")
        monkeypatch.setattr(teachers, name, plan)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(sources, "_HERE", data)
    monkeypatch.setattr(corpus, "_CHINESE_WORDS", 1000)
    monkeypatch.setattr(general_recipe, "SHAPE", Shape("lstm", 40, 8, 40, 4, 4, 8))
    matcher = general_recipe.build(data, Run(steps=4))
    assert (matcher.outcome.steps, matcher.outcome.finished) == (4, True)
    assert {"伞", "怎么", " umbrellas"} <= set(matcher.vocabulary.entries)
    assert matcher.calibration.weights["number"] > 1
    # The student starts as a bag of the teachers' word vectors, so it can search at once.
    index = matcher.index(["在北京怎么买地图", "为什么雨伞很贵", "I lost 3 stamps"])
    hits = index.search(["北京的地图", "雨伞贵吗", "lost stamps"])
    assert [best.row for best, *_ in hits] == [0, 1, 2]


def test_no_test_family_is_among_the_recipes_data():
    lines = {line for f in sources.family_files() for line in f.read_text("utf-8").splitlines()}
    held_out = open_table(SAMPLES / "families.tsv", ["kind", "family"]).read().family
    assert len(lines) > 12_000
    assert len(held_out) > 600
    assert lines.isdisjoint(held_out)


def test_the_everyday_pairs_say_which_of_them_share_a_text_with_the_families():
    families = sources.families(sources.family_files())
    trained_on = {way for family in families for ways in family for way in ways}
    pairs = read_pairs(path := SAMPLES / "everyday_pairs.tsv")
    unseen = [trained_on.isdisjoint(pair) for pair in zip(pairs.a, pairs.b, strict=True)]
    assert unseen == (open_table(path).read().unseen == "yes").tolist()
