"""A torch module in ONNX Runtime, as a peer."""

from __future__ import annotations

import tempfile
import warnings
from pathlib import Path
from typing import Any

import torch

from rnnkit import cpu_threads


def _logaddexp(graph: Any, a: Any, b: Any) -> Any:
    return graph.op("Add", a, graph.op("Softplus", graph.op("Sub", b, a)))


def onnx_session(
    module: torch.nn.Module,
    inputs: dict[str, torch.Tensor],
    int8: bool,
    any_shape: bool = False,
    threads: int | None = None,
) -> Any:
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads or cpu_threads(), 3
    axes = {name: {0: "batch", 1: "time"} for name in inputs} if any_shape else None
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        path = Path(scratch, "model.onnx")
        torch.onnx.register_custom_op_symbolic("aten::logaddexp", _logaddexp, 9)
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            path,
            input_names=list(inputs),
            dynamic_axes=axes,
            dynamo=False,
        )
        if int8:
            quantize_dynamic(path, path)
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
