"""The scene, which keeps a camera's background model valid through lighting changes, shake, pans and scene cuts."""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from edgecaps_runtime.background.camera_motion import CameraMotion
from edgecaps_runtime.background.estimate import Background, shifted
from edgecaps_runtime.imaging.boxes import NO_BOXES, areas
from edgecaps_runtime.types import Array


@dataclass(frozen=True)
class ModelRules:
    # The "earlier frame", which shows what is moving, is at least this many seconds older than the current frame. The
    # neural networks that `train-detector` makes were trained with this value.
    moment: float = 0.09
    outage: float = 3.0  # The background is reset after a gap of this many seconds between frames.
    corners_for: float = 5.0  # The background's corner features are detected again after this many seconds.
    # Optical flow is only computed when the share of corners that have changed is at least `min_changed`. Traffic and
    # noise also change corners. So a camera that has been still for `still_after` seconds is only checked every
    # `recheck` seconds, or when the share of changed corners jumps by `min_jump`.
    min_changed: float = 0.4
    still_after: float = 1.0
    recheck: float = 0.5
    min_jump: float = 0.15
    # A shift of up to this many pixels is ignored, because the foreground thresholds tolerate it.
    min_shift: float = 0.75
    # A shift is applied only if it reduces the number of changed pixels to under this share of their number without the
    # shift.
    better_fit: float = 0.9
    # A camera that is offset from its position at the last reset of the background by more than this share of the
    # frame's longer side is turning, and not merely shaking.
    shake: float = 0.02
    min_shake: float = 8.0  # pixels
    settling: float = 0.3  # A camera has come to rest after this many seconds without a shift.
    # A scene cut is recognized by two conditions. The share of the frame that differs from the background is at least
    # `cut`. And the share that differs from the earlier frame is less than `cut_moving` times the first share.
    cut: float = 0.12
    cut_moving: float = 0.2
    # The scene is "lost", and motion detection is impossible, if more than this share of the frame differs from the
    # background.
    lost: float = 0.6
    lost_for: float = 0.15  # The background is reset after the scene has been lost for this many seconds.
    # When the noise is at least `noisy` grey levels, the frame and the background are both blurred and then compared.
    # The background no longer "fits" if the share of pixels that differ by more than `misfit_levels` is over `misfit`.
    # The background is reset when it has not fitted for `misfit_for` seconds.
    noisy: float = 4.0
    misfit: float = 0.3
    misfit_for: float = 0.6
    misfit_levels: int = 12
    # A camera is "unreadable", meaning that objects are missed, if the share of the last `blind_for` seconds in which
    # its background did not fit is over `blind`. The camera is also unreadable if noise has raised the foreground
    # threshold above `max_threshold` grey levels.
    blind: float = 0.3
    blind_for: float = 2.0
    max_threshold: float = 70.0


RULES = ModelRules()


class _Past(NamedTuple):
    time: float
    image: Array
    grey: Array
    offset: Array


