"""Moves the bulk of a network to 8-bit integers: its convolutional backbone, or else its weight matrices."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization

FEWEST_CONVOLUTIONS = 10
"""A transformer has one or two."""
BETWEEN_CONVOLUTIONS = ("Add", "Relu", "MaxPool")


class _Samples(quantization.CalibrationDataReader):
    def __init__(self, images: list[np.ndarray]) -> None:
        self._inputs = ({"colour": image} for image in images)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._inputs, None)


def quantise(source: Path, target: Path, images: list[np.ndarray]) -> None:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC  # folds batch norms
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    model = onnx.load(target)
    nodes = _backbone(model.graph)
    if sum(node.op_type == "Conv" for node in nodes) < FEWEST_CONVOLUTIONS:
        quantization.quantize_dynamic(model, target, ["MatMul"], per_channel=True, reduce_range=True)
        return
    quantization.quantize_static(
        model,
        target,
        _Samples(images),
        nodes_to_quantize=[node.name for node in nodes],
        op_types_to_quantize=["Conv", *BETWEEN_CONVOLUTIONS],
        activation_type=quantization.QuantType.QUInt8,
        per_channel=True,
        reduce_range=True,  # With full 8-bit weights, x86 processors without VNNI overflow.
    )


def quantise_text(file: Path) -> None:
    """In place. The inputs of each block's second linear layer have outliers that 8 bits would blur, so it is left."""
    model = onnx.load(file)
    left = [node.name for node in model.graph.node if "/fc2/" in node.name]
    quantization.quantize_dynamic(
        model, file, ["MatMul", "Gather"], per_channel=True, reduce_range=True, nodes_to_exclude=left
    )


def _backbone(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """The unbroken run of convolutions that starts at the first one."""
    first = next((node for node in graph.node if node.op_type == "Conv"), None)
    if first is None:
        return []
    nodes, reached = [first], set(first.output)
    for node in graph.node:
        inputs = node.input[:1] if node.op_type == "Conv" else node.input
        if node.op_type in ("Conv", *BETWEEN_CONVOLUTIONS) and reached.issuperset(inputs):
            nodes.append(node)
            reached.update(node.output)
    return nodes
