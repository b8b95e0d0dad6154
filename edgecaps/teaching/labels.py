"""Pseudo-labels from one of the teacher's answers. Only confident boxes become examples."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from edgecaps.teaching.teacher import Answer
from edgecaps_runtime.detectors.riders import Riders
from edgecaps_runtime.detectors.tiles import suppressed
from edgecaps_runtime.imaging.boxes import ious
from edgecaps_runtime.types import Array, Detections

# A box that reaches this share of the confidence threshold may be an object, so it is not labelled background.
MIN_DOUBTFUL_SHARE = 0.35
# Boxes with at least this IoU are predictions of the same object, often with different classes.
SAME_IOU = 0.6
# Of two boxes that overlap by this IoU, only the more confident box becomes an example.
NMS_IOU = 0.45


class Labels(NamedTuple):
    # These [N, 4] boxes are confident detections of the wanted classes.
    boxes: Array
    # These scores are [N, wanted classes]. Each is the class's highest score among the teacher's boxes of that object.
    scores: Array
    doubtful: Array  # [M, 4]
    # These [K, 4] boxes are confident detections of classes that are not wanted.
    others: Array


def labels_of(answer: Answer, columns: Mapping[str, int], sure: float) -> Labels:
    """Sorts the teacher's boxes into confident examples, doubtful boxes and objects of other classes.

    The scores of the wanted classes are summed, since a vehicle that scores half as a car and half as a truck is
    certainly an object.
    """
    wanted = answer.scores[:, list(columns.values())]
    found = Detections(answer.boxes, wanted.sum(axis=1), class_scores=wanted)
    found = Riders(list(columns))(found[found.scores >= MIN_DOUBTFUL_SHARE * sure])
    assert found.class_scores is not None
    boxes = suppressed(found[found.scores >= sure], NMS_IOU).boxes
    is_same = ious(boxes, found.boxes) >= SAME_IOU
    scores = (is_same[..., None] * found.class_scores).max(axis=1, initial=0)
    doubtful = found.boxes[~is_same.any(axis=0)]
    unwanted = np.delete(answer.scores, list(columns.values()), axis=1)
    others = answer.boxes[unwanted.max(axis=1, initial=0) >= sure]
    is_taken = (ious(others, np.vstack([boxes, doubtful])) >= SAME_IOU).any(axis=1)
    return Labels(boxes, scores, doubtful, others[~is_taken])
