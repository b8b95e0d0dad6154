"""The tracker, which starts, continues and ends one camera's tracks."""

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
    """The rules that raise the evidence needed to confirm a track when many tracks fail.

    A track fails if it ends without being confirmed. In rain and noise, unrelated blobs in successive frames can look
    like one moving object by chance, and would otherwise be confirmed as tracks.
    """

    # The evidence that is needed is multiplied by 1 + failure_weight * log(1 + failed tracks per frame).
    failure_weight: float = 0.5
    failure_rate: float = 0.3  # This is the latest frame's weight in the moving average of failed tracks per frame.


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
    """A multi-object tracker. For each frame, call `predict` and then `update`.

    Each call returns a new table of the tracks. The tracker never changes a table that it has returned.
    """

    def __init__(self, ids: Iterator[int] | None = None) -> None:
        self.tracks, self._failures, self._size_samples = np.zeros(0, TRACK), NO_FAILURES, NO_SIZE_SAMPLES
        self._ids, self._time = ids or itertools.count(1), 0.0
        self._failures_per_frame = 0.0

    def predict(self, time: float) -> Array:
        self.tracks = extended(self.tracks, 0)
        kalman.predict(self.tracks, time - self._time, NOISE)
        self._time = time
        return self.tracks

    def follow_camera(self, transform: Array) -> Array:
        """Compensates the tracks for camera motion, which is given as a 2x3 similarity transform."""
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
        self._failures_per_frame += (
            np.count_nonzero(is_ended & (tracks["id"] == 0)) - self._failures_per_frame
        ) * RULES.failure_rate
        if is_ended.any():
            self._failures = with_failures(self._failures, chosen(tracks, is_ended), self._time, CLUTTER)
            tracks = chosen(tracks, ~is_ended)
        needed = traits.evidence * (1 + RULES.failure_weight * math.log1p(self._failures_per_frame))
        for row in find_proven(tracks, needed, traits.blobs, LIFETIME).nonzero()[0]:
            tracks["id"][row] = next(self._ids)
        self.tracks = tracks
        return tracks

    def end_all(self) -> None:
        self.tracks, self._failures, self._size_samples = np.zeros(0, TRACK), NO_FAILURES, NO_SIZE_SAMPLES

    def _associate(self, detections: Detections, traits: BoxTraits) -> tuple[Array, Array, Array]:
        """Matches the detections with the tracks, and appends a new track for each unmatched strong detection.

        Returns the tracks, each track's row of `detections` (or -1), and each track's measured box.
        """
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
