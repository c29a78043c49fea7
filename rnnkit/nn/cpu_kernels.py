"""The CPU inference engine: recurrent layers compiled by Numba from a torch model's weights.

Every row of a batch is summed in the same order, whatever lies beside it, so batching never
changes an answer. Nothing is padded, and the kernels release the GIL.

The kernels share one file because Numba's disk cache notices edits only to a function's own file.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.extending import intrinsic, overload

from rnnkit.model_folder import Shapes, quantize
from rnnkit.settings import CELLS, Cell

_FAST_MATH = {"contract", "reassoc", "nnan", "nsz"}
kernel = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=_FAST_MATH)

# A tile of ROWS x WIDTH sums stays in registers: 16 of AVX-512's, 8 of AVX2's, 16 of NEON's.
ROWS = 4
_CPU_FEATURES = numba.config.CPU_FEATURES or binding.get_host_cpu_features().flatten()
WIDTH = 64 if "+avx512f" in _CPU_FEATURES else 16
_NO_FLOOR = np.float32(-np.inf)
_LSTM, _GRU = CELLS.index("lstm"), CELLS.index("gru")


@intrinsic(prefer_literal=True)
def _tile(_: Any, x: Any, panel: Any, out: Any, row: Any, column: Any, rows: Any) -> Any:
    """`out[row:row + rows, column:column + WIDTH] = x[row:row + rows] @ panel`.

    Written as vector instructions because LLVM will not keep a tile in registers by itself.
    """
    if not isinstance(rows, numba.types.IntegerLiteral):
        return None
    cgutils = numba.core.cgutils

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        floats, words = (ir.VectorType(kind, WIDTH) for kind in (ir.FloatType(), ir.IntType(32)))
        paired = panel.dtype == numba.int8
        sum_type = words if paired else floats
        types, first_row, first_column = signature.args, values[3], values[4]
        arrays = [context.make_array(types[i])(context, builder, values[i]) for i in range(3)]

        def address(array: int, i: Any, j: Any, lanes: int = 0) -> Any:
            item = cgutils.get_item_pointer(context, builder, types[array], arrays[array], [i, j])
            if not lanes:
                return item
            element = context.get_data_type(types[array].dtype)
            return builder.bitcast(item, ir.VectorType(element, lanes).as_pointer())

        def add_product(total: Any, broadcast: Any, weights: Any) -> Any:
            if not paired:
                product = builder.fmul(broadcast, weights, flags=["contract"])
                return builder.fadd(total, product, flags=["contract"])
            # LLVM knows this pattern as one instruction: 16-bit products, added in pairs.
            halves, wide = (ir.VectorType(ir.IntType(bits), 2 * WIDTH) for bits in (16, 32))
            inputs = builder.sext(builder.bitcast(broadcast, halves), wide)
            products = builder.mul(inputs, builder.sext(weights, wide))
            even, odd = (
                builder.shuffle_vector(products, products, words(list(range(k, 2 * WIDTH, 2))))
                for k in (0, 1)
            )
            return builder.add(total, builder.add(even, odd))

        tile_rows = [builder.add(first_row, first_row.type(r)) for r in range(rows.literal_value)]
        sums = [cgutils.alloca_once_value(builder, sum_type(None)) for _ in tile_rows]
        with cgutils.for_range(builder, builder.extract_value(arrays[1].shape, 0)) as loop:
            pointer = address(1, loop.index, first_row.type(0), WIDTH * (1 + paired))
            weights = builder.load(pointer, align=1)
            for tile_row, total in zip(tile_rows, sums, strict=True):
                value = builder.load(address(0, tile_row, loop.index))
                lane = builder.insert_element(sum_type(None), value, ir.IntType(32)(0))
                broadcast = builder.shuffle_vector(lane, lane, words(None))
                builder.store(add_product(builder.load(total), broadcast, weights), total)
        for tile_row, total in zip(tile_rows, sums, strict=True):
            result = builder.sitofp(builder.load(total), floats) if paired else builder.load(total)
            builder.store(result, address(2, tile_row, first_column, WIDTH), align=1)

    return numba.void(x, panel, out, numba.intp, numba.intp, rows), emit


def _operands(x: Any, panels: Any) -> Any:
    """`x` as `_tile` reads it, and each row's scale. Only kernels call this."""


