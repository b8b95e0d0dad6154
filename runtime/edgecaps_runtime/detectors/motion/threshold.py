"""Where the picture never holds still: leaves, flags, water, a shaking camera's edges."""

import cv2
import numpy as np

from edgecaps_runtime.types import Array

UPDATE_EVERY, RATE = 4, 0.06
CALM = 0.25  # the share of recent time for which a passing object may change a place
STRICTNESS = 250.0  # levels of threshold for a place that is always changed
_SPREAD = np.ones((3, 5), np.uint8)


class AdaptiveThreshold:
    """Raises the threshold of each place by how often it has changed lately."""

    def __init__(self) -> None:
        self._share: Array | None = None
        self._thresholds: Array = np.zeros(0)
        self._frames = 0

    def changed(self, difference: Array, threshold: float) -> Array:
        if self._share is None:
            self._share = np.zeros(difference.shape, np.float32)
        if self._frames % UPDATE_EVERY == 0:
            over = cv2.threshold(difference, threshold, 255, cv2.THRESH_BINARY)[1]
            cv2.accumulateWeighted(cv2.dilate(over, _SPREAD), self._share, RATE)
            shares = np.arange(256) / 255
            table = (threshold + STRICTNESS * np.maximum(shares - CALM, 0)).clip(0, 255).astype(np.uint8)
            self._thresholds = cv2.LUT(cv2.convertScaleAbs(self._share), table)
        self._frames += 1
        return cv2.compare(difference, self._thresholds, cv2.CMP_GT)