class BackgroundModel:
    """One camera's background model, recent frames and camera motion.

    For each frame, call `observe` and later `learn`. Between the two calls, detectors read the background and the
    earlier frame.
    """

    def __init__(self, image: Array, time: float) -> None:
        self.offset = np.zeros(2, int)  # The picture has moved this far right and down since the start, in pixels.
        self._misfit_share = 0.0
        self._start_afresh(image, time, 1.0)

    def _start_afresh(self, image: Array, time: float, noise: float) -> None:
        self.background = Background(image, time, noise)
        self.background.compare(image)
        self.image, self.time, self._interval = image, time, math.inf
        self._past = deque([_Past(time, image, self.background.grey_frame, self.offset)], maxlen=32)
        self._motion: CameraMotion | None = None
        self._rest = self.offset
        self._corners_at = self._fit_at = self._checked_at = self._moved_at = self._seen_at = time
        self._usual_share, self.is_lost, self.is_turning, self.fits = 0.0, False, False, True

    @property
    def is_new(self) -> bool:
        """Tells whether the background has just been reset, and so is only a copy of the current frame."""
        return self.background.began == self.time

    @property
    def is_unreadable(self) -> bool:
        return self._misfit_share > RULES.blind or self.background.threshold > RULES.max_threshold

    @property
    def earlier(self) -> Array:
        """Returns the BGR frame from about `RULES.moment` seconds ago, shifted to compensate for camera motion."""
        return self._aligned(self._past[0].image, self.image)

    @property
    def recent_images(self) -> list[Array]:
        """Returns the earlier frame, and the newer frames that may later become the earlier frame."""
        return [past.image for past in self._past]

    @property
    def earlier_grey(self) -> Array:
        return self._aligned(self._past[0].grey, self.background.grey_frame)

    def observe(self, image: Array, time: float, objects: Array = NO_BOXES) -> Array | None:
        """Compares a frame with the background.

        Returns the camera's motion since the previous frame as a 2x3 similarity transform, or None if none was found.
        """
        background = self.background
        self._past.append(_Past(self.time, self.image, background.grey_frame, self.offset))
        if image.shape != self.image.shape or time - self.time > max(RULES.outage, 3 * self._interval):
            self._start_afresh(image, time, 1.0)
            return None
        self.image, self.time, self._interval = image, time, time - self.time
        while len(self._past) > 1 and time - self._past[1].time >= RULES.moment:
            self._past.popleft()
        noise = background.follow_light(image, time, objects)
        background.compare(image)
        if (motion := self._follow_camera(objects)) is not None:
            noise = background.follow_light(image, time, objects)
            background.compare(image)
        background.note_noise(noise, time, self._interval)
        is_new_view = self._is_new_view(objects)
        self.fits = is_new_view or not (self.is_lost or self._misfits())
        is_blind = is_new_view or not self.fits
        self._misfit_share += (is_blind - self._misfit_share) * min(self._interval / RULES.blind_for, 0.2)
        self._fit_at = time if self.fits else self._fit_at
        if is_new_view:
            self._start_afresh(image, time, background.noise)
        elif time - self._fit_at > RULES.misfit_for:
            self._start_afresh(image, time, 1.0)
        return motion

    def absorb(self, boxes: Array) -> None:
        """Copies the latest frame into the background within the boxes [N, 4]."""
        if len(boxes):
            self.background.absorb(self.image, boxes)

    def learn(self, objects: Array = NO_BOXES) -> None:
        """Updates the background from the latest frame. `objects` [N, 4] are the boxes of the known objects."""
        if not self.is_lost:
            self.background.learn(self.image, self.earlier_grey, self.time, objects)

    def _follow_camera(self, objects: Array) -> Array | None:
        background, image, time = self.background, self.image, self.time
        if self._motion is None or time - self._corners_at > RULES.corners_for:
            self._motion, self._corners_at = CameraMotion(background.image, objects), time
        if not self._may_have_moved(self._motion.changed_share(background.change)):
            return None
        self._checked_at = time
        if (motion := self._motion.to(image)) is None:
            return None
        centre = np.array(image.shape[1::-1]) / 2
        shift = motion[:, :2] @ centre + motion[:, 2] - centre
        step = shift.round().astype(int)
        if np.abs(shift).max() <= RULES.min_shift or not self._fits_better(*step.tolist()):
            return None
        background.follow_camera(image, *step.tolist())
        self.offset, self._moved_at, self._motion = self.offset + step, time, None
        self.is_turning = np.abs(self.offset - self._rest).max() > max(RULES.min_shake, RULES.shake * max(image.shape))
        return motion

    def _may_have_moved(self, share: float) -> bool:
        """Decides from the `share` of changed corners whether to compute optical flow.

        This cheap test spares a fixed camera the cost of the flow.
        """
        usual, self._usual_share = self._usual_share, (share + self._usual_share) / 2
        is_due = self.time - self._moved_at < RULES.still_after or self.time - self._checked_at > RULES.recheck
        return share >= RULES.min_changed and (is_due or share > usual + RULES.min_jump)

    def _fits_better(self, x: int, y: int) -> bool:
        background = self.background
        moved = shifted(background.grey, x, y, background.grey_frame)
        before, after = (self._share(cv2.absdiff(background.grey_frame, grey)) for grey in (background.grey, moved))
        return after < RULES.better_fit * before

    def _is_new_view(self, objects: Array) -> bool:
        background, time = self.background, self.time
        unexplained = self._share(background.change) - areas(objects).sum() / background.change.size
        self.is_lost = unexplained > RULES.lost
        self._seen_at = self._seen_at if self.is_lost else time
        if time - self._seen_at > RULES.lost_for or (self.is_turning and time - self._moved_at > RULES.settling):
            return True
        if unexplained < RULES.cut:
            return False
        return bool(self._share(cv2.absdiff(background.grey_frame, self.earlier_grey)) < RULES.cut_moving * unexplained)

    def _misfits(self) -> bool:
        """Tells whether what was measured as noise is really a background that no longer fits.

        A moving camera raises the noise estimate just as sensor noise does. Blurring removes sensor noise, but leaves
        the difference that the camera's motion causes.
        """
        if self.background.noise < RULES.noisy:
            return False
        greys, rows = (self.background.grey_frame, self.background.grey), self._sampled_rows
        now, then = (cv2.blur(grey[rows], (8, 1)) for grey in greys)
        change = now.astype(np.float32) - then
        # Each row's mean is removed, because flickering lamps brighten or darken whole rows.
        change -= change.mean(axis=1, keepdims=True)
        return bool(np.count_nonzero(np.abs(change) > RULES.misfit_levels) > RULES.misfit * now.size)

    @property
    def _sampled_rows(self) -> slice:
        return slice(None, None, max(len(self.image) // 48, 1))

    def _share(self, change: Array) -> float:
        """Returns the share of the pixels that have changed, estimated from a sample of the rows."""
        rows = self._sampled_rows
        levels = np.maximum(self.background.spread[rows], min(int(self.background.threshold), 255))
        return float(np.count_nonzero(change[rows] > levels) / levels.size)

    def _aligned(self, picture: Array, fill: Array) -> Array:
        x, y = (self.offset - self._past[0].offset).tolist()
        return shifted(picture, x, y, fill) if x or y else picture
