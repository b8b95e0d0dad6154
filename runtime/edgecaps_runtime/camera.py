"""One camera's stages: `detect`, `track` and, once the pipeline has classified the crops, `count`."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from edgecaps_runtime.background.aim import Aim
from edgecaps_runtime.background.camera_motion import CameraMotion
from edgecaps_runtime.background.first_objects import FirstObjects
from edgecaps_runtime.background.model import BackgroundModel
from edgecaps_runtime.background.sight import Sight
from edgecaps_runtime.counting.counter import RegionCounter
from edgecaps_runtime.counting.zones import Regions
from edgecaps_runtime.detectors import Detector, View
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.imaging.boxes import NO_BOXES, clipped
from edgecaps_runtime.imaging.cropping import MIN_SIDE
from edgecaps_runtime.imaging.frame_buffer import FrameBuffer
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.labeller import Classified, Due, TrackLabeller
from edgecaps_runtime.meters.readings import Meters
from edgecaps_runtime.result import Result
from edgecaps_runtime.tracking import roles
from edgecaps_runtime.tracking.labels import LabelPolicy
from edgecaps_runtime.tracking.pace import Pace
from edgecaps_runtime.tracking.tracker import Tracker
from edgecaps_runtime.types import Array, BoxTraits, Detections, Frame, SavedState, Size, TrackedObject, Trouble

log = logging.getLogger(__name__)

# After a gap of more than this, and of more than three frame intervals, the picture may show other objects. The tracks
# and the background model then start afresh.
MAX_GAP_SECONDS = 3.0
# Times are rounded to multiples of this many seconds, whose sums are exact in floating point. So rounding noise in a
# caller's times does not change the results.
TICK = 2**-12
MAX_BOXES = 2000
GIVEN_BOXES = BoxTraits(moving_camera=True)


@dataclass(frozen=True)
class CameraSetup:
    detector: Detector
    labels: LabelPolicy = field(default_factory=LabelPolicy)
    regions: Regions = field(default_factory=Regions)
    size_range: tuple[float, float] = (0, math.inf)  # of a box's longer side, in pixels of the first frame
    name: str | None = None
    is_paced: bool = False  # The detector searches only the frames that need it.


class Detected(NamedTuple):
    frame: Frame
    detections: Detections | None  # None if the frame was not searched
    traits: BoxTraits
    background_model: BackgroundModel | None  # has observed this frame, but not yet learnt from it


class Tracked(NamedTuple):
    detected: Detected
    due: Due
    images: list[Array]  # the frames to crop, newest first


class Camera:
    def __init__(self, setup: CameraSetup, ids: Iterator[int], frames: int = 1) -> None:
        self._setup = setup
        self._frame_buffer = FrameBuffer(frames)
        self._background_model: BackgroundModel | None = None
        self._first_objects = FirstObjects(0.0)
        self._sight = Sight()
        self._tracker = Tracker(ids)
        self._pace: Pace | None = None
        self._trouble: Trouble | None = None  # of the latest search
        self._labeller = TrackLabeller(setup.labels)
        self._counter = RegionCounter(setup.regions)
        self._meters = Meters(setup.regions, setup.labels)

        self._regions = setup.regions  # scaled to the frame, and shifted
        self._size_range = setup.size_range
        self._shift = (0.0, 0.0)
        self._renamed: list[tuple[str, str]] = []  # for the next result
        self._first_size: Size | None = None
        self._frame: Frame | None = None
        self._time = 0.0  # the sum of the intervals, which never runs backwards, even if the frames' times do
        self._interval = math.inf

    def restore(self, saved: SavedState) -> None:
        self._counter.restore(saved.totals)
        self._meters.restore(saved.readings)

    def set_regions(self, regions: Regions, renamed: Mapping[str, str]) -> None:
        """Applies a user's edits. A renamed line or zone keeps its counts or its reading."""
        old_outlines = self._setup.regions.outlines().values()
        self._setup = replace(self._setup, regions=regions)
        # What is drawn anew is drawn on the view as it is now.
        if any(outline not in old_outlines for outline in regions.outlines().values()):
            self._sight.aim = Aim()
            self._shift = (0.0, 0.0)
        self._counter.rename(renamed)
        self._meters.rename(renamed)
        self._renamed += renamed.items()
        self._use_regions(self._fitted_regions(size_of(self._frame.image)) if self._frame else regions)

    def detect(self, frame: Frame, given: Detections | None = None) -> Detected:
        detector = self._setup.detector
        traits = detector.traits if given is None else GIVEN_BOXES
        needs_background = given is None and detector.needs_background
        image = np.ascontiguousarray(frame.image)
        last_image = self._frame.image if self._frame else image
        self._advance(frame)
        self._check_sight(frame)
        self._frame_buffer.add(image, self._time)
        if given is None and not self._must_search():
            self._carry(image)
            return Detected(frame, None, traits, None)
        self._predict(image, last_image, traits, needs_background)

        background_model = self._background_model if needs_background else None
        found = detector(View(image, self._tracker.tracks["box"].copy(), background_model)) if given is None else given
        return Detected(frame, self._wanted(found, image), traits, background_model)

    def track(self, detected: Detected) -> Tracked:
        frame, detections, traits, background_model = detected
        if detections is None:
            self._labeller.update(self._tracker.tracks)
            return Tracked(detected, Due([], NO_BOXES), self._frame_buffer.latest())
        tracks = self._tracker.update(detections, traits, size_of(frame.image))
        self._trouble = detections.trouble
        if self._setup.is_paced:
            self._pace = self._pace or Pace(frame.source)
            self._pace.note_search(self._time, tracks)
        if background_model:
            ghosts = self._first_objects.vacated(tracks) if detections.ghosts is None else detections.ghosts
            background_model.absorb(ghosts)
            objects, stale = roles.background_boxes(tracks, self._time, roles.RULES)
            background_model.absorb(stale)
            background_model.learn(objects)
        self._labeller.update(tracks)
        due = self._labeller.select_due(frame.image, self._time, traits, self._regions)
        return Tracked(detected, due, self._frame_buffer.latest())

    def count(self, tracked: Tracked, classified: Classified | None) -> Result:
        frame, detections, traits, _ = tracked.detected
        if classified:
            self._labeller.vote(tracked.due, classified, self._time)
        objects = self._labeller.objects(frame, self._time, traits, self._regions, is_searched=detections is not None)
        self._meters.update(frame.image, self._labeller.tracks, self._time)
        if frame.is_last:
            self._meters.finish(self._time)
        return self._with_sight(self._result(frame, objects, trouble=self._trouble))

    def finish(self) -> Result | None:
        if not self._frame or self._frame.is_last:
            return None
        self._meters.finish(self._time)
        return self._end_tracks(self._frame)

    def interrupt(self, silent_seconds: float) -> Result | None:
        """Ends the tracks of a camera that has stopped, once its next frame could no longer continue them."""
        if self._frame and len(self._tracker.tracks) and silent_seconds > self._max_gap:
            return self._end_tracks(self._frame)
        return None

    @property
    def _max_gap(self) -> float:
        return max(MAX_GAP_SECONDS, 3 * self._interval)

    def _advance(self, frame: Frame) -> None:
        last = self._frame
        has_new_size = not last or last.image.shape != frame.image.shape
        if has_new_size:
            self._fit_to(frame)
        self._frame = frame
        if last:
            interval = (round(frame.time / TICK) - round(last.time / TICK)) * TICK
            if has_new_size or not 0 <= interval <= self._max_gap:
                self._tracker.end_all()
                self._background_model = None
                self._pace = None
            self._interval = max(interval, 0)
            self._time += self._interval

    def _fit_to(self, frame: Frame) -> None:
        size = size_of(frame.image)
        camera = frame.source_name or "The camera"
        self._first_size = self._first_size or size
        self._sight = Sight()
        self._shift = (0.0, 0.0)
        regions = self._fitted_regions(size)
        if outside := regions.outside(size):
            raise UserError(
                f"{camera} gives {size}, and these lie wholly outside that: {some(outside)}. Move them or, if they "
                "were drawn on a picture of another size, give each that: frame = [WIDTH, HEIGHT]"
            )
        scale = max(size) / max(self._first_size)
        shortest, longest = self._setup.size_range
        self._size_range = scale * shortest, scale * longest
        self._regions = regions
        self._counter.set_regions_for_new_tracks(regions)  # The old tracks end, at the lines of the old size.
        self._meters.set_regions(regions)
        if self._frame:
            log.info("%s now gives %s. Its lines, zones and boxes are scaled to that.", camera, size)

    def _check_sight(self, frame: Frame) -> None:
        self._sight.observe(
            frame.image,
            self._time,
            has_objects=bool(len(self._tracker.tracks)),
            has_meter=bool(self._regions.meter_zones),
            has_regions=bool(self._regions.lines or self._regions.zones),
        )
        size = size_of(frame.image)
        x, y = self._sight.aim.shift
        shift = round(x * size.width, 1), round(y * size.height, 1)
        if shift != self._shift:
            log.warning(
                "The view of %s is now %.0f pixels right and %.0f down of where it was. Its lines and zones follow "
                "until the next start, so move them for good, or turn the camera back.",
                frame.source_name or "the camera",
                *shift,
            )
            self._shift = shift
            self._use_regions(self._fitted_regions(size))

    def _fitted_regions(self, size: Size) -> Regions:
        fitted = self._setup.regions.fitted(size, self._first_size or size)
        return fitted.shifted(self._shift) if any(self._shift) else fitted

    def _use_regions(self, regions: Regions) -> None:
        self._regions = regions
        self._counter.set_regions(regions)
        self._meters.set_regions(regions)

    def _must_search(self) -> bool:
        if not self._pace or self._regions.meter_zones:
            return True
        is_shaken = self._background_model is not None and self._background_model.has_moved
        return is_shaken or self._pace.is_due(self._time, self._interval)

    def _carry(self, image: Array) -> None:
        self._tracker.predict(self._time, is_searched=False)
        self._tracker.follow(image)
        if self._background_model:
            self._background_model.skip(image, self._time)

    def _predict(self, image: Array, last_image: Array, traits: BoxTraits, needs_background: bool) -> None:
        """Moves the tracks to this frame without detections: by their velocity, the camera's motion and their flow."""
        last_boxes = self._tracker.tracks["box"].copy()
        tracks = self._tracker.predict(self._time)
        motion = None
        if needs_background and self._background_model:
            objects, _ = roles.background_boxes(tracks, self._time, roles.RULES)
            motion = self._background_model.observe(image, self._time, objects)
        elif needs_background:
            self._background_model = BackgroundModel(image, self._time)
            self._first_objects = FirstObjects(self._time)
        elif traits.moving_camera and len(tracks):
            motion = CameraMotion(last_image, last_boxes).to(image)
        if motion is not None:
            self._tracker.follow_camera(motion)
        if not traits.in_place:
            self._tracker.follow(image)

    def _wanted(self, found: Detections, image: Array) -> Detections:
        """Clips the boxes to the frame, and drops those that the zones or the size range exclude."""
        width, height = size_of(image)
        boxes, is_wanted = clipped(np.ascontiguousarray(found.boxes, float), width, height, MIN_SIDE, *self._size_range)
        if self._regions.zones:
            is_wanted &= np.array([self._regions.follows(box) for box in boxes.tolist()], bool)
        rows = is_wanted.nonzero()[0]
        scores = np.asarray(found.scores, float)
        trouble = found.trouble
        if len(rows) > MAX_BOXES:
            rows = rows[np.argsort(-scores[rows], kind="stable")[:MAX_BOXES]]
            trouble = trouble or Trouble.CROWDED
        return replace(found, boxes=boxes, scores=scores, trouble=trouble)[rows]

    def _end_tracks(self, frame: Frame) -> Result:
        return self._result(replace(frame, is_last=True), [], closing=True)

    def _result(
        self, frame: Frame, objects: Sequence[TrackedObject], *, trouble: Trouble | None = None, closing: bool = False
    ) -> Result:
        ended = self._labeller.pop_ended()
        counted = self._counter.update(objects, ended, frame.time)
        self._labeller.mark_final(counted.settled)
        shown = [found for found in objects if self._regions.shows(found.box)]
        changes = self._labeller.changes(shown, ended.values())
        if frame.is_last:
            self._tracker.end_all()
            self._labeller.update(self._tracker.tracks)
            remaining = self._labeller.pop_ended()
            changes += self._labeller.changes([], remaining.values())
            ended |= remaining
            counted = counted.with_ending(self._counter.update([], remaining, frame.time))
        renamed = self._renamed
        self._renamed = []
        return Result(
            frame=frame,
            objects=shown,
            changes=changes,
            readings=self._meters.texts(),
            values=self._meters.values(),
            counts=counted.counts,
            final_counts=counted.final_counts,
            crossings=counted.crossings,
            entries=counted.entries,
            visits=counted.visits,
            settled=counted.settled,
            finished=[summary for summary in counted.finished if ended[summary.track].last_shown or summary.zones],
            regions=self._regions,
            renamed=renamed,
            trouble=trouble,
            closing=closing,
        )

    def _with_sight(self, result: Result) -> Result:
        if fault := self._sight.fault():
            trouble, since = fault
            result = replace(result, trouble=trouble, trouble_seconds=self._time - since)
        if any(self._shift):
            is_outside = self._regions.outside(size_of(result.frame.image))
            result = replace(result, shift=self._shift, trouble=Trouble.MOVED if is_outside else result.trouble)
        return result
