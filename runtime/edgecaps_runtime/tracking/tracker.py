"""Beginning, continuing and ending one camera's tracks."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from edgecaps_runtime.imaging.boxes import centres, sizes
from edgecaps_runtime.tracking import kalman
from edgecaps_runtime.tracking.clutter import NO_FAILURES, Clutter, note_clutter, with_failures
from edgecaps_runtime.tracking.history import Movement, note_movement, note_sightings
from edgecaps_runtime.tracking.lifetime import Lifetime, find_ended, find_proven
from edgecaps_runtime.tracking.matching import Costs, match
from edgecaps_runtime.tracking.merging import Merging, join_pieces, share_blobs
from edgecaps_runtime.tracking.scale import NO_SIZE_SAMPLES, Scale, note_scale, with_size_samples
from edgecaps_runtime.tracking.table import TRACK, chosen, extended
from edgecaps_runtime.types import Array, BoxTraits, Detections, Size


@dataclass(frozen=True)
class TrackRules:
    """In rain and noise, blobs line up by chance. So the more tentative tracks fail, the more evidence one needs."""

    failure_weight: float = 0.5  # The evidence grows by this share with the logarithm of the failures a frame.
    failure_rate: float = 0.3  # This is the weight of the latest frame in their mean.


RULES = TrackRules()
NOISE, COSTS, MERGING, MOVEMENT, CLUTTER, LIFETIME = (
    kalman.Noise(),
    Costs(),
    Merging(),
    Movement(),
    Clutter(),
    Lifetime(),
)
SCALE = Scale()


class Tracker:
    """For each frame, `predict` and then `update`. Each returns a new table of the tracks, which it does not change."""

    def __init__(self, ids: Iterator[int] | None = None) -> None:
        self.tracks, self._failures, self._size_samples = np.zeros(0, TRACK), NO_FAILURES, NO_SIZE_SAMPLES
        self._ids, self._time = ids or itertools.count(1), 0.0
        self._failing = 0.0

    def predict(self, time: float) -> Array:
        self.tracks = extended(self.tracks, 0)
        kalman.predict(self.tracks, time - self._time, NOISE)
        self._time = time
        return self.tracks

    def follow_camera(self, transform: Array) -> Array:
        """Moves the tracks with the picture, by a 2x3 similarity."""
        self.tracks, scale = extended(self.tracks, 0), math.hypot(*transform[0, :2])
        for field in "box", "start", "rest":
            boxes = self.tracks[field]
            middles, halves = centres(boxes) @ transform[:, :2].T + transform[:, 2], scale * sizes(boxes) / 2
            boxes[:] = np.hstack([middles - halves, middles + halves])
        self._failures = self._failures.copy()
        self._failures[:, :2] = self._failures[:, :2] @ transform[:, :2].T + transform[:, 2]
        return self.tracks

    def update(self, detections: Detections, traits: BoxTraits, view: Size) -> Array:
        tracks, matches, measured = self._associate(detections, traits)
        tracks["detection"] = matches
        note_sightings(tracks, matches, measured, detections.scores, self._time, MOVEMENT)
        kalman.correct(tracks, measured, not traits.jitters, NOISE)
        note_movement(tracks, self._time, MOVEMENT)
        if traits.blobs:
            note_clutter(tracks, self._failures, self._time, CLUTTER)
            note_scale(tracks, self._size_samples, SCALE)
            self._size_samples = with_size_samples(self._size_samples, tracks, self._time, SCALE)
        is_ended = find_ended(tracks, self._time, *view, LIFETIME)
        self._failing += (np.count_nonzero(is_ended & (tracks["id"] == 0)) - self._failing) * RULES.failure_rate
        if is_ended.any():
            self._failures = with_failures(self._failures, chosen(tracks, is_ended), self._time, CLUTTER)
            tracks = chosen(tracks, ~is_ended)
        needed = traits.evidence * (1 + RULES.failure_weight * math.log1p(self._failing))
        for row in find_proven(tracks, needed, traits.blobs, LIFETIME).nonzero()[0]:
            tracks["id"][row] = next(self._ids)
        self.tracks = tracks
        return tracks

    def end_all(self) -> None:
        self.tracks, self._failures, self._size_samples = np.zeros(0, TRACK), NO_FAILURES, NO_SIZE_SAMPLES

    def _associate(self, detections: Detections, traits: BoxTraits) -> tuple[Array, Array, Array]:
        """The tracks and those that begin now, with each one's row of `detections`, or -1, and its measured box."""
        tracks, boxes = extended(self.tracks, 0), detections.boxes
        matches = match(tracks, detections, NOISE.measurement, not traits.blobs, COSTS)
        measured = boxes.take(matches, axis=0) if len(boxes) else np.zeros((len(tracks), 4))
        is_free = np.ones(len(boxes), bool)
        is_free[matches[matches >= 0]] = False
        if traits.blobs:
            share_blobs(tracks, boxes, matches, measured, is_free, self._time, MERGING)
            join_pieces(tracks, boxes, matches, measured, is_free, MERGING)
        else:
            tracks["is_merged"] = False
        if not len(new := (is_free & ~detections.is_weak).nonzero()[0]):
            return tracks, matches, measured
        return extended(tracks, len(new)), np.concatenate([matches, new]), np.concatenate([measured, boxes[new]])
