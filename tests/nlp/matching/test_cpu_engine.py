import numpy as np
import pytest
import torch

from nlp import Matcher
from nlp.matching.cpu_engine import CpuEngine
from nlp.matching.network import SiameseNetwork, TorchEngine
from nlp.matching.settings import Shape
from rnnkit.nn.recurrent import get_weights, load_weights

A = ["花呗怎么还款", "借", "我的花呗😀为什么用不了", "VIP 额度是多少" * 30]
B = ["如何还花呗", "借呗能提前还吗", "花呗不能用😡", "额度"]


@pytest.mark.parametrize(
    "shape",
    [
        Shape("gru", 9, 7, 5, 3),
        Shape("rnn", 9, 7, comparison=5),
        Shape("lstm", 16, 16, 8, 4, 70, 9),
    ],
)
def test_the_engine_agrees_with_any_float32_network(atec, shape):
    torch.manual_seed(0)
    network = SiameseNetwork(len(atec.vocabulary), shape).eval()
    a, b = atec.vocabulary.tokenize(A), atec.vocabulary.tokenize(B)
    engine, reference = CpuEngine(get_weights(network), shape), TorchEngine(network)
    np.testing.assert_allclose(engine.encode(a), reference.encode(a), atol=1e-5)
    np.testing.assert_allclose(engine.compare(a, b), reference.compare(a, b), atol=1e-4)


@pytest.mark.parametrize("name", Matcher.bundled())
def test_the_engine_agrees_with_the_bundled_network(name):
    matcher = Matcher.load(name, "cpu")
    shape, weights, vocabulary = matcher.shape, matcher.weights, matcher.vocabulary
    network = load_weights(SiameseNetwork(len(vocabulary), shape), weights).eval()
    a, b = vocabulary.tokenize(A), vocabulary.tokenize(B)
    expected = TorchEngine(network).compare(a, b)
    np.testing.assert_allclose(CpuEngine(weights, shape).compare(a, b), expected, atol=1e-3)
