"""Conversion of an INT8 model from TensorRT's Q/DQ form to onnxruntime's integer convolutions for a CPU.

TensorRT requires signed activations, float weights and biases, and a ReLU between each convolution and its
QuantizeLinear. onnxruntime cannot fuse that form into integer convolutions, so it would quantize and dequantize around
float convolutions, and take twice the time of FP32.
"""

from collections import defaultdict

import numpy as np
import onnx
from onnx import helper, numpy_helper

from edgecaps_runtime.types import Array

# A ReLU's output is quantized to uint8, and clipped at 127, the highest value of int8. The results then match those of
# TensorRT's form, and the sum of two products cannot overflow the 16-bit accumulator of a CPU without VNNI.
ZERO, MAX_LEVEL = "edgecaps.zero", "edgecaps.highest"


def with_integer_convolutions(serialized: bytes) -> bytes:
    """Puts a QLinearConv in place of each quantized convolution between two ReLUs. Only the rounding changes."""
    model = onnx.load_from_string(serialized)
    graph = _Graph(model.graph)
    nodes = [new for node in model.graph.node for new in graph.replacement(node)]
    needed = {output.name for output in model.graph.output}
    kept = []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.append(node)
    constants = [tensor for name, tensor in graph.constants.items() if name in needed]
    rewritten = helper.make_graph(kept[::-1], model.graph.name, model.graph.input, model.graph.output, constants)
    model.graph.CopyFrom(rewritten)
    return bytes(model.SerializeToString())


class _Graph:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self.constants = {tensor.name: tensor for tensor in graph.initializer}
        self._producers = defaultdict(onnx.NodeProto, {name: node for node in graph.node for name in node.output})
        self._add(ZERO, np.uint8(0))
        self._add(MAX_LEVEL, np.uint8(127))

    def replacement(self, node: onnx.NodeProto) -> list[onnx.NodeProto]:
        """Returns the nodes that replace `node` and give the same output. Nodes that become unused are pruned later."""
        if self._is_rectified(node):
            conv = self._source(self._source(node))
            return self._integer(conv, node) if self._is_after_relu(conv) else self._clipped(node)
        if self._is_quantized_relu(node):
            return [helper.make_node(node.op_type, [*node.input[:2], ZERO], node.output, node.name)]
        if node.op_type == "DequantizeLinear" and self._source(node).input[0] in self.constants:
            levels, scales = self._weights(node)
            self._add(node.output[0], levels * scales.reshape(-1, 1, 1, 1))
            return []
        return [node]

    def _clipped(self, quantize: onnx.NodeProto) -> list[onnx.NodeProto]:
        rectified, scale = quantize.input[:2]
        (output,) = quantize.output
        highest = self._add(f"{output}.highest", np.float32(127 * self._value(scale)))
        clipped = f"{output}.clipped"
        return [
            helper.make_node("Clip", [rectified, "", highest], [clipped]),
            helper.make_node("QuantizeLinear", [clipped, scale, ZERO], [output], quantize.name),
        ]

    def _integer(self, conv: onnx.NodeProto, quantize: onnx.NodeProto) -> list[onnx.NodeProto]:
        output = conv.output[0] + ".integer"
        source, source_scale = self._source(conv).input[:2]
        levels, scales = self._weights(self._producers[conv.input[1]])
        bias = np.round(self._value(conv.input[2]) / (scales.astype(float) * self._value(source_scale)))
        parts: dict[str, Array | np.generic] = {"levels": levels, "scales": scales, "zero": np.int8(0)}
        weight_names = [self._add(f"{output}.{part}", value) for part, value in parts.items()]
        bias_name = self._add(f"{output}.bias", bias.astype(np.int32))
        inputs = [source, source_scale, ZERO, *weight_names, quantize.input[1], ZERO, bias_name]
        integer = helper.make_node("QLinearConv", inputs, [output], conv.name)
        integer.attribute.extend(conv.attribute)
        return [integer, helper.make_node("Clip", [output, "", MAX_LEVEL], quantize.output)]

    def _is_after_relu(self, conv: onnx.NodeProto) -> bool:
        has_bias = len(conv.input) == 3
        return conv.op_type == "Conv" and has_bias and self._is_quantized_relu(self._source(conv))

    def _is_quantized_relu(self, node: onnx.NodeProto) -> bool:
        return node.op_type == "DequantizeLinear" and self._is_rectified(self._source(node))

    def _is_rectified(self, node: onnx.NodeProto) -> bool:
        return node.op_type == "QuantizeLinear" and self._source(node).op_type == "Relu"

    def _source(self, node: onnx.NodeProto) -> onnx.NodeProto:
        """Returns the node that produces the first input of `node`, or an empty node if there is none."""
        return self._producers[node.input[0]]

    def _weights(self, dequantize: onnx.NodeProto) -> tuple[Array, Array]:
        floats, scales = map(self._value, self._source(dequantize).input[:2])
        return np.round(floats / scales.reshape(-1, 1, 1, 1)).clip(-128, 127).astype(np.int8), scales

    def _value(self, name: str) -> Array:
        return numpy_helper.to_array(self.constants[name])

    def _add(self, name: str, value: Array | np.generic) -> str:
        self.constants[name] = numpy_helper.from_array(np.asarray(value), name)
        return name
