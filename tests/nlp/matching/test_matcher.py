from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch

from nlp import Matcher
from nlp.matching.cpu_engine import CpuEngine
from nlp.matching.data import read_pairs
from nlp.matching.network import SiameseNetwork, TorchEngine
from nlp.matching.settings import Shape
from nlp.matching.textbook import TextbookMatcher
from rnnkit import InputError
from rnnkit.nn.recurrent import get_weights, load_weights
from rnnkit.settings import Run

A = ["花呗怎么还款", "借", "我的花呗😀为什么用不了", "VIP 额度是多少" * 30]
B = ["如何还花呗", "借呗能提前还吗", "花呗不能用😡", "额度"]


@pytest.fixture(scope="module", params=Matcher.bundled())
def matcher(request):
    return Matcher.load(request.param, "cpu")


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


def test_a_saved_matcher_answers_the_same(toy_matcher, tmp_path):
    toy_matcher.save(tmp_path / "m")
    loaded = Matcher.load(tmp_path / "m")
    np.testing.assert_array_equal(loaded.score(A, B), toy_matcher.score(A, B))
    assert loaded.threshold == toy_matcher.threshold


@pytest.mark.parametrize("base", [None, "general"])
def test_a_stopped_run_resumes_to_the_same_weights(toy_pairs, resumed_and_unbroken, base):
    fit = partial(Matcher.fit, toy_pairs, base=base, steps=16, device="cpu")
    resumed, unbroken = resumed_and_unbroken(fit, stop_after=6)
    np.testing.assert_equal(resumed.weights, unbroken.weights)


def test_the_textbook_recipe_learns(toy_pairs):
    pairs = read_pairs(toy_pairs)
    textbook = TextbookMatcher.fit(pairs, pairs, Run(steps=60))
    scores = textbook.score(pairs)
    assert scores[pairs.same].mean() > scores[~pairs.same].mean() + 0.1


@pytest.mark.parametrize(
    "shape", [Shape("gru", 9, 7, 5, 3), Shape("rnn", 9, 7), Shape("lstm", 16, 16, 8)]
)
def test_the_engine_agrees_with_any_float32_network(atec, shape):
    torch.manual_seed(0)
    network = SiameseNetwork(len(atec.vocabulary), shape).eval()
    a, b = atec.vocabulary.tokenize(A), atec.vocabulary.tokenize(B)
    engine, reference = CpuEngine(get_weights(network), shape), TorchEngine(network)
    np.testing.assert_allclose(engine.encode(a), reference.encode(a), atol=1e-5)
    np.testing.assert_allclose(engine.compare(a, b), reference.compare(a, b), atol=1e-4)


def test_the_engine_agrees_with_the_bundled_network(matcher):
    shape, weights, vocabulary = matcher.shape, matcher.weights, matcher.vocabulary
    network = load_weights(SiameseNetwork(len(vocabulary), shape), weights).eval()
    a, b = vocabulary.tokenize(A), vocabulary.tokenize(B)
    expected = TorchEngine(network).compare(a, b)
    np.testing.assert_allclose(CpuEngine(weights, shape).compare(a, b), expected, atol=1e-3)


def test_batching_order_and_threads_change_nothing(matcher):
    alone = [matcher.match(a, b).probability for a, b in zip(A, B, strict=True)]
    np.testing.assert_allclose(matcher.score(A * 50, B * 50), alone * 50, atol=1e-5)
    np.testing.assert_allclose(matcher.score(B, A), alone, atol=1e-5)
    with ThreadPoolExecutor(4) as pool:
        assert [m.probability for m in pool.map(matcher.match, A * 9, B * 9)] == alone * 9


def test_vectors_have_unit_length_and_give_the_cosine(matcher):
    u, v = matcher.encode([A[0], B[0]])
    assert u @ u == pytest.approx(1, abs=1e-5)
    assert u @ v == pytest.approx(matcher.match(A[0], B[0]).cosine, abs=1e-5)
    assert len(matcher.encode([])) == len(matcher.score([], [])) == 0


@pytest.mark.parametrize(
    ("a", "b"), [("😀😀", "😡😡"), ("𠀀𠀁𠀂𠀃𠀄𠀅", "𠀀𠀁𠀂𠀃𠀄𠀆"), ("😀😡", "😡😀")]
)
def test_unknown_characters_match_only_themselves(matcher, a, b):
    result = matcher.match(a, b)
    assert not result.is_match
    assert set(result.unknown) == set(a + b)
    assert matcher.match(a, a).is_match


def test_the_end_of_a_long_text_counts(matcher):
    opening = "我上个月在网上买了一件衣服，收到以后发现尺码不合适，联系了卖家好几次。" * 8
    same = matcher.match(opening + "我想退货", opening + "我要退货").probability
    assert matcher.match(opening + "我想退货", opening + "怎么提高额度").probability < same - 0.05


def test_ways_of_typing_score_as_the_normalized_text(matcher):
    expected = matcher.match("vip花呗分12期怎么还", B[0])
    assert matcher.match("ＶＩＰ花唄分１２期怎麼還？", B[0]) == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.match("", "好"), "Text A is empty"),
        (lambda m: m.match("好", " \u200b\n"), "Text B is empty"),
        (lambda m: m.match("好" * 10_001, "好"), "limit is 10,000"),
        (lambda m: m.score(["好", None], ["好", "好"]), "Item 1 of texts_a is None"),
        (lambda m: m.score(["好"], ["好", "好"]), "1 texts on one side"),
        (lambda m: m.encode("好"), "list of texts, .* not this str"),
        (lambda m: Matcher.load("wells"), "There is no matcher"),
        (lambda m: Matcher.load(device="cuda:99"), "cuda:99"),
        (lambda m: Matcher.fit("gone.csv"), "no file"),
    ],
)
def test_bad_input(atec, call, message):
    with pytest.raises(InputError, match=message):
        call(atec)


def test_a_scored_dataframe_keeps_its_types_and_index(atec):
    frame = pd.DataFrame({"a": ["借呗", None], "b": ["花呗", None], "n": [1, 2]}, index=[10, 20])
    scored = pd.concat(atec.score_table(frame))
    pd.testing.assert_frame_equal(scored[["a", "b", "n"]], frame)
    assert next(atec.score_table([("借呗", "花呗")])).probability[0] == scored.probability[10]
