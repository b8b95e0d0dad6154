"""The stages of the pipeline for one camera, and all that they remember about it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from edgecaps_runtime.analytics.counting import Counting
from edgecaps_runtime.analytics.readings import Reader
from edgecaps_runtime.analytics.zones import Regions
from edgecaps_runtime.detectors import Detector
from edgecaps_runtime.imaging.boxes import sizes
from edgecaps_runtime.imaging.cropping import MIN_SIDE, clip, trim
from edgecaps_runtime.imaging.history import FrameHistory
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.tracking.camera_motion import CameraMotion
from edgecaps_runtime.tracking.labels import LabelPolicy, ScoreSmoother
from edgecaps_runtime.tracking.lifecycle import Lifecycle
from edgecaps_runtime.tracking.track import Track
from edgecaps_runtime.tracking.tracker import BoxTraits, Tracker
from edgecaps_runtime.types import Array, Box, Detections, Frame, Result, TrackedObject

COAST, STILL_COAST = 0.26, 0.07  # seconds for which an object that is not seen is reported where it should be
COAST_AGE = 0.5  # seconds for which it must have been followed
EDGE = 2.0  # pixels from the frame's edge, within which it has probably left
OUTAGE = 3.0  # seconds: after a longer gap, what is in view is no longer what was
TICK = 2**-12  # seconds. Sums of these are exact, so the last digits of a caller's times change nothing
MAX_BOXES = 2000


@dataclass(frozen=True)
class CameraSetup:
    detector: Detector
    labels: LabelPolicy = field(default_factory=LabelPolicy)
    regions: Regions = field(default_factory=Regions)
    size_range: tuple[float, float] = (0, math.inf)  # of a box's longer side


class Camera:
    """For each frame: `detect`, `track`, add the scores of the crops that are due, `report`."""

    def __init__(self, setup: CameraSetup, ids: Iterator[int], frames: int = 1) -> None:
        self.history = FrameHistory(frames)
        self.time = 0.0  # never runs backwards, whatever the frames say
        self._setup, self._traits = setup, setup.detector.traits
        self._tracker, self._lifecycle, self._camera_motion = Tracker(ids), Lifecycle(), CameraMotion()
        self._zones, self._counting = setup.regions.zones, Counting(setup.regions)
        self._readers = [Reader(zone, zone.reading, setup.labels) for zone in self._zones if zone.reading]
        self._frame: Frame | None = None
        self._interval = math.inf
        self._ended: list[Track] = []

    def detect(self, frame: Frame, given: Detections | None = None) -> Detections:
        detector = self._setup.detector
        self._traits = detector.traits if given is None else BoxTraits(moving_camera=True)
        self._advance(frame)
        found = detector(frame.image, self.time, self._tracker.tracks) if given is None else given
        return self._wanted(found, frame.image)

    def track(self, frame: Frame, detections: Detections) -> list[tuple[ScoreSmoother, Box]]:
        """Returns the tracks that are due to be classified, each with the box to crop."""
        self._ended += self._tracker.update(detections, self._traits, size_of(frame.image))
        return [
            (track.smoother, trim(box, self._traits.rim))
            for track in self._tracker.tracks
            if track.id and not track.misses and not track.is_merged and self._is_due(track)
            if (box := clip(track.box, frame.image))
        ]

    def report(self, frame: Frame) -> Result:
        objects = [
            self._described(track, box, frame)
            for track in self._tracker.tracks
            if track.id and (box := clip(track.box, frame.image)) and self._is_shown(track, frame.image)
        ]
        for reader in self._readers:
            reader.update(frame.image, [track for track in self._tracker.tracks if track.id], self.time)
        return self._result(frame, objects)

    def finish(self) -> Result | None:
        self._ended += self._tracker.end_all()
        for reader in self._readers:
            reader.finish(self.time)
        return self._result(self._frame, [], closing=True) if self._frame else None

    def _result(self, frame: Frame, objects: list[TrackedObject], *, closing: bool = False) -> Result:
        ended, self._ended = [track.id for track in self._ended], []
        return Result(
            frame,
            objects,
            self._lifecycle.changes(objects, ended),
            {reader.zone.name: reader.first_guess or reader.settled.text for reader in self._readers},
            closing,
            {reader.zone.name: reader.settled.value for reader in self._readers},
            frozenset(reader.zone.name for reader in self._readers if reader.first_guess),
            *self._counting.update(objects, ended, frame.time),
        )

    def _is_due(self, track: Track) -> bool:
        return track.smoother.is_due(self.time) or any(reader.zone.holds(track.box) for reader in self._readers)

    def _advance(self, frame: Frame) -> None:
        last, self._frame = self._frame, frame
        if last:
            interval = (round(frame.time / TICK) - round(last.time / TICK)) * TICK
            is_continuous = 0 <= interval <= max(OUTAGE, 3 * self._interval)
            if not is_continuous or last.image.shape != frame.image.shape:
                self._ended += self._tracker.end_all()
            self._interval = max(interval, 0)
            self.time += self._interval
        self.history.add(frame.image, self.time)
        if self._traits.moving_camera:
            boxes = np.array([track.box for track in self._tracker.tracks]).reshape(-1, 4)
            if (transform := self._camera_motion(frame.image, boxes)) is not None:
                self._tracker.follow_camera(transform)
        self._tracker.predict(self.time)

    def _wanted(self, found: Detections, image: Array) -> Detections:
        """Clipped to the frame, and without those outside the zones or the range of sizes."""
        found = Detections(np.minimum(np.maximum(found.boxes, 0), size_of(image) * 2), found.scores)
        (smallest, largest), (width, height) = self._setup.size_range, sizes(found.boxes).T
        side = np.maximum(width, height)
        is_wanted = (np.minimum(width, height) >= MIN_SIDE) & (smallest <= side) & (side <= largest)
        if self._zones:
            is_wanted &= np.array([self._setup.regions.watches(box) for box in found.boxes.tolist()], bool)
        return found[np.flatnonzero(is_wanted)[:MAX_BOXES]]

    def _is_shown(self, track: Track, image: Array) -> bool:
        if self._setup.labels.ignores(track.smoother):
            return False
        if not track.misses:
            return True
        (x1, y1, x2, y2), (width, height) = track.box, size_of(image)
        if min(x1, y1, width - x2, height - y2) < EDGE or track.last_seen - track.began < COAST_AGE:
            return False
        return self.time - track.last_seen <= (COAST if track.has_travelled else STILL_COAST)

    def _described(self, track: Track, box: Box, frame: Frame) -> TrackedObject:
        smoother, before = track.smoother, self._lifecycle.latest.get(track.id)
        return TrackedObject(
            track.id,
            (round(box[0]), round(box[1]), round(box[2]), round(box[3])),
            self._setup.labels.label(smoother),
            smoother.score,
            predicted=bool(track.misses) or track.is_merged,
            began=before.began if before else frame.time,
            previous_box=before.box if before else None,
            inner_box=trim(box, self._traits.rim),
            crop=smoother.crop,
            zones=tuple(zone.name for zone in self._zones if zone.holds(box)),
        )
