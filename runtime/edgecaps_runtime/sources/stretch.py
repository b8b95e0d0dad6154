"""16-bit grey pictures, of which a thermal camera uses a narrow part, as 8-bit ones."""

from collections.abc import Iterable

import cv2
import numpy as np

from edgecaps_runtime.types import Array

SAMPLES = 24  # frames, from all through a recording: a warm object may come late
HEADROOM = 0.05


class Stretch:
    """One mapping for a whole recording. One that followed each frame would make the background flicker."""

    def __init__(self, samples: Iterable[Array]) -> None:
        ends = np.array([cv2.minMaxLoc(cv2.medianBlur(sample, 3))[:2] for sample in samples])  # without dead pixels
        low, high = ends.min(), ends.max()
        span = max((high - low) * (1 + 2 * HEADROOM), 255)
        self._low, self._gain = max((low + high - span) / 2, 0), 255 / min(span, 65535)

    def __call__(self, pixels: Array) -> Array:
        levels = cv2.addWeighted(pixels, self._gain, pixels, 0, -self._low * self._gain, dtype=cv2.CV_8U)
        return cv2.cvtColor(levels, cv2.COLOR_GRAY2BGR)
