"""Higher thresholds where the picture never holds still: leaves, flags, water."""

import math

import cv2
import numpy as np

from edgecaps_runtime.detectors.motion.mosaic import Mosaic
from edgecaps_runtime.detectors.motion.regions import CELL_HEIGHT, CELL_WIDTH
from edgecaps_runtime.types import Array

DEVIATIONS = 3.0
MEMORY_TIME, FIRST_MEMORY = 4.0, 0.3  # seconds
LARGEST_SAMPLE = 2.0  # thresholds
CELL_LEVEL = 0.6  # of a pixel's threshold, for a cell's mean


class AdaptiveThreshold:
    """Each pixel's deviation from the background. Moving objects add nothing to it, so a busy lane stays alert."""

    def __init__(self, image: Array, time: float, strictness: float) -> None:
        height, width = image.shape[:2]
        self._variance = np.zeros((height, width), np.float32)
        self._cells = np.zeros((height // CELL_HEIGHT, width // CELL_WIDTH), np.uint8)
        self._began, self._deviations = time, DEVIATIONS * strictness

    def changed_cells(self, difference: Array, lowest: float) -> Array:
        noticeable = cv2.threshold(difference, CELL_LEVEL * lowest, 0, cv2.THRESH_TOZERO)[1]
        return cv2.compare(noticeable, self._cells, cv2.CMP_GT)

    def levels(self, mosaic: Mosaic) -> Array:
        return cv2.convertScaleAbs(cv2.sqrt(mosaic.gather(self._variance)), alpha=self._deviations)

    def learn(self, mosaic: Mosaic, clutter: Array, levels: Array, seconds: float, time: float) -> None:
        sample = cv2.min(clutter, cv2.convertScaleAbs(levels, alpha=LARGEST_SAMPLE)).astype(np.float32)
        mosaic.add_to(self._variance, cv2.multiply(sample, sample, scale=min(seconds / self._memory(time), 0.5)))

    def forget(self, rows: slice, seconds: float, time: float) -> None:
        variance = self._variance[rows]
        # The small constant keeps it from fading into denormal numbers, which are slow.
        cv2.addWeighted(variance, math.exp(-seconds / self._memory(time)), variance, 0, 1e-3, variance)
        cells = self._cells[rows.start // CELL_HEIGHT : rows.stop // CELL_HEIGHT]
        if cells.size:
            pooled = cv2.resize(variance[: len(cells) * CELL_HEIGHT], cells.shape[::-1])
            cv2.convertScaleAbs(cv2.sqrt(pooled), cells, CELL_LEVEL * self._deviations)

    def _memory(self, time: float) -> float:
        """Short at first, so that a windy scene is learnt at once."""
        return min(time - self._began + FIRST_MEMORY, MEMORY_TIME)
