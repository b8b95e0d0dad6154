"""One of the teacher's answers, sorted into sure boxes, weak boxes and objects of other classes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edgecaps.teaching.teacher import Answer
from edgecaps_runtime.detectors.riders import Riders
from edgecaps_runtime.detectors.tiles import suppressed
from edgecaps_runtime.imaging.boxes import areas, intersections, ious
from edgecaps_runtime.types import Array, Detections

WEAK_SHARE = 0.35  # of the sure score. Lower boxes are dropped.
SAME_IOU = 0.6  # Such boxes are of one object, often with different classes.
NMS_IOU = 0.45
# A box that lies this far inside a sure box of a long vehicle, and fills this much of it, is probably its cab.
LONG_VEHICLES = {"truck", "lorry", "bus", "tram", "train"}
CAB_INSIDE, MIN_CAB = 0.85, 1 / 12


class Labels(NamedTuple):
    """Scores are shares of the sure score. Class scores are those of the wanted classes."""

    sure: Detections
    weak: Detections
    wanted: Detections  # both of those
    others: Detections  # sure boxes of classes that are not wanted, with each class's number as its kind


def labels_of(answer: Answer, columns: Mapping[str, int], sure_score: float) -> Labels:
    """The wanted classes' scores are summed, since what is half a car and half a truck is certainly an object."""
    wanted = answer.scores[:, list(columns.values())]
    found = Detections(answer.boxes, wanted.sum(axis=1), class_scores=wanted)
    found = Riders(list(columns))(found[found.scores >= WEAK_SHARE * sure_score])
    found = replace(found, scores=found.scores / sure_score)
    assert found.class_scores is not None
    best = suppressed(found[found.scores >= 1], NMS_IOU)
    is_same = ious(best.boxes, found.boxes) >= SAME_IOU
    pooled = (is_same[..., None] * found.class_scores).max(axis=1, initial=0)
    is_long = np.array([name.casefold() in LONG_VEHICLES for name in columns])[pooled.argmax(axis=1)]
    is_whole = ~_are_cabs(best.boxes, best.boxes[is_long])
    sure = replace(best, class_scores=pooled)[is_whole]
    weak = found[np.asarray(~is_same[is_whole].any(axis=0))]
    return Labels(sure, weak, Detections.joined([sure, weak]), _others(answer, columns, sure_score))


def _are_cabs(boxes: Array, vehicles: Array) -> Array:
    shares = areas(boxes)[:, None] / areas(vehicles)
    is_inside = intersections(boxes, vehicles) > CAB_INSIDE * areas(boxes)[:, None]
    return np.asarray((is_inside & (shares > MIN_CAB) & (shares < 1)).any(axis=1))


def _others(answer: Answer, columns: Mapping[str, int], sure_score: float) -> Detections:
    scores = answer.scores.copy()
    scores[:, list(columns.values())] = 0
    found = Detections(answer.boxes, scores.max(axis=1) / sure_score, kinds=scores.argmax(axis=1))
    return found[found.scores >= 1]
