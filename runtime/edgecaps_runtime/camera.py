"""The stages of the pipeline for one camera. Each stage takes the value that the previous stage returned."""

import logging
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from edgecaps_runtime.background.aim import Aim
from edgecaps_runtime.background.camera_motion import CameraMotion
from edgecaps_runtime.background.first_objects import FirstObjects
from edgecaps_runtime.background.model import BackgroundModel
from edgecaps_runtime.background.sight import Sight
from edgecaps_runtime.counting.zones import Regions
from edgecaps_runtime.detectors import Detector, View
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.imaging.boxes import clipped
from edgecaps_runtime.imaging.cropping import MIN_SIDE
from edgecaps_runtime.imaging.frame_buffer import FrameBuffer
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.reporter import Classified, Reporter, Tracked
from edgecaps_runtime.result import Result
from edgecaps_runtime.tracking import roles
from edgecaps_runtime.tracking.labels import LabelPolicy
from edgecaps_runtime.tracking.tracker import Tracker
from edgecaps_runtime.types import Array, BoxTraits, Detections, Frame, SavedState, Size, Trouble

log = logging.getLogger(__name__)

# After a gap between frames of more than this, and of more than three frame intervals, the picture may show other
# objects. The tracks and the background model are then reset.
MAX_GAP_SECONDS = 3.0
# Frame times are rounded to multiples of this many seconds. Sums of such multiples are exact in floating point, so
# rounding noise in a caller's times does not change the results.
TICK = 2**-12
MAX_BOXES = 2000
GIVEN_BOXES = BoxTraits(moving_camera=True)


@dataclass(frozen=True)
class CameraSetup:
    detector: Detector
    labels: LabelPolicy = field(default_factory=LabelPolicy)
    regions: Regions = field(default_factory=Regions)
    # These are the lower and upper limits of a box's longer side, in pixels of the camera's first frame.
    size_range: tuple[float, float] = (0, math.inf)
    name: str | None = None  # This is the name that the user gave the camera.


class Detected(NamedTuple):
    frame: Frame
    detections: Detections
    traits: BoxTraits
    # The scene model has compared this frame with its background, but has not yet updated the background from the
    # frame.
    background_model: BackgroundModel | None


