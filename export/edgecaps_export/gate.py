"""The accuracy gate: how a converted model compares with its FP32 original on the same crops, held out if possible."""

from dataclasses import dataclass

import numpy as np
import onnx

from edgecaps_calibration.sets import CropSet
from edgecaps_export.graphs import info_of, on_cpu, probe_crops, shape_of
from edgecaps_runtime.types import Array

# Outputs count as numerically the same if their mean difference on synthetic inputs is within this tolerance.
NUMBERS_TOLERANCE = {"fp32": 1e-3, "fp16": 1e-2, "int8": 5e-2}


@dataclass(frozen=True)
class Row:
    name: str
    size: int  # bytes
    top1: float | None
    agreement: float | None
    # This is the loss of top-1 accuracy in percentage points. Without labels, it is the percentage of crops on which
    # the FP32 model's best score reaches its threshold and the two models disagree.
    drop: float | None
    # This is the mean absolute difference from the FP32 model's scores.
    error: float
    passed: bool


class Gate:
    def __init__(self, original: onnx.ModelProto, held_out: CropSet | None, max_drop: float) -> None:
        self.held_out = held_out or None
        self._info, self._max_drop = info_of(original), max_drop
        self._probes = probe_crops(shape_of(original))
        self.crops = self.held_out.crops if self.held_out else self._probes
        self._expected = on_cpu(original).scores(self.crops)

    def judge(self, name: str, model: onnx.ModelProto) -> Row:
        recognizer = on_cpu(model)
        scores = recognizer.scores(self.crops)
        finite = bool(np.isfinite(scores).all() and np.isfinite(recognizer.scores(self._probes)).all())
        error = float(np.abs(scores - self._expected).mean())
        if not self.held_out:
            passed = finite and error <= NUMBERS_TOLERANCE[recognizer.info.precision]
            return Row(name, model.ByteSize(), None, None, None, error, passed)
        agrees = scores.argmax(axis=1) == self._expected.argmax(axis=1)
        if self.held_out.labels is None:
            # A different prediction is no loss on a crop that the FP32 model itself reports as unknown.
            top1, lost = None, int((~agrees & (self._expected.max(axis=1) >= self._info.threshold)).sum())
        else:
            top1, lost = self._right(scores) / len(scores), self._right(self._expected) - self._right(scores)
        drop = 100 * lost / len(scores)
        passed = finite and (lost <= 1 or drop <= self._max_drop)
        return Row(name, model.ByteSize(), top1, float(agrees.mean()), drop, error, passed)

    def _right(self, scores: Array) -> int:
        assert self.held_out
        return int((np.array(self._info.classes)[scores.argmax(axis=1)] == self.held_out.labels).sum())
