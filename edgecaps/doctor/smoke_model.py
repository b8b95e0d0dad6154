"""A small capsule network with random weights, made without torch, to try a GPU with."""

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper

from edgecaps_export.graphs import IR_VERSION, OPSET, describe
from edgecaps_runtime.inference.metadata import ModelInfo

_GRAPH = f"""
<ir_version: {IR_VERSION}, opset_import: ["" : {OPSET}]>
smoke_test_model (float[batch, 3, 8, 8] crops) => (float[batch, 4] scores)
<int64[4] vote_shape = {{-1, 4, 8, 16}}, float one = {{1.0}}>
{{
    first = Conv <strides = [2, 2], pads = [1, 1, 1, 1]> (crops, weight1, bias1)
    features = Relu (first)
    primary = Conv (features, weight2, bias2)
    flat = Flatten (primary)
    products = MatMul (flat, transforms)
    votes = Reshape (products, vote_shape)
    couplings = Softmax <axis = 1> (votes)
    weighted = Mul (votes, couplings)
    lengths = ReduceL2 <axes = [2, 3], keepdims = 0> (weighted)
    longer = Add (lengths, one)
    scores = Div (lengths, longer)
}}
"""
_WEIGHTS = {
    "weight1": (32, 3, 3, 3),
    "bias1": (32,),
    "weight2": (64, 32, 4, 4),
    "bias2": (64,),
    "transforms": (64, 512),
}


def smoke_test_model() -> onnx.ModelProto:
    model, rng = onnx.parser.parse_model(_GRAPH), np.random.default_rng(0)
    for name, shape in _WEIGHTS.items():
        model.graph.initializer.append(numpy_helper.from_array(rng.normal(0, 0.1, shape).astype(np.float32), name))
    for node in model.graph.node:
        node.name = node.output[0]
    describe(model, ModelInfo(("a", "b", "c", "d"), "routing"))
    return model