class Camera:
    def __init__(self, setup: CameraSetup, ids: Iterator[int], frames: int = 1) -> None:
        self._setup, self._history, self._tracker = setup, FrameBuffer(frames), Tracker(ids)
        self._reporter = Reporter(setup.regions, setup.labels)
        self._regions, self._size_range = setup.regions, setup.size_range
        self._first_size: Size | None = None
        self._background_model: BackgroundModel | None = None
        self._first_objects = FirstObjects(0.0)
        self._sight, self._shift = Sight(), (0.0, 0.0)
        self._frame: Frame | None = None
        # `_time` is the camera's own clock: the sum of the intervals between its frames, in seconds. It never runs
        # backwards, even if the frames' times do.
        self._time, self._interval = 0.0, math.inf

    def restore(self, earlier: SavedState) -> None:
        self._reporter.restore(earlier)

    def redraw(self, regions: Regions, renamed: Mapping[str, str]) -> None:
        before, self._setup = self._setup.regions.outlines().values(), replace(self._setup, regions=regions)
        # What is drawn anew is drawn on the view as it is now.
        if any(outline not in before for outline in regions.outlines().values()):
            self._sight.aim, self._shift = Aim(), (0.0, 0.0)
        self._regions = self._placed(size_of(self._frame.image)) if self._frame else regions
        self._reporter.redraw(self._regions, renamed)

    def detect(self, frame: Frame, given: Detections | None = None) -> Detected:
        detector, image = self._setup.detector, np.ascontiguousarray(frame.image)
        traits = detector.traits if given is None else GIVEN_BOXES
        last_image, last_boxes = self._frame.image if self._frame else image, self._tracker.tracks["box"].copy()
        self._advance(frame)
        self._check_sight(frame)
        self._history.add(image, self._time)
        tracks, background_model, motion = self._tracker.predict(self._time), None, None
        if given is None and detector.needs_background:
            if self._background_model:
                objects, _ = roles.background_boxes(tracks, self._time, roles.RULES)
                motion = self._background_model.observe(image, self._time, objects)
            else:
                self._background_model, self._first_objects = (
                    BackgroundModel(image, self._time),
                    FirstObjects(self._time),
                )
            background_model = self._background_model
        elif traits.moving_camera and len(tracks):
            motion = CameraMotion(last_image, last_boxes).to(image)
        if motion is not None:
            self._tracker.follow_camera(motion)
        if not traits.in_place:
            self._tracker.follow(image)
        found = detector(View(image, tracks["box"].copy(), background_model)) if given is None else given
        return Detected(frame, self._wanted(found, image), traits, background_model)

    def track(self, detected: Detected) -> Tracked:
        frame, detections, traits, background_model = detected
        tracks = self._tracker.update(detections, traits, size_of(frame.image))
        if background_model:
            background_model.absorb(
                self._first_objects.vacated(tracks) if detections.ghosts is None else detections.ghosts
            )
            objects, stale = roles.background_boxes(tracks, self._time, roles.RULES)
            background_model.absorb(stale)
            background_model.learn(objects)
        return self._reporter.plan(frame, self._time, tracks, traits, self._history.latest(), detections)

    def report(self, tracked: Tracked, classified: Classified | None) -> Result:
        result = self._reporter.report(tracked, classified)
        if fault := self._sight.fault():
            result = replace(result, trouble=fault[0], trouble_seconds=self._time - fault[1])
        if any(self._shift):
            is_outside = self._regions.outside(size_of(tracked.frame.image))
            result = replace(result, shift=self._shift, trouble=Trouble.MOVED if is_outside else result.trouble)
        return result.closed_by(closing) if tracked.frame.is_last and (closing := self.finish()) else result

    def finish(self) -> Result | None:
        self._tracker.end_all()
        return self._reporter.finish(self._frame, self._time) if self._frame else None

    def interrupt(self, silent_seconds: float) -> Result | None:
        """Ends the tracks of a camera that has stopped, once its next frame could no longer continue them."""
        if not (self._frame and len(self._tracker.tracks)) or silent_seconds <= self._max_gap:
            return None
        self._tracker.end_all()
        return self._reporter.end_tracks(self._frame)

    @property
    def _max_gap(self) -> float:
        return max(MAX_GAP_SECONDS, 3 * self._interval)

    def _check_sight(self, frame: Frame) -> None:
        regions, size = self._regions, size_of(frame.image)
        self._sight.observe(
            frame.image,
            self._time,
            has_objects=bool(len(self._tracker.tracks)),
            has_meter=any(zone.reading for zone in regions.zones),
            has_regions=bool(regions.lines or regions.zones),
        )
        x, y = self._sight.aim.shift
        if (shift := (round(x * size.width, 1), round(y * size.height, 1))) != self._shift:
            log.warning(
                "The view of %s is now %.0f pixels right and %.0f down of where it was. Its lines and zones follow "
                "until the next start, so move them for good, or turn the camera back.",
                *(frame.source_name or "the camera", *shift),
            )
            self._shift = shift
            self._regions = self._placed(size)
            self._reporter.redraw(self._regions, {})

    def _placed(self, size: Size) -> Regions:
        fitted = self._setup.regions.fitted(size, self._first_size or size)
        return fitted.shifted(self._shift) if any(self._shift) else fitted

    def _advance(self, frame: Frame) -> None:
        if not self._frame or self._frame.image.shape != frame.image.shape:
            self._fit_to(frame)
        last, self._frame = self._frame, frame
        if last:
            interval = (round(frame.time / TICK) - round(last.time / TICK)) * TICK
            is_continuous = 0 <= interval <= self._max_gap
            if not is_continuous or last.image.shape != frame.image.shape:
                self._tracker.end_all()
                self._background_model = None
            self._interval = max(interval, 0)
            self._time += self._interval

    def _fit_to(self, frame: Frame) -> None:
        size, camera = size_of(frame.image), frame.source_name or "The camera"
        first = self._first_size = self._first_size or size
        self._sight, self._shift = Sight(), (0.0, 0.0)
        self._regions, scale = self._placed(size), max(size) / max(first)
        if outside := self._regions.outside(size):
            raise UserError(
                f"{camera} gives {size}, and these lie wholly outside that: {some(outside)}. Move them or, if they "
                "were drawn on a picture of another size, give each that: frame = [WIDTH, HEIGHT]"
            )
        self._size_range = scale * self._setup.size_range[0], scale * self._setup.size_range[1]
        self._reporter.place(self._regions)
        if self._frame:
            log.info("%s now gives %s. Its lines, zones and boxes are scaled to that.", camera, size)

    def _wanted(self, found: Detections, image: Array) -> Detections:
        """Clips the boxes to the frame, and drops the boxes that the zones or the size range exclude."""
        limits = *size_of(image), MIN_SIDE, *self._size_range
        boxes, is_wanted = clipped(np.ascontiguousarray(found.boxes, float), *limits)
        if self._regions.zones:
            is_wanted &= np.array([self._regions.follows(box) for box in boxes.tolist()], bool)
        rows, scores, trouble = is_wanted.nonzero()[0], np.asarray(found.scores, float), found.trouble
        if len(rows) > MAX_BOXES:
            rows, trouble = rows[np.argsort(-scores[rows], kind="stable")[:MAX_BOXES]], trouble or Trouble.CROWDED
        return replace(found, boxes=boxes, scores=scores, trouble=trouble)[rows]
