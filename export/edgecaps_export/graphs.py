"""Opening, describing and running an edgecaps ONNX graph."""

from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from edgecaps_runtime.detectors.learned.model import DetectorInfo
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference import TensorSpec
from edgecaps_runtime.inference.metadata import DETECTOR_KEY, METADATA_KEY, ModelInfo
from edgecaps_runtime.inference.model_file import damaged_model, read_model
from edgecaps_runtime.inference.onnx_runtime import OnnxRuntimeSession
from edgecaps_runtime.inference.recognizer import Recognizer
from edgecaps_runtime.types import Array, Shape

OPSET, IR_VERSION = 17, 8  # the newest that TensorRT 8.5 reads
CLASS_VECTORS = "class_vectors"
KEEP_FP32_KEY = "edgecaps.keep_fp32"  # in the metadata of a model that is not to get an FP16 engine by default


def read_graph(path: Path) -> onnx.ModelProto:
    """Reads any ONNX file."""
    if path.suffix == ".engine":
        raise UserError(f"{path} is a built engine and cannot be changed. Give the .onnx file that it came from.")
    try:
        model = onnx.load_model_from_string(read_model(path))
    except DecodeError as error:
        raise damaged_model(path) from error
    if not model.graph.node:
        raise damaged_model(path)
    return model


def load_graph(path: Path) -> onnx.ModelProto:
    """Reads a recognizer's ONNX file, and checks its metadata."""
    model = read_graph(path)
    info_of(model, path)
    return model


def metadata_of(model: onnx.ModelProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in model.metadata_props}


def info_of(model: onnx.ModelProto, name: object = "the model") -> ModelInfo:
    return ModelInfo.from_json(metadata_of(model).get(METADATA_KEY), name)


def precision_of(model: onnx.ModelProto) -> str:
    """Returns the lowest precision that the graph computes in."""
    if any(node.op_type == "DequantizeLinear" for node in model.graph.node):
        return "int8"
    return "fp16" if any(tensor.data_type == onnx.TensorProto.FLOAT16 for tensor in model.graph.initializer) else "fp32"


def inputs_of(model: onnx.ModelProto) -> dict[str, TensorSpec]:
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = {}
    for value in model.graph.input:
        if value.name not in weights:  # Older exporters also list the weights as inputs.
            tensor = value.type.tensor_type
            shape = tuple(side.dim_value or -1 for side in tensor.shape.dim)
            inputs[value.name] = TensorSpec(onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type), shape)
    return inputs


def describe(model: onnx.ModelProto, info: ModelInfo | DetectorInfo) -> None:
    key = METADATA_KEY if isinstance(info, ModelInfo) else DETECTOR_KEY
    onnx.helper.set_model_props(model, {key: info.to_json()})


def shape_of(model: onnx.ModelProto) -> Shape:
    sides = [side.dim_value for side in model.graph.input[0].type.tensor_type.shape.dim[1:]]
    return info_of(model).shape(*sides)


def convolutions(model: onnx.ModelProto) -> list[str]:
    return [node.name for node in model.graph.node if node.op_type == "Conv"]


def on_cpu(model: onnx.ModelProto) -> Recognizer:
    return Recognizer(OnnxRuntimeSession(model.SerializeToString(), "the model"), "the model")


def probe_crops(shape: Shape, count: int = 32) -> Array:
    """Returns crops of noise, led by flat black, white and grey ones, which can reveal a division by zero."""
    crops = np.random.default_rng(0).integers(0, 256, (count, shape.height, shape.width, shape.channels), np.uint8)
    crops[0], crops[1], crops[2] = 0, 255, 77
    return crops
