"""The tracker, which starts, continues and ends one camera's tracks."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from edgecaps_runtime.imaging.boxes import centres, sizes
from edgecaps_runtime.tracking import kalman
from edgecaps_runtime.tracking.flow import Flow, find_patches, renew_patches
from edgecaps_runtime.tracking.lifetime import Lifetime, find_ended, find_proven
from edgecaps_runtime.tracking.matching import Costs, match
from edgecaps_runtime.tracking.merging import Merging, share_blobs
from edgecaps_runtime.tracking.parts import Parts, join_pieces, note_parts, without_fragments
from edgecaps_runtime.tracking.scale import Scale, note_scale
from edgecaps_runtime.tracking.sightings import Sightings, note_hits, note_movement
from edgecaps_runtime.tracking.state import TRACK, extended, select
from edgecaps_runtime.types import WEAK_SCORE, Array, BoxTraits, Detections, Size

NOISE = kalman.Noise()
FLOW = Flow()
COSTS = Costs()
MERGING = Merging()
SIGHTINGS = Sightings()
PARTS = Parts()
SCALE = Scale()
LIFETIME = Lifetime()


class Tracker:
    """For each frame, call `predict`, `follow` if there are pixels, and `update`. Each may change the `tracks`."""

    def __init__(self, ids: Iterator[int] | None = None) -> None:
        self._ids = ids or itertools.count(1)
        self._time = 0.0
        self._searched_at = 0.0
        self._seconds = 0.0  # between the last two searches
        self._failures_per_frame = 0.0  # a moving average of the tentative tracks that end
        self._image: Array | None = None
        self.end_all()

    def end_all(self) -> None:
        self.tracks = np.zeros(0, TRACK)
        self._size_samples = np.zeros((0, 3))

    def predict(self, time: float, *, is_searched: bool = True) -> Array:
        """A frame that is not searched for objects is no miss, and needs no `update`."""
        kalman.predict(self.tracks, time - self._time, NOISE)
        self._time = time
        self._image = None
        if is_searched:
            self.tracks["misses"] += 1
            self._seconds = time - self._searched_at
            self._searched_at = time
        return self.tracks

    def follow_camera(self, transform: Array) -> None:
        """Moves the tracks by the camera's motion, a 2x3 similarity transform."""
        scale = math.hypot(*transform[0, :2])
        for field in "box", "start", "rest", "patch_box":
            boxes = self.tracks[field]
            middles = centres(boxes) @ transform[:, :2].T + transform[:, 2]
            halves = scale * sizes(boxes) / 2
            boxes[:] = np.hstack([middles - halves, middles + halves])

    def follow(self, image: Array) -> None:
        self._image = image
        kalman.follow(self.tracks, find_patches(self.tracks, image, FLOW), NOISE)

    def update(self, detections: Detections, traits: BoxTraits, view: Size) -> Array:
        time = self._time
        kinds = np.zeros(len(detections), np.int64) if detections.kinds is None else detections.kinds
        scores = without_fragments(detections.boxes, detections.scores, kinds, WEAK_SCORE, PARTS)
        tracks, measured = self._associate(detections.boxes, scores, traits)
        note_hits(tracks, measured, detections.scores, kinds, time, self._seconds, SIGHTINGS)
        kalman.correct(tracks, measured, not traits.jitters, NOISE)
        note_movement(tracks, time, SIGHTINGS)
        if self._image is not None:
            note_parts(tracks, time, self._seconds, traits.blobs, PARTS)
            renew_patches(tracks, self._image)
        if traits.blobs:
            self._size_samples = note_scale(tracks, self._size_samples, time, SCALE)
        is_ended = find_ended(tracks, time, view.width, view.height, traits.blobs, LIFETIME)
        failures = np.count_nonzero(is_ended & (tracks["id"] == 0)) if traits.blobs else 0
        self._failures_per_frame += (failures - self._failures_per_frame) * LIFETIME.failure_rate
        self.tracks = select(tracks, ~is_ended) if is_ended.any() else tracks
        self._confirm(traits)
        return self.tracks

    def _associate(self, boxes: Array, scores: Array, traits: BoxTraits) -> tuple[Array, Array]:
        """Returns the tracks, with new ones for the unmatched detections, and each track's measured box."""
        tracks = self.tracks
        matches = match(tracks, boxes, scores, NOISE.measurement, traits.blobs, COSTS)
        measured = boxes.take(matches, axis=0) if len(boxes) else np.zeros((len(tracks), 4))
        is_free = np.ones(len(boxes), bool)
        is_free[matches[matches >= 0]] = False
        if traits.blobs:
            share_blobs(tracks, boxes, matches, measured, is_free, self._time, MERGING)
            join_pieces(tracks, boxes, matches, measured, is_free, PARTS)
        else:
            tracks["is_merged"] = False
        # A weak box starts a tentative track too, so that an object's path is known from where it was first glimpsed.
        # Weak blobs are too many for that.
        may_start = scores >= WEAK_SCORE if traits.blobs else scores > 0
        new = (is_free & may_start).nonzero()[0]
        if len(new):
            tracks = extended(tracks, len(new))
            matches = np.concatenate([matches, new])
            measured = np.concatenate([measured, boxes[new]])
        tracks["detection"] = matches
        return tracks, measured

    def _confirm(self, traits: BoxTraits) -> None:
        needed = traits.evidence * (1 + LIFETIME.failure_weight * math.log1p(self._failures_per_frame))
        waits_for_parts = traits.jitters and not traits.blobs
        for row in find_proven(self.tracks, needed, WEAK_SCORE, waits_for_parts, LIFETIME).nonzero()[0]:
            self.tracks["id"][row] = next(self._ids)
