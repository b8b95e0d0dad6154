"""Following boxes from frame to frame by distance and motion: tiny boxes seldom overlap their last position."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from edgecaps_runtime.tracking.labels import ScoreSmoother
from edgecaps_runtime.types import Box

FORGET_AFTER = 10  # frames without a sighting
FIRST_STEP = 14.0  # pixels a frame that an object may move before its speed is known
MAX_GAP = 10  # dropped frames over which motion is extrapolated
POSITION_GAIN, VELOCITY_GAIN, SIZE_GAIN = 0.6, 0.25, 0.25
_CELL = 64


@dataclass(eq=False, slots=True)
class Track:
    x: float
    y: float
    width: float
    height: float
    id: int = 0  # given once the track is confirmed
    speed_x: float = 0.0
    speed_y: float = 0.0
    sightings: int = 1
    missed: int = 0
    unseen_for: int = 0  # frames of the source, dropped ones included
    verdict: ScoreSmoother = field(default_factory=ScoreSmoother)

    @property
    def box(self) -> Box:
        return self.x - self.width / 2, self.y - self.height / 2, self.x + self.width / 2, self.y + self.height / 2

    @property
    def reach(self) -> float:
        """How far from its expected place a sighting may be."""
        side = max(self.width, self.height)
        if self.sightings == 1:
            return 0.6 * side + FIRST_STEP * min(self.unseen_for, 3)
        return 0.6 * side + 4 + self.unseen_for * (1 + 0.3 * (abs(self.speed_x) + abs(self.speed_y)))

    def advance(self, frames: int) -> None:
        self.x += self.speed_x * frames
        self.y += self.speed_y * frames
        self.unseen_for += frames
        self.missed += 1

    def correct(self, box: Box) -> None:
        """An alpha-beta filter, which starts as a least-squares fit so that the first sightings count in full."""
        count = self.sightings = self.sightings + 1
        position_gain = max(POSITION_GAIN, (4 * count - 2) / (count * (count + 1)))
        velocity_gain = max(VELOCITY_GAIN, 6 / (count * (count + 1))) / self.unseen_for
        size_gain = max(SIZE_GAIN, 1 / count)
        error_x, error_y = (box[0] + box[2]) / 2 - self.x, (box[1] + box[3]) / 2 - self.y
        self.x += position_gain * error_x
        self.y += position_gain * error_y
        self.speed_x += velocity_gain * error_x
        self.speed_y += velocity_gain * error_y
        self.width += size_gain * (box[2] - box[0] - self.width)
        self.height += size_gain * (box[3] - box[1] - self.height)
        self.missed = self.unseen_for = 0


class Tracker:
    def __init__(self, confirm_after: int = 1, ids: Iterator[int] | None = None) -> None:
        self.tracks: list[Track] = []
        self._confirm_after, self._ids = confirm_after, ids or itertools.count(1)

    def advance(self, frames: int = 1) -> list[Box]:
        """Move on by so many frames, and return where the tracks are expected."""
        for track in self.tracks:
            track.advance(min(max(frames, 1), MAX_GAP))
        return [track.box for track in self.tracks]

    def update(self, boxes: Sequence[Box]) -> list[Track]:
        """Take in a frame's boxes, after `advance`. Returns the confirmed tracks that have ended."""
        unclaimed = dict(enumerate(boxes))
        for _, track_index, box_index in sorted(self._candidates(boxes)):
            track = self.tracks[track_index]
            if track.missed and box_index in unclaimed:
                track.correct(unclaimed.pop(box_index))
        ended = [track for track in self.tracks if track.id and track.missed > FORGET_AFTER]
        self.tracks = [track for track in self.tracks if track.missed <= (FORGET_AFTER if track.id else 1)]
        self.tracks += [Track((x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1) for x1, y1, x2, y2 in unclaimed.values()]
        for track in self.tracks:
            if not track.id and track.sightings >= self._confirm_after:
                track.id = next(self._ids)
        return ended

    def end_all(self) -> list[Track]:
        ended, self.tracks = [track for track in self.tracks if track.id], []
        return ended

    def _candidates(self, boxes: Sequence[Box]) -> Iterator[tuple[float, int, int]]:
        """(cost, track, box) for each box within a track's reach. A grid keeps the work linear in their number."""
        grid = defaultdict(list)
        for index, (x1, y1, x2, y2) in enumerate(boxes):
            x, y = (x1 + x2) / 2, (y1 + y2) / 2
            grid[int(x // _CELL), int(y // _CELL)].append((index, x, y, max(x2 - x1, y2 - y1)))
        for track_index, track in enumerate(self.tracks):
            reach, own_side = track.reach, max(track.width, track.height)
            columns = range(int((track.x - reach) // _CELL), int((track.x + reach) // _CELL) + 1)
            rows = range(int((track.y - reach) // _CELL), int((track.y + reach) // _CELL) + 1)
            for cell in itertools.product(columns, rows):
                for box_index, x, y, side in grid.get(cell, ()):
                    distance = ((x - track.x) ** 2 + (y - track.y) ** 2) ** 0.5
                    if distance <= reach and side < 4 * own_side and own_side < 4 * side:
                        handicap = 0 if track.id else own_side  # a confirmed track has the first pick
                        yield distance + abs(side - own_side) / 2 + handicap, track_index, box_index
