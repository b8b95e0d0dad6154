"""Contrast stretching of 16-bit grey pictures to 8 bits.

A thermal camera uses only a narrow part of the 16-bit range.
"""

from collections.abc import Iterable

import cv2
import numpy as np

from edgecaps_runtime.types import Array

# This many frames are sampled from throughout a recording, because a warm object may appear only late in the recording.
SAMPLES = 24
HEADROOM = 0.05
GROUND_PERCENTILE, STRIDE = 10, 8  # The pixels beyond this percentile at each end may be objects.
MAX_STEP = 0.02  # of the range, in one frame


class Stretch:
    """A mapping from 16-bit to 8-bit grey levels, which moves only when the ground warms or cools out of its range.

    A mapping that adapted to each frame would make the background flicker.
    """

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
        span = self._high - self._low
        self._room = self._room or (coolest - self._low, self._high - warmest)
        below, above = self._low + self._room[0] / 2 - coolest, warmest + self._room[1] / 2 - self._high
        down, up = (min(max(excess, 0), MAX_STEP * span) for excess in (below, above))
        self._low, self._high = self._low - down + up * (not down), self._high + up - down * (not up)
