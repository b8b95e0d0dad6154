"""Contrast stretching of 16-bit grey to 8 bits, since a thermal camera uses only a narrow part of the range."""

from collections.abc import Iterable

import cv2
import numpy as np

from edgecaps_runtime.types import Array

SAMPLES = 24  # frames from throughout a recording, since a warm object may appear only late in it
HEADROOM = 0.05  # of the samples' range, at each end
GROUND_PERCENTILE = 10  # The pixels beyond this percentile at each end may be objects.
STRIDE = 8
MAX_STEP = 0.02  # of the range, in one frame


class Stretch:
    """The range moves only when the ground leaves it. One that adapted to each frame would make the ground flicker."""

    def __init__(self, samples: Iterable[Array], *, is_live: bool = False) -> None:
        self._is_live = is_live
        self._room: tuple[float, float] | None = None  # below and above the ground, in the first frame
        # The median filter removes dead pixels.
        ends = np.array([cv2.minMaxLoc(cv2.medianBlur(sample, 3))[:2] for sample in samples])
        low, high = ends.min(), ends.max()
        span = max((high - low) * (1 + 2 * HEADROOM), 255)
        self._low = max((low + high - span) / 2, 0)
        self._high = self._low + min(span, 65535)

    def __call__(self, pixels: Array) -> Array:
        if self._is_live:
            self._follow(*np.percentile(pixels[::STRIDE, ::STRIDE], [GROUND_PERCENTILE, 100 - GROUND_PERCENTILE]))
        gain = 255 / (self._high - self._low)
        levels = cv2.addWeighted(pixels, gain, pixels, 0, -self._low * gain, dtype=cv2.CV_8U)
        return cv2.cvtColor(levels, cv2.COLOR_GRAY2BGR)

    def _follow(self, coolest: float, warmest: float) -> None:
        """Shifts the range so that the ground keeps the room that it had, and widens it if the ground does not fit."""
        self._room = self._room or (coolest - self._low, self._high - warmest)
        room_below, room_above = self._room
        max_step = MAX_STEP * (self._high - self._low)
        down = min(max(self._low + room_below / 2 - coolest, 0), max_step)
        up = min(max(warmest + room_above / 2 - self._high, 0), max_step)
        self._low += -down if down else up
        self._high += up if up else -down
