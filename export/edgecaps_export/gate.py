"""The accuracy gate: how a converted model compares with its FP32 original on the same crops, held out if possible."""

from dataclasses import dataclass

import numpy as np
import onnx

from edgecaps_calibration.sets import CropSet
from edgecaps_export.graphs import info_of, on_cpu, probe_crops, shape_of
from edgecaps_runtime.types import Array

# The largest mean difference on synthetic inputs at which two models' outputs count as the same.
NUMBERS_TOLERANCE = {"fp32": 1e-3, "fp16": 1e-2, "int8": 5e-2}


@dataclass(frozen=True)
class Row:
    name: str
    size: int  # bytes
    top1: float | None
    agreement: float | None
    # Percentage points of top-1. Without labels: the percentage of crops that FP32 knows and that change class.
    drop: float | None
    error: float  # the mean absolute difference from the FP32 model's scores
    passed: bool


class Gate:
    def __init__(self, original: onnx.ModelProto, held_out: CropSet | None, max_drop: float) -> None:
        self._held_out = held_out
        self._info = info_of(original)
        self._max_drop = max_drop
        self._probes = probe_crops(shape_of(original))
        self._crops = held_out.crops if held_out else self._probes
        self._expected = on_cpu(original).scores(self._crops)

    def judge(self, name: str, model: onnx.ModelProto) -> Row:
        recognizer = on_cpu(model)
        scores = recognizer.scores(self._crops)
        finite = bool(np.isfinite(scores).all() and np.isfinite(recognizer.scores(self._probes)).all())
        error = float(np.abs(scores - self._expected).mean())
        if not self._held_out:
            passed = finite and error <= NUMBERS_TOLERANCE[recognizer.info.precision]
            return Row(name, model.ByteSize(), None, None, None, error, passed)
        agrees = scores.argmax(axis=1) == self._expected.argmax(axis=1)
        labels = self._held_out.labels
        if labels is None:
            top1 = None
            # A different prediction is no loss on a crop that the FP32 model itself calls unknown.
            is_known = self._expected.max(axis=1) >= self._info.threshold
            lost = int((is_known & ~agrees).sum())
        else:
            right = self._count_right(scores, labels)
            top1 = right / len(scores)
            lost = self._count_right(self._expected, labels) - right
        drop = 100 * lost / len(scores)
        passed = finite and (lost <= 1 or drop <= self._max_drop)
        return Row(name, model.ByteSize(), top1, float(agrees.mean()), drop, error, passed)

    def _count_right(self, scores: Array, labels: Array) -> int:
        return int((np.array(self._info.classes)[scores.argmax(axis=1)] == labels).sum())
