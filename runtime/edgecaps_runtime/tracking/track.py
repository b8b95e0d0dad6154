"""One object, followed."""

import math

from edgecaps_runtime.tracking.kalman import SMALLEST_SIZE, BoxFilter
from edgecaps_runtime.tracking.labels import ScoreSmoother
from edgecaps_runtime.types import Box

TRAVEL = 1.0  # sizes from its start, after which an object is surely no leaf and no flicker
STEP = 0.3  # sizes that count as having moved at all
GROWTH = 1.3  # of its area: a lorry that reaches out of the picture moves by growing and shrinking
JUMP = 0.7  # sizes from one frame to the next
CONFIDENCE_TIME = 0.5  # seconds
HIDDEN = 0.3  # seconds unseen, after which a track may have passed to another object
MERGED_DOUBT = 2.0  # times the usual error of a measurement


class Track:
    def __init__(self, box: Box, score: float, time: float) -> None:
        self.id = 0  # given once the track is confirmed
        self.filter, self.smoother = BoxFilter(box), ScoreSmoother()
        self.box = self._start = self._rest = box
        self.evidence = self.confidence = score  # the sum of its detections' scores, and their recent mean
        self.hits, self.misses = 1, 0  # frames with a detection, and frames since the last
        self.began = self.last_seen = self.last_alone = self.last_moved = time
        self.has_travelled = self.is_merged = False

    def predict(self, seconds: float) -> None:
        self.filter.predict(seconds)
        self.box, self.misses = self.filter.box, self.misses + 1

    def follow_camera(self, transform: list[list[float]]) -> None:
        self.box, self._start, self._rest = (_moved(box, transform) for box in (self.box, self._start, self._rest))
        self.filter.place(_moved(self.filter.box, transform))

    def update(self, box: Box, score: float, time: float, *, exact: bool) -> None:
        # Any two raindrops make a jump. It counts only once a third detection keeps up the speed.
        if self.hits > 1 or _distance(self.box, box) < JUMP * self.filter.size:
            self.evidence += score
        if self.misses > 1 and time - self.last_seen > HIDDEN:
            self.smoother.doubt()
            self.filter.doubt()
        self.confidence += (score - self.confidence) * min((time - self.last_seen) / CONFIDENCE_TIME, 0.5)
        self.filter.update(box)
        if exact:
            self.filter.place(box)
        self.last_alone, self.is_merged = time, False
        self._note_sighting(box if exact else self.filter.box, time)

    def update_merged(self, box: Box, time: float) -> None:
        """`box` is only where the object should lie within a blob that it shares."""
        self.filter.update(box, MERGED_DOUBT)
        self.is_merged = True
        self._note_sighting(self.filter.box, time)

    @property
    def distance(self) -> float:
        """From where it began, in sizes."""
        return _distance(self._start, self.box) / self.filter.size

    def _note_sighting(self, box: Box, time: float) -> None:
        self.box, self.hits, self.misses, self.last_seen = box, self.hits + 1, 0, time
        if (
            _distance(self._rest, box) > STEP * self.filter.size
            or not 1 / GROWTH < _area(box) / _area(self._rest) < GROWTH
        ):
            self._rest, self.last_moved = box, time
            self.has_travelled = self.has_travelled or self.distance > TRAVEL
            self.smoother.may_change = not self.has_travelled


def _moved(box: Box, transform: list[list[float]]) -> Box:
    x, y = (row[0] * (box[0] + box[2]) / 2 + row[1] * (box[1] + box[3]) / 2 + row[2] for row in transform)
    across, down = (math.hypot(*transform[0][:2]) * side / 2 for side in (box[2] - box[0], box[3] - box[1]))
    return x - across, y - down, x + across, y + down


def _area(box: Box) -> float:
    return max((box[2] - box[0]) * (box[3] - box[1]), SMALLEST_SIZE**2)


def _distance(before: Box, after: Box) -> float:
    """As far as both opposite sides have gone, so that growing is no movement."""
    across = abs(after[0] + after[2] - before[0] - before[2]) - abs(after[2] - after[0] - before[2] + before[0])
    down = abs(after[1] + after[3] - before[1] - before[3]) - abs(after[3] - after[1] - before[3] + before[1])
    return math.hypot(max(across, 0), max(down, 0)) / 2
