"""Taking a camera's own motion out of its frames."""

import math

import cv2
import numpy as np

from edgecaps_runtime.detectors.motion.foreground import NEIGHBOURS, difference, grey
from edgecaps_runtime.types import Array

THUMBNAIL_SIDE = 160
TAPER = 0.3  # flattens the window: under a plain sky, all that shows a pan is at the bottom edge
DETAIL, LEAST_EXTENT = 16, 0.25  # levels between neighbours, and of the frame's longer side
BETTER_FIT = 0.8  # of the pixels that did not fit, the share that may be left
CHECKED_ROWS = 48
TREMOR = 1  # pixels: up to this, the thresholds cope better than moving the frame does
SHAKE, SHAKE_SHARE = 8, 0.01  # pixels, or of the frame's longer side: further off, the camera has been turned
PAN = 0.1  # of the frame's longer side
SETTLING = 0.3  # seconds


class Stabilizer:
    def __init__(self) -> None:
        self.offset = np.zeros(2, int)  # of the frame's contents from the background's, right and down
        self._earlier_offsets = np.zeros(2, int)  # summed over the backgrounds before this one
        self._moved_at = -math.inf

    def start_afresh(self) -> None:
        self._earlier_offsets += self.offset
        self.offset, self._moved_at = np.zeros(2, int), -math.inf

    def is_moving(self, time: float) -> bool:
        return time - self._moved_at < SETTLING

    def is_turned(self, frame: Array) -> bool:
        return bool(np.abs(self.offset).max() > max(SHAKE, SHAKE_SHARE * max(frame.shape[:2])))

    def has_panned(self, frame: Array) -> bool:
        return bool(np.abs(self._earlier_offsets + self.offset).max() > max(2 * SHAKE, PAN * max(frame.shape[:2])))

    def aligned(self, frame: Array, background: Array) -> Array:
        """The frame, moved onto the background, which fills in where the camera no longer looks."""
        if not self.offset.any():
            return frame
        result, (x, y) = background.copy(), self.offset.tolist()
        result[_overlap(frame, -x, -y)] = frame[_overlap(frame, x, y)]
        return result

    def follow(self, frame: Array, background: Array, threshold: float, time: float) -> bool:
        """Returns whether another offset was found to fit clearly better."""
        found = _phase_shift(frame, background)
        if found is None:
            return False
        if np.abs(found - self.offset).max() <= TREMOR or (3 * np.abs(found) > frame.shape[1::-1]).any():
            return False
        before, after = _misfits(frame, background, np.array([self.offset, found]), threshold)
        if after >= BETTER_FIT * before:
            return False
        self.offset, self._moved_at = found, time
        return True


def _phase_shift(frame: Array, background: Array) -> Array | None:
    """None if all the detail lies in one small place: that may be an object in a plain sky."""
    height, width = frame.shape[:2]
    scale = min(THUMBNAIL_SIDE / max(height, width), 1)
    size = max(round(width * scale), 2), max(round(height * scale), 2)
    then, now = (grey(cv2.resize(picture, size)).astype(np.float32) for picture in (background, frame))
    detail = cv2.morphologyEx(now, cv2.MORPH_GRADIENT, NEIGHBOURS) > DETAIL
    if 0 < max(cv2.boundingRect(detail.view(np.uint8))[2:]) < LEAST_EXTENT * max(size):
        return None
    shift = cv2.phaseCorrelate(then, now, cv2.createHanningWindow(size, cv2.CV_32F) ** TAPER)[0]
    return np.asarray(np.round(np.nan_to_num(shift) / scale), int)


def _misfits(frame: Array, background: Array, offsets: Array, threshold: float) -> list[int]:
    """For each offset, how many pixels differ. All are counted in the same part of the frame."""
    left, top = np.maximum(offsets.max(axis=0), 0).tolist()
    right, bottom = (frame.shape[1::-1] + np.minimum(offsets.min(axis=0), 0)).tolist()
    step = max(len(frame) // CHECKED_ROWS, 1)
    part = frame[top:bottom:step, left:right]
    return [
        int(
            np.count_nonzero(
                difference(part, background[top - y : bottom - y : step, left - x : right - x]) > threshold
            )
        )
        for x, y in offsets.tolist()
    ]


def _overlap(image: Array, x: int, y: int) -> tuple[slice, slice]:
    return np.s_[max(y, 0) : image.shape[0] + min(y, 0), max(x, 0) : image.shape[1] + min(x, 0)]
