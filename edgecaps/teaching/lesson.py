"""All that the teacher and the motion detector say about one video, and the examples that follow for each frame."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from edgecaps.teaching.labels import NMS_IOU, Labels
from edgecaps.teaching.survey import Survey
from edgecaps.teaching.votes import MATCH_IOU, TOUCH, Votes, clear_octaves_of, overlap
from edgecaps_runtime.detectors.learned.peaks import MIN_PART_OVERLAP
from edgecaps_runtime.detectors.tiles import suppressed
from edgecaps_runtime.imaging.boxes import NO_BOXES, ious, longer_sides
from edgecaps_runtime.types import Array

MIN_EXACT_SIDE = 24  # pixels of the teacher's picture. Its smaller boxes often lie beside their objects.


class Examples(NamedTuple):
    boxes: Array
    doubtful: Array  # may be wanted objects, and so are not learnt as background
    unlabelled: Array  # movers with no label, whose boxes are too rough to say where an object's centre is
    others: Array  # are known to be something else


class TrackBoxes(NamedTuple):
    """The boxes of the student's tracks in one frame, by what each whole track turned out to be."""

    wanted: Array = NO_BOXES
    unlabelled: Array = NO_BOXES
    others: Array = NO_BOXES


class Lesson:
    def __init__(self, survey: Survey, labels: dict[int, Labels], zoom: float) -> None:
        """`labels` are by the index of the frame that the teacher was shown, enlarged by `zoom`."""
        self.survey = survey
        self.labels = labels
        sides = longer_sides(np.vstack([NO_BOXES, *(own.sure.boxes for own in labels.values())]))
        self.sure_boxes = len(sides)
        # The larger half of the boxes is always learnt from, however small they are.
        self.smallest = min(MIN_EXACT_SIDE / zoom, float(np.median(sides))) if len(sides) else 0.0
        self.mover_votes = defaultdict[int, Votes](Votes)
        for index, own in labels.items():
            for mover in survey.movers_in(index):
                self.mover_votes[int(mover["track"])].add(mover["box"], own)
        clear = clear_octaves_of(self.mover_votes.values())
        self.clear_octaves = {octave for octave in clear if 2 ** (octave + 1) > self.smallest}
        votes = self.mover_votes.items()
        self.other_movers = [track for track, own in votes if own.is_something_else(self.clear_octaves)]

    def examples_in(self, index: int, tracked: TrackBoxes | None = None) -> Examples:
        """The first detector learns from the teacher's boxes, and the second also from the `tracked` ones."""
        labels = self.labels[index]
        seen = tracked or TrackBoxes()
        movers = self.survey.movers_in(index)
        is_other = np.isin(movers["track"], self.other_movers)
        moving = movers["box"][~is_other]
        others = np.vstack([movers["box"][is_other], seen.others])

        def usable(boxes: Array) -> Array:
            return np.asarray(boxes[(longer_sides(boxes) >= self.smallest) & ~_match(boxes, others)])

        # A weak box is an object too if it lies on something that travels.
        confirmed = suppressed(labels.weak[_match(labels.weak.boxes, moving)], NMS_IOU)
        boxes = usable(labels.sure.boxes)
        for more in seen.wanted, usable(confirmed.boxes):
            boxes = np.vstack([boxes, more[~overlap(more, boxes, TOUCH)]])
        # On a camera that it sees badly, the teacher takes people for cats.
        misnamed = labels.others.boxes[overlap(labels.others.boxes, moving, TOUCH)]
        doubtful = np.vstack([labels.wanted.boxes, misnamed, seen.unlabelled])
        doubtful = doubtful[~_match(doubtful, np.vstack([boxes, others]))]
        if tracked is not None:
            # Tracks have now found what the teacher missed. What is left on top of an example is a part of it.
            doubtful = doubtful[~overlap(doubtful, boxes, MIN_PART_OVERLAP)]
        return Examples(boxes, doubtful, moving[~overlap(moving, boxes, TOUCH)], others)


def _match(boxes: Array, others: Array) -> Array:
    return np.asarray((ious(boxes, others) >= MATCH_IOU).any(axis=1))
