"""All that the teacher and the motion detector say about one video."""

from collections import defaultdict

import numpy as np

from edgecaps.teaching.labels import Labels
from edgecaps.teaching.survey import Survey
from edgecaps.teaching.votes import Votes, clear_octaves_of
from edgecaps_runtime.imaging.boxes import NO_BOXES, longer_sides

MIN_EXACT_SIDE = 24  # pixels of the teacher's picture. Its smaller boxes often lie beside their objects.


class Lesson:
    def __init__(self, survey: Survey, labels: dict[int, Labels], zoom: float) -> None:
        """`labels` are by the index of the frame that the teacher was shown, enlarged by `zoom`."""
        self.survey, self.labels = survey, labels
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
