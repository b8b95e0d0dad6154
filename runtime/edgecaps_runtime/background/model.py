"""The background model, which keeps a camera's background valid through lighting changes, shake, pans and cuts."""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from edgecaps_runtime.background.camera_motion import CameraMotion
from edgecaps_runtime.background.estimate import Background, shifted
from edgecaps_runtime.imaging.boxes import NO_BOXES, areas
from edgecaps_runtime.types import Array

# The earlier frame, which shows what is moving, is at least this many seconds old. The networks of `train-detector`
# are trained with this value.
EARLIER_SECONDS = 0.09
MAX_GAP_SECONDS = 3.0  # A longer gap between frames resets the background.

CORNER_SECONDS = 5.0  # between two searches for the background's corners
# Optical flow is computed only if MIN_CHANGED of the corners have changed. Traffic and noise change corners too, so
# after STILL_SECONDS without a shift it is computed only every RECHECK_SECONDS, or when that share jumps by MIN_JUMP.
MIN_CHANGED, MIN_JUMP = 0.4, 0.15
STILL_SECONDS, RECHECK_SECONDS = 1.0, 0.5
MIN_SHIFT = 0.75  # pixels. The foreground thresholds tolerate a shift of up to this.
BETTER_FIT = 0.9  # A shift must bring the changed pixels under this share of their number without it.
# A camera is turning, and not shaking, if it has moved since the last reset by more than both of these.
SHAKE_SHARE = 0.02  # of the frame's longer side
SHAKE_PIXELS = 8.0
SETTLING_SECONDS = 0.3  # A camera has come to rest after this long without a shift.

# After a cut, at least CUT_SHARE of the frame differs from the background, and under CUT_MOVING of that much differs
# from the earlier frame.
CUT_SHARE, CUT_MOVING = 0.12, 0.2
# The background is lost, and no motion can be detected, if over LOST_SHARE of the frame differs from it. It is reset
# after LOST_SECONDS of that.
LOST_SHARE, LOST_SECONDS = 0.6, 0.15
# From a noise of NOISY_LEVELS, the background does not fit if over MISFIT_SHARE of its blurred pixels are wrong by over
# MISFIT_LEVELS. It is reset after MISFIT_SECONDS of that.
NOISY_LEVELS, MISFIT_LEVELS = 4.0, 12
MISFIT_SHARE, MISFIT_SECONDS = 0.3, 0.6
# A camera is unreadable, and objects are missed, if its background did not fit for over BLIND_SHARE of the last
# BLIND_SECONDS, or if noise has raised the threshold over MAX_THRESHOLD grey levels.
BLIND_SHARE, BLIND_SECONDS = 0.3, 2.0
MAX_THRESHOLD = 70.0


class _PastFrame(NamedTuple):
    time: float
    image: Array
    grey: Array | None  # None if the frame was skipped
    offset: Array


