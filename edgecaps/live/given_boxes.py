"""The conversion of boxes from a caller's own detector into Detections."""

from collections.abc import Sequence

import numpy as np

from edgecaps_runtime.detectors.scores import Threshold
from edgecaps_runtime.detectors.yolo.detector import CONFIDENCE, WEAK_SHARE
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.types import Array, Detections

Rows = Sequence[Sequence[float]] | Array


def given_detections(boxes: Rows, sensitivity: float, classes: int) -> Detections:
    """A row is x1, y1, x2, y2, then optionally a score and a class. With 0 `classes`, that class names nothing."""
    try:
        rows = np.array(boxes, float)
    except (TypeError, ValueError):
        rows = np.zeros(1)
    if not rows.size:
        return Detections.of([])
    if rows.shape[1:] not in {(4,), (5,), (6,)} or not np.isfinite(rows).all() or (rows[:, 2:4] < rows[:, :2]).any():
        raise UserError(
            "boxes is a list of (x1, y1, x2, y2) in pixels: left, top, right, bottom. "
            "A score may follow those, and then the number of a class."
        )
    confidences = rows[:, 4] if rows.shape[1] > 4 else np.ones(len(rows))
    if (confidences < 0).any() or (confidences > 1).any():
        raise UserError("The fifth column of boxes is a score from 0 to 1. A class goes in the sixth.")
    class_scores = kinds = None
    if rows.shape[1] == 6:
        if classes and not np.isin(rows[:, 5], np.arange(classes)).all():
            raise UserError(f"The sixth column of boxes is a class, from 0 to {classes - 1}. Name more with classes=.")
        kinds = rows[:, 5].astype(np.int64)
        if classes:
            class_scores = confidences[:, None] * (rows[:, 5:] == np.arange(classes))
    threshold = Threshold(CONFIDENCE, WEAK_SHARE, sensitivity)
    found = Detections(rows[:, :4], threshold.scores(confidences), class_scores=class_scores, kinds=kinds)
    return found[confidences > threshold.weak]
