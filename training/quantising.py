"""Turns an exported network into one that works in bytes from end to end, which runs about three times as fast."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization


class _Examples(quantization.CalibrationDataReader):
    def __init__(self, inputs: Iterable[np.ndarray]) -> None:
        self._feeds = ({"maps": each} for each in inputs)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def quantise(path: Path, examples: Iterable[np.ndarray]) -> None:
    """Rewrites a model whose input holds whole numbers and that ends in a sigmoid. Both become uint8."""
    model = onnx.load(path)
    first, last = _nodes(model, "Conv")[0], _nodes(model, "Sigmoid")[-1]
    scales = {first.input[0]: 1.0, last.output[0]: 1 / 255}
    fixed = {
        name: [{"scale": np.array(scale, np.float32), "zero_point": np.array(0, np.uint8)}]
        for name, scale in scales.items()
    }
    quantization.quantize_static(
        model,
        path,
        _Examples(examples),
        per_channel=True,
        reduce_range=True,  # With weights of eight bits, sums overflow on x86 processors that lack VNNI.
        activation_type=quantization.QuantType.QUInt8,
        extra_options={"TensorQuantOverrides": fixed},
    )
    onnx.save(_with_byte_ends(onnx.load(path)), path)


def _with_byte_ends(model: onnx.ModelProto) -> onnx.ModelProto:
    """Without the steps that convert the input from floats and the output to floats."""
    graph = model.graph
    for node in (_nodes(model, "QuantizeLinear")[0], _nodes(model, "DequantizeLinear")[-1]):
        node.CopyFrom(onnx.helper.make_node("Identity", node.input[:1], node.output))
    for end in (graph.input[0], graph.output[0]):
        end.type.tensor_type.elem_type = onnx.TensorProto.UINT8
    used = {name for node in graph.node for name in node.input}
    for unused in [node for node in _nodes(model, "Constant") if node.output[0] not in used]:
        graph.node.remove(unused)
    for unused in [constant for constant in graph.initializer if constant.name not in used]:
        graph.initializer.remove(unused)
    del graph.value_info[:]
    return model


def _nodes(model: onnx.ModelProto, operation: str) -> list[onnx.NodeProto]:
    return [node for node in model.graph.node if node.op_type == operation]
