"""Conversion of the convolutions to FP16. Squash, norms and softmax would overflow or underflow, and stay in FP32."""

from collections.abc import Collection
from copy import deepcopy

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

MAX_FP16 = 65504

# What lies between a YOLO's convolutions, where casts would cost the time that FP16 saves. Reshape is left out, so the
# decoding of boxes that follows it stays in FP32.
_JOINS = {"Add", "Concat", "Mul"}
YOLO_LAYERS = _JOINS | {"HardSigmoid", "HardSwish", "LeakyRelu", "MaxPool", "Relu", "Resize", "Sigmoid", "Split"}


def to_fp16(
    model: onnx.ModelProto, keep_float: Collection[str] = (), layers: Collection[str] = ("Relu",)
) -> onnx.ModelProto:
    """An operator among `layers` computes in FP16 too, if its operands are in FP16."""
    converted = deepcopy(model)
    graph = converted.graph
    weights = {tensor.name: tensor for tensor in graph.initializer}
    halves: set[str] = set()  # the names of the tensors in FP16
    nodes: list[onnx.NodeProto] = []

    def cast(name: str, to: int, suffix: str) -> str:
        if not any(name + suffix in node.output for node in nodes):
            nodes.append(helper.make_node("Cast", [name], [name + suffix], f"{name}{suffix}/Cast", to=to))
        return name + suffix

    for node in graph.node:
        is_half_conv = node.op_type == "Conv" and node.name not in keep_float and weights.keys() >= set(node.input[1:])
        if is_half_conv:
            for name in node.input[1:]:
                values = numpy_helper.to_array(weights[name]).clip(-MAX_FP16, MAX_FP16).astype(np.float16)
                weights[name].CopyFrom(numpy_helper.from_array(values, name))
            if node.input[0] not in halves:
                node.input[0] = cast(node.input[0], TensorProto.FLOAT16, "/fp16")
        operands = node.input if node.op_type in _JOINS else node.input[:1]
        if is_half_conv or (node.op_type in layers and halves.issuperset(operands)):
            halves.update(node.output)
        else:
            node.input[:] = [cast(name, TensorProto.FLOAT, "/fp32") if name in halves else name for name in node.input]
        nodes.append(node)
        name = node.output[0]
        if name in halves and any(output.name == name for output in graph.output):
            halves.remove(name)
            node.output[0] = f"{name}/fp16"
            nodes.append(helper.make_node("Cast", node.output[:1], [name], f"{name}/Cast", to=TensorProto.FLOAT))
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer))
    return converted
