"""The input sizes that a learnt detector's engine accepts."""

import onnx

from edgecaps_export.builder import Ranges
from edgecaps_export.graphs import inputs_of, metadata_of
from edgecaps_runtime.detectors.learned.model import MAX_INPUT, MIN_INPUT, DetectorInfo

USUAL_INPUT = 720, 1280  # height, width


def frame_ranges(model: onnx.ModelProto, name: object) -> Ranges:
    DetectorInfo.of(metadata_of(model), name)  # This refuses any other model.
    shapes = (1, MIN_INPUT, MIN_INPUT, 3), (1, *USUAL_INPUT, 3), (1, MAX_INPUT.height, MAX_INPUT.width, 3)
    return dict.fromkeys(inputs_of(model), shapes)
