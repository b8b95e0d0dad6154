"""Tracing of a torch network into a static ONNX graph, whose outputs are then checked against the network's."""

import io
import math
import warnings
from collections.abc import Sequence

import numpy as np
import onnx
import torch

from edgecaps_export.graphs import CLASS_VECTORS, IR_VERSION, OPSET, describe, on_cpu, probe_crops
from edgecaps_export.portability import check_portable
from edgecaps_runtime.detectors.learned.model import MAPS, DetectorInfo, feeds_of
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference.metadata import EMBEDDING, INPUT, SCORES, ModelInfo
from edgecaps_runtime.inference.onnx_runtime import OnnxRuntimeSession
from edgecaps_runtime.inference.recognizer import to_input
from edgecaps_runtime.types import Array, Shape

TOLERANCE = 1e-3


def trace(network: torch.nn.Module, shape: Shape, info: ModelInfo, crops: Array | None = None) -> onnx.ModelProto:
    """Traces a recognizer on the CPU, which returns a tuple of the scores and, for an arcface head, the embedding."""
    outputs = [SCORES, EMBEDDING] if info.head == "arcface" else [SCORES]
    axes = {name: {0: "batch"} for name in [INPUT, *outputs]}
    model = _traced(network, {INPUT: torch.zeros(2, *shape.sides)}, outputs, axes)
    _multiply_whole_kernels(model)
    _tidy(model.graph)
    probes = probe_crops(shape) if crops is None else np.concatenate([probe_crops(shape), crops[:128]])
    with torch.no_grad():
        expected = [output.numpy() for output in network(torch.from_numpy(to_input(probes)))]
    for output, values in zip(model.graph.output, expected, strict=True):
        _set_shape(output, ["batch", values.shape[1]])
    describe(model, info)
    check_portable(model)
    _check_difference(on_cpu(model).scores(probes) - expected[0])
    return model


def trace_detector(network: torch.nn.Module, info: DetectorInfo, pictures: Sequence[Array]) -> onnx.ModelProto:
    """Traces a detector, and checks the graph on `pictures`, the network's inputs for one frame."""
    feeds = feeds_of(pictures)
    tensors = {name: torch.from_numpy(feed) for name, feed in feeds.items()}
    axes = {name: {1: "height", 2: "width"} for name in feeds} | {MAPS: {2: "rows", 3: "columns"}}
    model = _traced(network, tensors, [MAPS], axes)
    _tidy(model.graph)
    with torch.no_grad():
        expected = network(*tensors.values()).numpy()
    _set_shape(model.graph.output[0], [*expected.shape[:2], "rows", "columns"])
    describe(model, info)
    check_portable(model)
    _check_difference(OnnxRuntimeSession(model.SerializeToString(), "the detector").run(feeds)[MAPS] - expected)
    return model


def _traced(
    network: torch.nn.Module, inputs: dict[str, torch.Tensor], outputs: list[str], axes: dict[str, dict[int, str]]
) -> onnx.ModelProto:
    file = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        # The tracing exporter warns that it is deprecated, but no other exporter writes opset 17.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_model_from_string(file.getvalue())
    model.ir_version = IR_VERSION
    return model


def _set_shape(output: onnx.ValueInfoProto, sides: list[int | str]) -> None:
    output.CopyFrom(onnx.helper.make_tensor_value_info(output.name, onnx.TensorProto.FLOAT, sides))


def _check_difference(differences: Array) -> None:
    difference = np.abs(differences).max()
    if not difference <= TOLERANCE:
        raise UserError(
            f"The ONNX graph's outputs differ from torch's by {difference:.2g}. If that is nan, training diverged: "
            "train again with a lower --learning-rate. Otherwise install the versions in constraints.txt."
        )


def _multiply_whole_kernels(model: onnx.ModelProto) -> None:
    """Makes a last convolution whose output is one pixel a matrix product, which reads its weights once a batch."""
    graph = model.graph
    position, convolution = [(at, node) for at, node in enumerate(graph.node) if node.op_type == "Conv"][-1]
    kernel = next(tensor for tensor in graph.initializer if tensor.name == convolution.input[1])
    inferred = onnx.shape_inference.infer_shapes(model).graph.value_info
    features = next(value for value in inferred if value.name == convolution.input[0])
    if [side.dim_value for side in features.type.tensor_type.shape.dim[2:]] != list(kernel.dims[2:]):
        return
    kernel.dims[:] = kernel.dims[0], math.prod(kernel.dims[1:])
    flat = f"{convolution.name}/flat"
    weights = convolution.input[1:]
    flatten = onnx.helper.make_node("Flatten", convolution.input[:1], [flat], flat)
    convolution.CopyFrom(onnx.helper.make_node("Gemm", [flat, *weights], convolution.output, "primary", transB=1))
    after = graph.node[position + 1]
    if after.op_type == "Flatten":  # The product is already flat.
        convolution.output[0] = after.output[0]
        graph.node.remove(after)
    graph.node.insert(position, flatten)
    del graph.value_info[:]


def _tidy(graph: onnx.GraphProto) -> None:
    """Stores constants as initializers, and names the layers and tensors that users and enrolment refer to."""
    weights = {tensor.name: tensor for tensor in graph.initializer}
    for node in list(graph.node):
        if node.op_type == "Constant":
            value = node.attribute[0].t
        elif node.op_type == "Identity" and node.input[0] in weights:
            value = weights[node.input[0]]
        else:
            continue
        stored = graph.initializer.add()
        stored.CopyFrom(value)
        stored.name = node.output[0]
        weights[stored.name] = stored
        graph.node.remove(node)
    convolutions = [node for node in graph.node if node.op_type == "Conv"]
    for number, node in enumerate(convolutions, 1):
        node.name = f"conv{number}"
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[0] == EMBEDDING:
            weights[node.input[1]].name = CLASS_VECTORS
            node.input[1] = CLASS_VECTORS
