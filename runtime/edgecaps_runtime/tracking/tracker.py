"""Beginning, continuing and ending tracks."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from edgecaps_runtime.tracking.blobs import Blobs
from edgecaps_runtime.tracking.matching import match
from edgecaps_runtime.tracking.track import Track
from edgecaps_runtime.types import Array, Box, Detections, Size

MEMORY, SHORTEST_MEMORY = 2.0, 0.2  # seconds for which a hidden object is waited for
TENTATIVE_MISSES = 1
FADED = 0.3  # the confidence under which a track has only been following clutter
SPECK, SPECK_MOVES = 7, 0.4  # a blob of up to so many pixels is confirmed only once it has moved so many sizes
CLUTTER_WEIGHT, CLUTTER_RATE = 0.5, 0.3


@dataclass(frozen=True)
class BoxTraits:
    """What the tracker and the crops need to know about a detector's boxes. The defaults are for exact ones."""

    evidence: float = 0.0  # the sum of scores that confirms a track
    jitters: bool = False  # so the filter's box is reported, not the detector's
    blobs: bool = False  # so objects may merge or come in pieces
    moving_camera: bool = False  # they are found from one too, so its motion is taken out of the tracks
    in_place: bool = False  # they stay where they are while what they show changes, as a display's digits do
    rim: float = 0.0  # pixels at their edge that are partly background, and are left out of crops


class Tracker:
    def __init__(self, ids: Iterator[int] | None = None) -> None:
        self.tracks: list[Track] = []
        self._ids, self._time = ids or itertools.count(1), 0.0
        self._clutter = 0.0  # tentative tracks that fail in a frame

    def predict(self, time: float) -> None:
        for track in self.tracks:
            track.predict(time - self._time)
        self._time = time

    def follow_camera(self, transform: Array) -> None:
        """Move the tracks with the picture, by a 2x3 similarity."""
        for track in self.tracks:
            track.follow_camera(transform.tolist())

    def update(self, detections: Detections, traits: BoxTraits, view: Size) -> list[Track]:
        """Take in a frame's detections, after `predict`. Returns the confirmed tracks that have ended."""
        boxes: list[Box] = list(map(tuple, detections.boxes.tolist()))
        scores, is_weak = detections.scores.tolist(), detections.is_weak.tolist()
        matches = match(self.tracks, detections, blobs=traits.blobs)
        free = set(range(len(boxes))) - set(matches.values())
        if traits.blobs and self.tracks and boxes and (free or len(matches) < len(self.tracks)):
            self._resolve_blobs(Blobs(self.tracks, detections.boxes), boxes, matches, free)
        for row, column in matches.items():
            self.tracks[row].update(boxes[column], scores[column], self._time, exact=not traits.jitters)
        lost = [track for track in self.tracks if self._is_lost(track, view)]
        self.tracks = [track for track in self.tracks if track not in lost]
        self.tracks += [Track(boxes[new], scores[new], self._time) for new in sorted(free) if not is_weak[new]]
        self._clutter += (sum(not track.id for track in lost) - self._clutter) * CLUTTER_RATE
        self._confirm(traits)
        return [track for track in lost if track.id]

    def end_all(self) -> list[Track]:
        ended, self.tracks = [track for track in self.tracks if track.id], []
        return ended

    def _resolve_blobs(self, blobs: Blobs, boxes: list[Box], matches: dict[int, int], free: set[int]) -> None:
        """Move the tracks that share a blob, and join pieces. What is used up leaves `matches` and `free`."""
        for column, places in blobs.merged(matches, self._time).items():
            for row in [row for row in matches if matches[row] == column]:
                del matches[row]
            for row, box in places.items():
                self.tracks[row].update_merged(box, self._time)
            free.discard(column)
        for row, pieces in blobs.pieces(matches, free).items():
            boxes[matches[row]] = blobs.joined(row, matches[row], pieces)
            free.difference_update(pieces)

    def _confirm(self, traits: BoxTraits) -> None:
        """The more tracks fail, as in rain, the likelier a few detections line up by chance."""
        needed = traits.evidence * (1 + CLUTTER_WEIGHT * math.log1p(self._clutter))
        for track in self.tracks:
            if track.id or track.evidence < needed:
                continue
            if not traits.blobs or track.filter.size > SPECK or track.distance > SPECK_MOVES:
                track.id = next(self._ids)

    def _is_lost(self, track: Track, view: Size) -> bool:
        if not track.misses:
            return track.confidence < FADED
        if not track.id or not (0 < track.filter.x < view.width and 0 < track.filter.y < view.height):
            return track.misses > TENTATIVE_MISSES  # what has left would take over whatever enters next
        memory = min(SHORTEST_MEMORY + 2 * (track.last_seen - track.began), MEMORY)  # a brief track is soon forgotten
        return self._time - track.last_seen > memory