class BackgroundModel:
    """For each frame, call `observe` and later `learn`. Detectors read the model between the two calls."""

    def __init__(self, image: Array, time: float) -> None:
        self.offset = np.zeros(2, int)  # pixels that the picture has moved right and down since the start
        self._blind_share = 0.0
        self._reset(image, time)

    def _reset(self, image: Array, time: float, noise: float = 1.0) -> None:
        self.background = Background(image, time, noise)
        self.background.compare(image)
        self.image = image
        self.time = time
        self.is_lost = self.is_turning = False
        self.fits = True
        self._interval = math.inf
        self._past = deque([_PastFrame(time, image, self.background.grey_frame, self.offset)], maxlen=32)
        self._motion: CameraMotion | None = None
        self._offset_at_reset = self.offset
        self._corners_at = self._fit_at = self._checked_at = self._moved_at = self._seen_at = time
        self._usual_changed_share = 0.0

    @property
    def is_new(self) -> bool:
        """Whether the background has just been reset, and so is only a copy of the current frame."""
        return self.background.began == self.time

    @property
    def has_moved(self) -> bool:
        """Whether the camera has just shaken or turned."""
        return self._moved_at > self.background.began and self.time - self._moved_at < STILL_SECONDS

    @property
    def is_unreadable(self) -> bool:
        return self._blind_share > BLIND_SHARE or self.background.threshold > MAX_THRESHOLD

    @property
    def earlier(self) -> Array:
        """The BGR frame from about EARLIER_SECONDS ago, compensated for camera motion."""
        return self._aligned(self._past[0].image, self.image)

    @property
    def earlier_grey(self) -> Array:
        past = self._past[0]
        grey = cv2.cvtColor(past.image, cv2.COLOR_BGR2GRAY) if past.grey is None else past.grey
        return self._aligned(grey, self.background.grey_frame)

    @property
    def recent_images(self) -> list[Array]:
        """The earlier frame, and the newer frames that may later become it."""
        return [past.image for past in self._past]

    def observe(self, image: Array, time: float, objects: Array = NO_BOXES) -> Array | None:
        """Compares a frame with the background. Returns any camera motion since the last frame, as a 2x3 similarity."""
        background = self.background
        interval = time - self.time
        if image.shape != self.image.shape or interval > max(MAX_GAP_SECONDS, 3 * self._interval):
            self._reset(image, time)
            return None
        self._forget_before_earlier(time)
        self.image = image
        self.time = time
        self._interval = interval

        noise = background.follow_light(image, time, objects)
        background.compare(image)
        motion = self._follow_camera(objects)
        if motion is not None:
            noise = background.follow_light(image, time, objects)
            background.compare(image)
        background.note_noise(noise, time, interval)
        self._past.append(_PastFrame(time, image, background.grey_frame, self.offset))

        is_new_view = self._is_new_view(objects)
        self.fits = is_new_view or not (self.is_lost or self._misfits())
        is_blind = is_new_view or not self.fits
        self._blind_share += (is_blind - self._blind_share) * min(interval / BLIND_SECONDS, 0.2)
        if is_new_view:
            self._reset(image, time, background.noise)
        elif self.fits:
            self._fit_at = time
        elif time - self._fit_at > MISFIT_SECONDS:
            self._reset(image, time)
        return motion

    def skip(self, image: Array, time: float) -> None:
        """Notes a frame that is not observed, since it may become the earlier frame."""
        self._forget_before_earlier(time)
        self._past.append(_PastFrame(time, image, None, self.offset))

    def absorb(self, boxes: Array) -> None:
        """Copies the latest frame into the background within the boxes [N, 4]."""
        if len(boxes):
            self.background.absorb(self.image, boxes)

    def learn(self, objects: Array = NO_BOXES) -> None:
        """Updates the background from the latest frame, given the known `objects` [N, 4]."""
        if not self.is_lost:
            self.background.learn(self.image, self.earlier_grey, self.time, objects)

    def _follow_camera(self, objects: Array) -> Array | None:
        if self._motion is None or self.time - self._corners_at > CORNER_SECONDS:
            self._motion = CameraMotion(self.background.image, objects)
            self._corners_at = self.time
        if not self._may_have_moved(self._motion.changed_share(self.background.change)):
            return None
        self._checked_at = self.time
        motion = self._motion.to(self.image)
        if motion is None:
            return None
        height, width = self.image.shape[:2]
        centre = np.array([width, height]) / 2
        shift = motion[:, :2] @ centre + motion[:, 2] - centre
        x, y = shift.round().astype(int).tolist()
        if np.abs(shift).max() <= MIN_SHIFT or not self._fits_better(x, y):
            return None
        self.background.follow_camera(self.image, x, y)
        self.offset = np.add(self.offset, (x, y))  # a new array, since the past frames keep the old one
        self._moved_at = self.time
        self._motion = None
        max_shake = max(SHAKE_PIXELS, SHAKE_SHARE * max(self.image.shape))
        self.is_turning = np.abs(self.offset - self._offset_at_reset).max() > max_shake
        return motion

    def _may_have_moved(self, changed_share: float) -> bool:
        """This cheap test of the corners spares a fixed camera the cost of optical flow."""
        has_jumped = changed_share > self._usual_changed_share + MIN_JUMP
        self._usual_changed_share = (changed_share + self._usual_changed_share) / 2
        is_due = self.time - self._moved_at < STILL_SECONDS or self.time - self._checked_at > RECHECK_SECONDS
        return changed_share >= MIN_CHANGED and (is_due or has_jumped)

    def _fits_better(self, x: int, y: int) -> bool:
        frame = self.background.grey_frame
        before = self._share_changed(cv2.absdiff(frame, self.background.grey))
        after = self._share_changed(cv2.absdiff(frame, shifted(self.background.grey, x, y, frame)))
        return after < BETTER_FIT * before

    def _is_new_view(self, objects: Array) -> bool:
        change = self.background.change
        unexplained = self._share_changed(change) - areas(objects).sum() / change.size
        self.is_lost = unexplained > LOST_SHARE
        if not self.is_lost:
            self._seen_at = self.time
        has_settled = self.is_turning and self.time - self._moved_at > SETTLING_SECONDS
        if has_settled or self.time - self._seen_at > LOST_SECONDS:
            return True
        if unexplained < CUT_SHARE:
            return False
        moving = self._share_changed(cv2.absdiff(self.background.grey_frame, self.earlier_grey))
        return bool(moving < CUT_MOVING * unexplained)

    def _misfits(self) -> bool:
        """Camera motion raises the noise estimate just as sensor noise does, but only the noise blurs away."""
        if self.background.noise < NOISY_LEVELS:
            return False
        now = cv2.blur(self.background.grey_frame[self._sampled_rows], (8, 1))
        expected = cv2.blur(self.background.grey[self._sampled_rows], (8, 1))
        change = now.astype(np.float32) - expected
        change -= change.mean(axis=1, keepdims=True)  # Flickering lamps brighten or darken whole rows.
        return bool(np.count_nonzero(np.abs(change) > MISFIT_LEVELS) > MISFIT_SHARE * now.size)

    @property
    def _sampled_rows(self) -> slice:
        return slice(None, None, max(len(self.image) // 48, 1))

    def _share_changed(self, change: Array) -> float:
        rows = self._sampled_rows
        thresholds = np.maximum(self.background.spread[rows], min(int(self.background.threshold), 255))
        return float(np.count_nonzero(change[rows] > thresholds) / thresholds.size)

    def _aligned(self, picture: Array, fill: Array) -> Array:
        x, y = (self.offset - self._past[0].offset).tolist()
        return shifted(picture, x, y, fill) if x or y else picture

    def _forget_before_earlier(self, time: float) -> None:
        while len(self._past) > 1 and time - self._past[1].time >= EARLIER_SECONDS:
            self._past.popleft()
