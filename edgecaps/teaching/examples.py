"""The boxes that the detector learns from in one frame: first the teacher's, and then also the student's tracks'."""

from typing import NamedTuple

import numpy as np

from edgecaps.teaching.labels import NMS_IOU
from edgecaps.teaching.lesson import Lesson
from edgecaps.teaching.votes import MATCH_IOU, TOUCH, overlap
from edgecaps_runtime.detectors.learned.peaks import MIN_PART_OVERLAP
from edgecaps_runtime.detectors.tiles import suppressed
from edgecaps_runtime.imaging.boxes import NO_BOXES, ious, longer_sides
from edgecaps_runtime.types import Array


class Examples(NamedTuple):
    boxes: Array
    doubtful: Array  # may be wanted objects, and so are not learnt as background
    unlabelled: Array  # movers with no label, whose boxes are too rough to say where an object's centre is
    others: Array  # are known to be something else


class Sightings(NamedTuple):
    """The boxes of the student's tracks in one frame, by what each whole track turned out to be."""

    wanted: Array = NO_BOXES
    unlabelled: Array = NO_BOXES
    others: Array = NO_BOXES


def examples_in(lesson: Lesson, index: int, sightings: Sightings | None = None) -> Examples:
    labels, movers, seen = lesson.labels[index], lesson.survey.movers_in(index), sightings or Sightings()
    is_other = np.isin(movers["track"], lesson.other_movers)
    moving, others = movers["box"][~is_other], np.vstack([movers["box"][is_other], seen.others])
    # A weak box is an object too if it lies on something that travels.
    confirmed = suppressed(labels.weak[_match(labels.weak.boxes, moving)], NMS_IOU)
    boxes, weak = (
        found[(longer_sides(found) >= lesson.smallest) & ~_match(found, others)]
        for found in (labels.sure.boxes, confirmed.boxes)
    )
    for more in seen.wanted, weak:
        boxes = np.vstack([boxes, more[~overlap(more, boxes, TOUCH)]])
    # On a camera that it sees badly, the teacher takes people for cats.
    misnamed = labels.others.boxes[overlap(labels.others.boxes, moving, TOUCH)]
    doubtful = np.vstack([labels.wanted.boxes, misnamed, seen.unlabelled])
    doubtful = doubtful[~_match(doubtful, np.vstack([boxes, others]))]
    if sightings:
        # Tracks have now found what the teacher missed. What is left on top of an example is a part of it.
        doubtful = doubtful[~overlap(doubtful, boxes, MIN_PART_OVERLAP)]
    return Examples(boxes, doubtful, moving[~overlap(moving, boxes, TOUCH)], others)


def _match(boxes: Array, others: Array) -> Array:
    return np.asarray((ious(boxes, others) >= MATCH_IOU).any(axis=1))
