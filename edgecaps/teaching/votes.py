"""What the teacher's answers along a track add up to: a wanted class, something else, or no label."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from edgecaps.teaching.labels import Labels
from edgecaps_runtime.imaging.boxes import areas, intersections, ious, longer_sides
from edgecaps_runtime.types import Array

MATCH_IOU = 0.5
TOUCH = 0.3  # of the smaller box
# A track that stands still needs this mean score, as a share of the sure one, since a lamp gets a box now and then.
STILL_SCORE = 0.4
# A track is something else if the teacher gave it other classes with this many times the wanted classes' scores.
OTHER_MAJORITY = 4.0
# It is also something else if wanted boxes touched it in at most STRAY of its looks, of which CLEAR_LOOKS were at sizes
# at which they touch RELIABLE of the wanted objects.
STRAY, CLEAR_LOOKS, RELIABLE = 0.15, 3, 0.75
DOUBT = 3  # misses that are added to each size's record, so that a handful of looks prove nothing


@dataclass
class Votes:
    classes: Array = field(default_factory=lambda: np.zeros(1))  # squared scores of the wanted classes, times sizes
    evidence: float = 0.0  # the wanted boxes' scores, in which a sure box counts about 1
    others: Counter[int] = field(default_factory=Counter)  # sure boxes of other classes, by class number
    looks: Counter[int] = field(default_factory=Counter)  # by the octave of its size
    touches: Counter[int] = field(default_factory=Counter)  # the looks in which any wanted box touched it

    def add(self, box: Array, labels: Labels) -> None:
        wanted, others = labels.wanted, labels.others
        assert wanted.class_scores is not None
        assert others.kinds is not None
        side = longer_sides(box[None])[0]
        octave = int(np.log2(max(side, 1)))
        self.looks[octave] += 1
        self.touches[octave] += bool(overlap(box[None], wanted.boxes, TOUCH)[0])
        is_match = ious(box[None], wanted.boxes)[0] >= MATCH_IOU
        self.classes = self.classes + side * wanted.class_scores[is_match].max(axis=0, initial=0) ** 2
        self.evidence += wanted.scores[is_match].max(initial=0)
        self.others.update(others.kinds[ious(box[None], others.boxes)[0] >= MATCH_IOU][:1].tolist())

    def is_wanted(self, *, has_travelled: bool) -> bool:
        needed = 1 if has_travelled else max(STILL_SCORE * self.looks.total(), 1)
        return self.evidence >= needed and not self._is_named_otherwise

    def is_something_else(self, clear_octaves: set[int]) -> bool:
        clear_looks = sum(self.looks[octave] for octave in clear_octaves)
        is_unseen = clear_looks >= CLEAR_LOOKS and self.touches.total() <= STRAY * self.looks.total()
        return is_unseen or self._is_named_otherwise

    @property
    def _is_named_otherwise(self) -> bool:
        return self.others.total() > max(OTHER_MAJORITY * self.evidence, self.looks.total() / 3, 1)


def clear_octaves_of(tracks: Iterable[Votes]) -> set[int]:
    """Returns the sizes at which the teacher seldom misses a wanted object on this camera."""
    wanted = [votes for votes in tracks if votes.is_wanted(has_travelled=True)]
    looks = sum((votes.looks for votes in wanted), Counter[int]())
    touches = sum((votes.touches for votes in wanted), Counter[int]())
    return {octave for octave, count in looks.items() if touches[octave] >= RELIABLE * (count + DOUBT)}


def overlap(boxes: Array, others: Array, share: float) -> Array:
    """Returns which `boxes` have more than `share` of the smaller box in common with one of the `others`."""
    smaller = np.minimum(areas(boxes)[:, None], areas(others))
    return np.asarray((intersections(boxes, others) > share * smaller).any(axis=1))
