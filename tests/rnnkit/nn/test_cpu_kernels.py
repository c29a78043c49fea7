import numpy as np
import pytest
import torch
from hypothesis import given, strategies as st

from rnnkit.nn.cpu_kernels import Layer, Linear
from rnnkit.nn.recurrent import Recurrent, get_weights
from rnnkit.settings import CELLS


@given(st.integers(0, 140), st.integers(1, 70), st.integers(1, 140))
def test_linear_is_a_matrix_product_whatever_the_batch(rows, inputs, outputs):
    rng = np.random.default_rng(0)
    x, weight = (rng.normal(size=(n, inputs)).astype(np.float32) for n in (rows, outputs))
    bias = rng.normal(size=outputs)
    product = Linear(weight, bias)(x)
    np.testing.assert_allclose(product, x @ weight.T + bias, atol=1e-4)
    np.testing.assert_array_equal(Linear(weight, bias)(x[:1]), product[:1])
    np.testing.assert_allclose(Linear(weight, bias, int8=True)(x), product, atol=0.4)


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize("backward", [False, True])
def test_a_layer_agrees_with_torch(cell, backward):
    torch.manual_seed(0)
    stack, inputs = Recurrent(cell, 5, 37), 20 * torch.randn(50, 5)  # large enough to saturate
    layer = Layer.read(get_weights(stack), "layers.0", cell)
    lengths = np.arange(40, 0, -1)
    starts = lengths.cumsum() - lengths
    ids = np.random.default_rng(0).integers(50, size=lengths.sum(), dtype=np.int32)
    out = np.empty((len(ids), 37), np.float32)
    layer.run(
        layer.input.padded(inputs.numpy()),
        ids,
        starts,
        lengths,
        layer.zero_state(40),
        out,
        backward,
    )
    way = -1 if backward else 1
    for start, length in zip(starts, lengths, strict=True):
        own = ids[start : start + length][::way].tolist()
        expected = stack(inputs[own][None])[0][0].detach()
        np.testing.assert_allclose(out[start : start + length][::way], expected, atol=1e-4)


@pytest.mark.parametrize("cell", CELLS)
def test_carrying_the_state_equals_one_pass(cell):
    stack, x = Recurrent(cell, 3, 8, layers=2), torch.randn(2, 6, 3)
    _, state = stack(x[:, :4])
    torch.testing.assert_close(stack(x[:, 4:], state)[0], stack(x)[0][:, 4:])
