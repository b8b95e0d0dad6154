"""Conversion of a learnt detector's ONNX file, of any format version, to the graph that a GPU runs.

The stored graph outputs maps, which suits a CPU, where the detector sees only small parts of each frame. A GPU would
have 10 MB of maps to copy to the host for each 1080p frame, so its graph includes the pyramid and the search for peaks.
"""

from copy import deepcopy

import numpy as np
import onnx
import onnx.compose
from onnx import TensorProto, helper, numpy_helper

from edgecaps_export.graphs import inputs_of, metadata_of
from edgecaps_runtime.detectors.learned.model import CHANNELS, GPU_LEVELS, MAPS, MAX_PEAKS, PEAKS, DetectorInfo

NO_PEAK = -1e4  # the logit of every cell that is not a peak


def for_gpu(stored: onnx.ModelProto, name: object) -> onnx.ModelProto:
    """Returns a graph with the same inputs and one output, `peaks`, which `decode_peaks` turns into boxes."""
    levels = GPU_LEVELS if DetectorInfo.of(metadata_of(stored), name).pyramid else 1
    graph = _Graph()
    planes = {feed: graph.add("Transpose", graph.as_float(feed), perm=[0, 3, 1, 2]) for feed in inputs_of(stored)}
    level_cells = []
    for level in range(levels):
        if level > 0:
            for feed, plane in planes.items():
                planes[feed] = graph.add("AveragePool", plane, kernel_shape=[2, 2], strides=[2, 2])
        maps = graph.add_network(stored.graph, planes, f"level{level}/")
        level_cells.append(_cells(graph, maps))
    # TopK needs at least as many cells as it returns.
    padding = graph.constant(np.full((CHANNELS, MAX_PEAKS), NO_PEAK, np.float32))
    cells = graph.add("Concat", *level_cells, padding, axis=1)
    logits = graph.add("Gather", cells, graph.constant([0]), axis=0)
    count = graph.constant([MAX_PEAKS])
    graph.nodes.append(helper.make_node("TopK", [logits, count], ["peak_logits", "peak_numbers"], axis=1))
    numbers = graph.add("Reshape", "peak_numbers", graph.constant([MAX_PEAKS]))
    values = graph.add("Gather", cells, numbers, axis=1)
    columns = graph.add("Concat", values, graph.as_float("peak_numbers"), axis=0)
    graph.nodes.append(helper.make_node("Transpose", [columns], [PEAKS], perm=[1, 0]))

    output = helper.make_tensor_value_info(PEAKS, TensorProto.FLOAT, [MAX_PEAKS, CHANNELS + 1])
    model = deepcopy(stored)
    model.graph.CopyFrom(helper.make_graph(graph.nodes, "detector", stored.graph.input, [output], graph.constants))
    return model


def _cells(graph: "_Graph", maps: str) -> str:
    """Flattens one level's maps to [CHANNELS, cells], row by row. A logit is kept only if no neighbour's is higher."""
    cells = graph.add("DepthToSpace", maps, blocksize=2, mode="CRD")
    logits = graph.add("Gather", cells, graph.constant([0]), axis=1)
    boxes = graph.add("Gather", cells, graph.constant(list(range(1, CHANNELS))), axis=1)
    highest = graph.add("MaxPool", logits, kernel_shape=[3, 3], pads=[1, 1, 1, 1])
    is_lower = graph.add("Less", logits, highest)
    peaks = graph.add("Where", is_lower, graph.constant(np.float32(NO_PEAK)), logits)
    joined = graph.add("Concat", peaks, boxes, axis=1)
    return graph.add("Reshape", joined, graph.constant([CHANNELS, -1]))


class _Graph:
    """A graph that is being built. Each method returns the name of the tensor that it adds."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str, **attributes: object) -> str:
        name = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], name, None, None, None, **attributes))
        return name

    def as_float(self, name: str) -> str:
        return self.add("Cast", name, to=TensorProto.FLOAT)

    def constant(self, value: object) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def add_network(self, network: onnx.GraphProto, planes: dict[str, str], prefix: str) -> str:
        """Adds a copy of the network. `planes` names the channels-first tensor that feeds each of its inputs."""
        copy = onnx.compose.add_prefix_graph(network, prefix)
        for name, plane in planes.items():
            self.nodes.append(helper.make_node("Transpose", [plane], [prefix + name], perm=[0, 2, 3, 1]))
        self.nodes += copy.node
        self.constants += copy.initializer
        return prefix + MAPS
