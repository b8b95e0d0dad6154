"""Conversion of a learnt detector to other precisions, and the input sizes that its engine accepts."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import onnx

from edgecaps_calibration.int8 import to_int8
from edgecaps_export.builder import Ranges
from edgecaps_export.fp16 import to_fp16
from edgecaps_export.graphs import describe, inputs_of, metadata_of
from edgecaps_export.portability import check_portable
from edgecaps_runtime.detectors.learned.model import MAX_INPUT, MIN_INPUT, DetectorInfo
from edgecaps_runtime.inference import Tensors

USUAL_INPUT = 720, 1280


def frame_ranges(model: onnx.ModelProto, name: object) -> Ranges:
    DetectorInfo.of(metadata_of(model), name)
    smallest = 1, MIN_INPUT, MIN_INPUT, 3
    return dict.fromkeys(inputs_of(model), (smallest, (1, *USUAL_INPUT, 3), (1, *MAX_INPUT[::-1], 3)))


def convert_detector(
    original: onnx.ModelProto, precision: str, calibration: Sequence[Tensors], method: str, keep_float: Collection[str]
) -> onnx.ModelProto:
    model = to_fp16(original, keep_float) if precision == "fp16" else to_int8(original, calibration, method, keep_float)
    describe(model, replace(DetectorInfo.of(metadata_of(original), "the detector"), precision=precision))
    check_portable(model)
    return model
