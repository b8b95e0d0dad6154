"""Pseudo-labels from one of the teacher's answers. Only confident boxes become examples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgecaps.teaching.teacher import Answer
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


def labels_of(answer: Answer, columns: Sequence[int], sure: float) -> Labels:
    """Sorts the teacher's boxes into confident examples, doubtful boxes and objects of other classes.

    The scores of the wanted classes are summed.
    A vehicle that scores half as a car and half as a truck is still certainly an object.
    """
    wanted, rest = answer.scores[:, columns], np.delete(answer.scores, columns, axis=1).max(axis=1, initial=0)
    objectness = wanted.sum(axis=1)
    boxes = suppressed(Detections(answer.boxes, objectness)[objectness >= sure], NMS_IOU).boxes
    is_same = ious(boxes, answer.boxes) >= SAME_IOU
    scores = (is_same[..., None] * wanted).max(axis=1, initial=0)
    is_free = ~is_same.any(axis=0)
    doubtful, others = (
        answer.boxes[is_free & kind] for kind in (objectness >= MIN_DOUBTFUL_SHARE * sure, rest >= sure)
    )
    return Labels(boxes, scores, doubtful, others[~(ious(others, doubtful) >= SAME_IOU).any(axis=1)])
