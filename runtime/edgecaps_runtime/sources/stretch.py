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


class Stretch:
    """A mapping from 16-bit to 8-bit grey levels, which stays fixed for a whole recording.

    A mapping that adapted to each frame would make the background flicker.
    """

    def __init__(self, samples: Iterable[Array]) -> None:
        # The median filter removes dead pixels.
        ends = np.array([cv2.minMaxLoc(cv2.medianBlur(sample, 3))[:2] for sample in samples])
        low, high = ends.min(), ends.max()
        span = max((high - low) * (1 + 2 * HEADROOM), 255)
        self._low, self._gain = max((low + high - span) / 2, 0), 255 / min(span, 65535)

    def __call__(self, pixels: Array) -> Array:
        levels = cv2.addWeighted(pixels, self._gain, pixels, 0, -self._low * self._gain, dtype=cv2.CV_8U)
        return cv2.cvtColor(levels, cv2.COLOR_GRAY2BGR)
