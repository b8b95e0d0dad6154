"""Conversion of a learnt detector's ONNX file, of any format version, to the graph that a GPU runs.

The stored graph outputs maps for one picture, which suits a CPU, where the detector runs on only a few small parts of
each frame. On a GPU, those maps would be 10 MB to copy to the host and search for each 1080p frame. So the GPU's graph
includes the image pyramid and the search for peaks.
"""

import numpy as np
import onnx
import onnx.compose
from onnx import TensorProto, helper, numpy_helper

from edgecaps_export.graphs import inputs_of, metadata_of
from edgecaps_runtime.detectors.learned.model import CHANNELS, GPU_LEVELS, MAPS, MAX_PEAKS, PEAKS, DetectorInfo

# This logit is given to every cell that is not a peak.
NO_PEAK = -1e4


def for_gpu(stored: onnx.ModelProto, name: object) -> onnx.ModelProto:
    """Returns the GPU's graph, which has the same inputs.

    Its one output is `peaks`, which `decode_peaks` in edgecaps_runtime turns into boxes.
    """
    levels = GPU_LEVELS if DetectorInfo.of(metadata_of(stored), name).pyramid else 1
    graph, cells = _Graph(), []
    planes = {one: graph.add("Transpose", graph.as_float(one), perm=[0, 3, 1, 2]) for one in inputs_of(stored)}
    for level in range(levels):
        cells.append(_cells(graph, graph.add_network(stored.graph, planes, f"level{level}/")))
        if level < levels - 1:
            halving = {"kernel_shape": [2, 2], "strides": [2, 2]}
            planes = {one: graph.add("AveragePool", plane, **halving) for one, plane in planes.items()}
    # TopK needs at least as many cells as it returns, so the cells are padded with NO_PEAK.
    every = graph.add("Concat", *cells, graph.constant(np.full((CHANNELS, MAX_PEAKS), NO_PEAK, np.float32)), axis=1)
    logits, numbers = graph.add("Gather", every, graph.constant([0]), axis=0), "peak_numbers"
    graph.nodes.append(
        helper.make_node("TopK", [logits, graph.constant([MAX_PEAKS])], ["peak_logits", numbers], axis=1)
    )
    values = graph.add("Gather", every, graph.add("Reshape", numbers, graph.constant([MAX_PEAKS])), axis=1)
    columns = graph.add("Concat", values, graph.as_float(numbers), axis=0)
    graph.nodes.append(helper.make_node("Transpose", [columns], [PEAKS], perm=[1, 0]))

    output = helper.make_tensor_value_info(PEAKS, TensorProto.FLOAT, [MAX_PEAKS, CHANNELS + 1])
    model = onnx.ModelProto()
    model.CopyFrom(stored)
    model.graph.CopyFrom(helper.make_graph(graph.nodes, "detector", stored.graph.input, [output], graph.constants))
    return model


def _cells(graph: "_Graph", maps: str) -> str:
    """Adds the nodes that flatten one level's maps to [CHANNELS, cells], row by row, and returns their output's name.

    A cell keeps its logit only if no neighbour has a higher logit.
    """
    cells = graph.add("DepthToSpace", maps, blocksize=2, mode="CRD")
    logits, boxes = (graph.add("Gather", cells, graph.constant(own), axis=1) for own in ([0], [*range(1, CHANNELS)]))
    highest = graph.add("MaxPool", logits, kernel_shape=[3, 3], pads=[1, 1, 1, 1])
    peaks = graph.add("Where", graph.add("Less", logits, highest), graph.constant(np.float32(NO_PEAK)), logits)
    return graph.add("Reshape", graph.add("Concat", peaks, boxes, axis=1), graph.constant([CHANNELS, -1]))


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str, **attributes: object) -> str:
        """Adds a node, and returns the name of its output."""
        name = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], name, None, None, None, **attributes))
        return name

    def as_float(self, name: str) -> str:
        return self.add("Cast", name, to=TensorProto.FLOAT)

    def constant(self, value: object) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), name := f"constant_{len(self.constants)}"))
        return name

    def add_network(self, network: onnx.GraphProto, planes: dict[str, str], prefix: str) -> str:
        """Adds a copy of the network, and returns the name of the copy's maps.

        `planes` maps each input of the network to the name of the channels-first tensor that feeds it.
        """
        copy = onnx.compose.add_prefix_graph(network, prefix)
        for name, plane in planes.items():
            self.nodes.append(helper.make_node("Transpose", [plane], [prefix + name], perm=[0, 2, 3, 1]))
        self.nodes += copy.node
        self.constants += copy.initializer
        return prefix + MAPS