@overload(_operands, jit_options={"fastmath": _FAST_MATH, "error_model": "numpy"})
def _operands_for_weights(x: Any, panels: Any) -> Any:
    def in_float32(x: Any, panels: Any) -> Any:
        return x, np.ones(len(x), np.float32)

    def in_16_bits(x: Any, panels: Any) -> Any:
        """Two to a word, and no larger than keeps a sum within 32 bits."""
        quantized = np.zeros((len(x), 2 * panels.shape[1]), np.int16)
        inputs, scales = min(x.shape[1], quantized.shape[1]), np.empty(len(x), np.float32)
        for i in range(len(x)):
            row, target, largest = x[i], quantized[i], np.float32(1e-20)
            for j in range(inputs):
                largest = max(largest, abs(row[j]))
            scales[i] = largest / min(32_000, 2**24 // inputs)
            inverse = np.float32(1) / scales[i]
            for j in range(inputs):
                target[j] = np.int32(np.rint(row[j] * inverse))
        return quantized.view(np.int32), scales

    return in_16_bits if panels.dtype == numba.int8 else in_float32


@kernel
def _affine(rows: Any, panels: Any, scale_bias: Any, out: Any, floor: Any) -> None:
    """`out = max(rows @ weights * scale + bias, floor)`. A panel is WIDTH columns of weights."""
    x, scales = _operands(rows, panels)
    tiled = len(x) - len(x) % ROWS
    for start in range(0, len(x), 64):  # blocks of rows that stay in cache across the panels
        stop = min(start + 64, len(x))
        for p in range(len(panels)):
            panel = panels[p]
            for row in range(start, min(stop, tiled), ROWS):
                _tile(x, panel, out, row, p * WIDTH, ROWS)
            for row in range(max(start, tiled), stop):
                _tile(x, panel, out, row, p * WIDTH, 1)
        for row in range(start, stop):
            target, scale = out[row], scales[row]
            for j in range(len(target)):
                target[j] = max(target[j] * scale * scale_bias[0, j] + scale_bias[1, j], floor)


@numba.njit(inline="always")
def _tanh(x: Any) -> Any:
    """Lambert's continued fraction, within 3e-6. Unlike libm's tanh, it vectorises."""
    f = np.float32
    x = min(max(x, f(-6.9)), f(6.9))
    s = x * x
    p = f(1964187225) + s * (f(64324260) + s * (f(675675) + s * (f(2145) + s)))
    q = f(6547290750) + s * (f(413513100) + s * (f(7567560) + s * (f(45045) + s * f(66))))
    return x * (f(13749310575) + s * p) / (f(13749310575) + s * q)


@numba.njit(inline="always")
def _sigmoid(x: Any) -> Any:
    half = np.float32(0.5)
    return half + half * _tanh(half * x)


@kernel
def _cell_step(cell: int, input_gates: Any, gates: Any, h: Any, c: Any) -> None:
    """Update one row's state from the input's and the old state's share of its gates."""
    n = len(h)
    if cell == _LSTM:
        for j in range(4 * n):
            gates[j] += input_gates[j]
        input_gate, forget_gate = gates[:n], gates[n:]
        new, output_gate = gates[2 * n :], gates[3 * n :]
        for j in range(n):
            c[j] = _sigmoid(forget_gate[j]) * c[j] + _sigmoid(input_gate[j]) * _tanh(new[j])
        for j in range(n):
            h[j] = _sigmoid(output_gate[j]) * _tanh(c[j])
    elif cell == _GRU:
        for j in range(2 * n):
            gates[j] = _sigmoid(gates[j] + input_gates[j])
        update_gate, new, new_from_input = gates[n:], gates[2 * n :], input_gates[2 * n :]
        for j in range(n):
            new[j] = _tanh(new_from_input[j] + gates[j] * new[j])
        for j in range(n):
            h[j] = new[j] + update_gate[j] * (h[j] - new[j])
    else:
        for j in range(n):
            h[j] = _tanh(gates[j] + input_gates[j])


@kernel
def _scan(
    cell: int, panels: Any, scale_bias: Any, table: Any, ids: Any,
    starts: Any, lengths: Any, backward: bool, state: Any, out: Any,
) -> None:  # fmt: skip
    gates = np.empty((min(len(starts), 32), scale_bias.shape[1]), np.float32)
    for first in range(0, len(starts), 32):
        active = min(32, len(starts) - first)
        h, c = state[0, first : first + active], state[1, first : first + active]
        for t in range(lengths[first]):
            while lengths[first + active - 1] <= t:
                active -= 1
            _affine(h[:active], panels, scale_bias, gates, _NO_FLOOR)
            for row in range(active):
                step = lengths[first + row] - 1 - t if backward else t
                position = starts[first + row] + step
                _cell_step(cell, table[ids[position]], gates[row], h[row], c[row])
                target = out[position, out.shape[1] - h.shape[1] if backward else 0 :]
                for j in range(h.shape[1]):
                    target[j] = h[row, j]


def linear_shapes(name: str, inputs: int, outputs: int) -> Shapes:
    return {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs,)}


