import itertools
from functools import partial

import numpy as np
import pandas as pd
import pytest

from eval import SAMPLES
from nlp import Matcher
from rnnkit import InputError
from rnnkit.nn.optimizers import Optimizers

# Made-up product names, in pairs that mean the same. No pre-training can know them.
JARGON = {
    "a": ("蓝鲸卡", "𠀀𠀁"),
    "b": ("云雀宝", "zorblax"),
    "c": ("青松贷", "quuxle"),
    "d": ("火狐险", "𠀂𠀃"),
}
TEMPLATES = ["{}怎么办理", "我想了解{}", "{}在哪里", "介绍一下{}", "{}是什么"]
FAQ = pd.DataFrame(
    [
        (template.format(name), intent)
        for intent, names in JARGON.items()
        for name in names
        for template in TEMPLATES
    ],
    columns=["text", "intent"],
)


@pytest.fixture(scope="module")
def tuned():
    return Matcher.fit(FAQ, steps=120)


def top_intents(matcher):
    """Each product's second name searches among the first names, with which it shares nothing."""
    index = matcher.index(FAQ[FAQ.index % 10 == 0])
    return [
        hits[0].label for hits in index.search([f"{name}有什么用" for _, name in JARGON.values()])
    ]


def test_an_faq_teaches_new_words_and_characters(tuned, general):
    assert top_intents(tuned) == list(JARGON) != top_intents(general)
    assert {" zorblax", "𠀀"} <= set(tuned.vocabulary.entries) - set(general.vocabulary.entries)
    assert list(tuned.report.scores) == ["Before", "After", "TF-IDF"]


def test_a_tuned_matcher_stays_strict_and_can_say_no_answer(tuned):
    assert not tuned.match("蓝鲸卡可以退", "蓝鲸卡不可以退").is_match
    assert tuned.match("怎么修改头像", "头像如何更改").is_match
    assert not tuned.index(FAQ).search("今天晚饭吃面条")[0][0].is_match


@pytest.mark.parametrize("stop_after", [12, 32])
def test_both_stages_resume_exactly(resumed_and_unbroken, stop_after):
    resumed, unbroken = resumed_and_unbroken(partial(Matcher.fit, FAQ, steps=40), stop_after)
    np.testing.assert_equal(resumed.weights, unbroken.weights)


def test_labelled_pairs_improve_on_the_base_and_keep_its_strictness(toy_pairs):
    matcher = Matcher.fit(toy_pairs, steps=80)
    assert matcher.report.scores["After"]["auc"] > matcher.report.scores["Before"]["auc"]
    assert matcher.calibration.weights["number"] > 1


def test_matching_pairs_alone(general):
    pairs = [
        [template.format(name) for name in names]
        for names in JARGON.values()
        for template in TEMPLATES
    ]
    matcher = Matcher.fit(pd.DataFrame(pairs, columns=["text_a", "text_b"]), steps=60)
    assert top_intents(matcher) == list(JARGON) != top_intents(general)


def test_one_question_an_answer_and_a_dictionary(write):
    faq = pd.read_csv(SAMPLES / "shop_faq.csv")[::3]
    matcher = Matcher.fit(
        faq, steps=10, dictionary=write("申请售后 10 n\nApple Pay\n", "words.txt")
    )
    assert "their answer" in matcher.report.heading
    assert "包邮" in matcher.index(faq).search("邮费是多少")[0][0].answer
    assert {"申请售后", " apple pay"} <= set(matcher.vocabulary.entries)


def test_an_faq_from_characters_alone():
    matcher = Matcher.fit(FAQ, base=None, cell="gru", steps=40)
    assert top_intents(matcher) == list(JARGON)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (FAQ[["text"]], {}, "too little"),
        (FAQ[FAQ.intent == "a"], {}, "too little"),
        (FAQ, {"cell": "gru"}, "base=None"),
    ],
)
def test_what_cannot_be_learned_is_refused(data, options, message):
    with pytest.raises(InputError, match=message):
        Matcher.fit(data, **options)


def test_it_learns_meanings_that_share_no_character(toy_matcher):
    assert toy_matcher.match("请问购买吗", "我想下单呢").is_match
    assert not toy_matcher.match("请问购买吗", "请问寄回吗").is_match
    scores = toy_matcher.report.scores
    assert scores["After"]["f1"] > 90
    assert scores["TF-IDF"]["auc"] < 85


def test_mostly_no_labels_are_reported_with_f1_beside_the_majority(toy_pairs):
    imbalanced = toy_pairs[(toy_pairs.label == 0) | (toy_pairs.index < 46)]
    report = Matcher.fit(imbalanced, base=None, steps=5).report
    assert report.scores["Majority"]["f1"] == 0
    assert report.scores["Majority"]["accuracy"] > 75
    assert "F1" in str(report)


@pytest.mark.parametrize("base", [None, "general"])
def test_a_stopped_run_resumes_to_the_same_weights(toy_pairs, resumed_and_unbroken, base):
    fit = partial(Matcher.fit, toy_pairs, base=base, steps=16, device="cpu")
    resumed, unbroken = resumed_and_unbroken(fit, stop_after=6)
    np.testing.assert_equal(resumed.weights, unbroken.weights)


@pytest.mark.parametrize(("is_faq", "from_step", "status"), [(False, 1, 2), (True, 13, 0)])
def test_a_diverged_command_keeps_what_it_can_and_leaves_nothing_to_resume(
    command, monkeypatch, tmp_path, toy_pairs, is_faq, from_step, status
):
    """The FAQ's first stage has 12 steps, so it diverges in its second."""
    steps, step = itertools.count(1), Optimizers.step

    def diverge(self, loss, fraction):
        step(self, loss * (np.nan if next(steps) >= from_step else 1), fraction)

    monkeypatch.setattr(Optimizers, "step", diverge)
    (FAQ if is_faq else toy_pairs).to_csv(tmp_path / "data.csv", index=False)
    arguments = tmp_path / "data.csv", "--base", "none", "--steps", 20, "--out", tmp_path / "m"
    done = command("nlp", "train", "matcher", *arguments)
    assert (done.returncode, (tmp_path / "m").exists()) == (status, not status)
    assert "diverged" in done.stderr
    assert "--resume" not in done.stderr
    assert not list(tmp_path.glob("*.checkpoint"))
