"""The rules of every TensorRT from 8.5 on. TensorRT-RTX is more lenient, so its builds do not prove them kept."""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from edgecaps_export.graphs import IR_VERSION, OPSET, metadata_of
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.inference.metadata import METADATA_KEY

_MOVES = {"Cast", "Concat", "Flatten", "Gather", "Identity", "Reshape", "Shape", "Squeeze", "Transpose", "Unsqueeze"}
_LAYERS = {"Conv", "Relu", "QuantizeLinear", "DequantizeLinear"}
_ARITHMETIC = {"Abs", "Add", "Clip", "Div", "Gemm", "MatMul", "Mul", "Reciprocal", "Sqrt", "Sub"}
_FP32_ONLY = _ARITHMETIC | {"ReduceL2", "ReduceMean", "ReduceSum", "Softmax"}
MAX_DIMENSIONS = 8


def check_portable(model: onnx.ModelProto) -> None:
    if found := list(problems(model)):
        raise UserError(f"TensorRT would not take this graph: {some(found)}. Export it again from its run folder.")


def problems(model: onnx.ModelProto) -> Iterator[str]:
    try:
        onnx.checker.check_model(model, full_check=True)
        graph = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        yield f"it is not valid ONNX ({str(error).strip().splitlines()[0]})"
        return
    if any(entry.domain or entry.version > OPSET for entry in model.opset_import) or model.ir_version > IR_VERSION:
        yield f"it needs more than opset {OPSET} and IR {IR_VERSION}"
    if METADATA_KEY in metadata_of(model):  # a recognizer
        for value in [*graph.input, *graph.output]:
            tensor = value.type.tensor_type
            if tensor.elem_type != TensorProto.FLOAT or not all(side.dim_value for side in tensor.shape.dim[1:]):
                yield f"{value.name} is not float32 with only its batch dynamic"
    types = {value.name: value.type.tensor_type for value in graph.value_info}
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        inputs = [types[name] for name in node.input if name in types]
        if node.op_type not in _MOVES | _LAYERS | _FP32_ONLY:
            yield f"it uses {node.op_type}"
        if node.op_type in _FP32_ONLY and any(tensor.elem_type == TensorProto.FLOAT16 for tensor in inputs):
            yield f"{node.op_type} {node.name} computes in FP16"
        if any(len(tensor.shape.dim) > MAX_DIMENSIONS for tensor in inputs):
            yield f"{node.name} has more than {MAX_DIMENSIONS} dimensions"
        if node.op_type == "ReduceSum" and not all(name in constants for name in node.input[1:]):
            yield f"the axes of {node.name} are not constant"
        if node.op_type in {"QuantizeLinear", "DequantizeLinear"}:
            yield from (f"{node.name} {problem}" for problem in _quantization_problems(node, constants))


def _quantization_problems(node: onnx.NodeProto, constants: dict[str, TensorProto]) -> Iterator[str]:
    if len(node.input) < 3 or not all(name in constants for name in node.input[1:]):
        yield "lacks a constant scale and zero point"
        return
    scale, zero_point = (numpy_helper.to_array(constants[name]) for name in node.input[1:])
    if zero_point.dtype != np.int8 or zero_point.any():
        yield "is not symmetric int8"
    if scale.dtype != np.float32 or not (np.isfinite(scale) & (scale > 0)).all():
        yield "has a scale that is not a positive float32"
    if scale.size > 1 and [attribute.i for attribute in node.attribute if attribute.name == "axis"] != [0]:
        yield "has scales for each channel that are not along a weight's axis 0"
    if node.op_type == "DequantizeLinear" and node.input[0] in constants:
        yield "reads stored integers, where TensorRT 8 needs float weights and a Q/DQ pair"
