"""A small capsule network and a small detector for testing a GPU. They have random weights and need no torch."""

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper

from edgecaps_export.graphs import IR_VERSION, OPSET, describe
from edgecaps_runtime.detectors.learned.model import DetectorInfo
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
    "head": (20, 3, 3, 3),
}

# A detector needs what a recognizer does not: a uint8 input, a dynamic frame size and a dilated convolution.
_DETECTOR_GRAPH = f"""
<ir_version: {IR_VERSION}, opset_import: ["" : {OPSET}]>
smoke_test_detector (uint8[1, height, width, 3] frame) => (float[1, 20, rows, columns] maps) <float levels = {{255.0}}>
{{
    floats = Cast <to = 1> (frame)
    scaled = Div (floats, levels)
    planes = Transpose <perm = [0, 3, 1, 2]> (scaled)
    maps = Conv <dilations = [2, 2], pads = [2, 2, 2, 2], strides = [4, 4]> (planes, head)
}}
"""
DETECTOR_RANGES = {"frame": ((1, 32, 32, 3), (1, 72, 128, 3), (1, 108, 192, 3))}


def smoke_test_model() -> onnx.ModelProto:
    return _with_weights(_GRAPH, ModelInfo(("a", "b", "c", "d"), "routing"))


def smoke_test_detector() -> onnx.ModelProto:
    return _with_weights(_DETECTOR_GRAPH, DetectorInfo(0.5))


def _with_weights(text: str, info: ModelInfo | DetectorInfo) -> onnx.ModelProto:
    model = onnx.parser.parse_model(text)
    rng = np.random.default_rng(0)
    for name, shape in _WEIGHTS.items():
        if name in text:
            model.graph.initializer.append(numpy_helper.from_array(rng.normal(0, 0.1, shape).astype(np.float32), name))
    for node in model.graph.node:
        node.name = node.output[0]
    describe(model, info)
    return model