def layer_shapes(name: str, cell: Cell, inputs: int, hidden: int) -> Shapes:
    """Of the one-layer torch module that `Layer.read` takes."""
    gates = hidden * {"lstm": 4, "gru": 3, "rnn": 1}[cell]
    return {
        f"{name}.weight_ih_l0": (gates, inputs),
        f"{name}.weight_hh_l0": (gates, hidden),
        f"{name}.bias_ih_l0": (gates,),
        f"{name}.bias_hh_l0": (gates,),
    }


def _aligned(values: np.ndarray) -> np.ndarray:
    """A copy that starts on a cache line; a vector load across two lines costs double."""
    buffer = np.empty(values.nbytes + 64, np.uint8)
    start = -buffer.ctypes.data % 64
    copy = buffer[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


class Linear:
    """`x @ weight.T + bias`, with float32 weights or with int8 ones and 16-bit inputs."""

    def __init__(
        self,
        weight: np.ndarray,
        bias: np.ndarray | float = 0,
        int8: bool = False,
        relu: bool = False,
    ) -> None:
        self.size, self.inputs = weight.shape
        self.floor = np.float32(0) if relu else _NO_FLOOR
        weight = np.pad(weight.astype(np.float32), [(0, -self.size % WIDTH), (0, 0)])
        self.width = len(weight)
        self.scale_bias = np.zeros((2, self.width), np.float32)
        self.scale_bias[0], self.scale_bias[1, : self.size] = 1, bias
        if int8:
            weight, self.scale_bias[0] = quantize(weight)
        group = 2 if int8 else 1  # inputs whose weights lie side by side
        weight = np.pad(weight, [(0, 0), (0, -self.inputs % group)])
        panels = weight.reshape(self.width // WIDTH, WIDTH, -1, group).transpose(0, 2, 1, 3)
        self.panels = _aligned(panels).reshape(len(panels), -1, group * WIDTH)

    def padded(self, x: np.ndarray) -> np.ndarray:
        """The product for float32 rows `x`, with spare columns up to a whole tile."""
        out = np.empty((len(x), self.width), np.float32)
        assert x.shape[1] == self.inputs, "the kernels check no bounds"
        self.fill(np.ascontiguousarray(x), out)
        return out

    def fill(self, x: np.ndarray, out: np.ndarray) -> None:
        """`padded`, unchecked and into `out`. Spare columns of `x` must be zeros."""
        _affine(x, self.panels, self.scale_bias, out, self.floor)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self.padded(x)[:, : self.size])


@dataclass(frozen=True)
class Layer:
    """One direction of one recurrent layer."""

    cell: int
    input: Linear
    hidden: Linear
    size: int

    @classmethod
    def read(
        cls, weights: Mapping[str, np.ndarray], name: str, cell: Cell, int8: bool = False
    ) -> Layer:
        """Take the one-layer torch module called `name` from a state dict."""
        ih, hh = (
            Linear(weights[f"{name}.weight_{part}_l0"], weights[f"{name}.bias_{part}_l0"], int8)
            for part in ("ih", "hh")
        )
        return cls(CELLS.index(cell), ih, hh, hh.inputs)

    def zero_state(self, rows: int) -> np.ndarray:
        return np.zeros((2, rows, self.size), np.float32)

    def run(
        self,
        table: np.ndarray,
        ids: np.ndarray,
        starts: np.ndarray,
        lengths: np.ndarray,
        state: np.ndarray,
        out: np.ndarray,
        backward: bool = False,
    ) -> None:
        """Read sequences laid end to end, moving `state` on and writing each position's output.

        Reading forward fills the first columns of `out`, and reading backward the last.

        Position `i` reads `table[ids[i]]`, where `table` is `self.input.padded` of the distinct
        inputs, so a token is projected once however often it occurs. `starts` and `lengths`
        list the sequences longest first.
        """
        weights = self.hidden.panels, self.hidden.scale_bias
        _scan(self.cell, *weights, table, ids, starts, lengths, backward, state, out)
