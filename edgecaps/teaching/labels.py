"""What is taken from one of the teacher's answers: only what it is sure of."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgecaps.teaching.teacher import Answer
from edgecaps_runtime.detectors.tiles import suppressed
from edgecaps_runtime.imaging.boxes import ious
from edgecaps_runtime.types import Array, Detections

DOUBTFUL = 0.35  # From this share of the sure score, a box may be an object, and so is no background.
SAME_IOU = 0.6  # Boxes that overlap so much are guesses at one object, often with different classes.
RIVAL_IOU = 0.45  # Of two boxes that overlap so much, only the surer is an example.


class Labels(NamedTuple):
    boxes: Array  # [N, 4]: objects that are surely of one of the wanted classes
    scores: Array  # [N, wanted classes]: the best that any box of that object got
    doubtful: Array  # [M, 4]
    others: Array  # [K, 4]: objects that are surely of none of them


def labels_of(answer: Answer, columns: Sequence[int], sure: float) -> Labels:
    """A vehicle that is half a car and half a truck is still surely an object, so the wanted scores are added up."""
    wanted, rest = answer.scores[:, columns], np.delete(answer.scores, columns, axis=1).max(axis=1, initial=0)
    objectness = wanted.sum(axis=1)
    boxes = suppressed(Detections(answer.boxes, objectness)[objectness >= sure], RIVAL_IOU).boxes
    is_same = ious(boxes, answer.boxes) >= SAME_IOU
    scores = (is_same[..., None] * wanted).max(axis=1, initial=0)
    is_free = ~is_same.any(axis=0)
    doubtful, others = (answer.boxes[is_free & kind] for kind in (objectness >= DOUBTFUL * sure, rest >= sure))
    return Labels(boxes, scores, doubtful, others[~(ious(others, doubtful) >= SAME_IOU).any(axis=1)])
