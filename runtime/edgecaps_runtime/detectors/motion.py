"""What differs from the background of a fixed camera."""

from collections.abc import Sequence

import cv2
import numpy as np

from edgecaps_runtime.arrays import Array, Box
from edgecaps_runtime.detectors.background import Background

COARSE = 2  # regions are found at half size and outlined at full size
MIN_THRESHOLD, THRESHOLD_OVER_NOISE = 9.0, 4.0
MIN_SIDE = 5
EDGE_LEVEL = 0.25  # of a region's strongest difference: below it lie blur and compression
STORM_FRACTION = 0.4
_NEIGHBOURS = np.ones((3, 3), np.uint8)

Region = tuple[slice, slice]


class MotionDetector:
    confirm_after = 3

    def __init__(self) -> None:
        self._background: Background | None = None
        self._last_regions: set[tuple[int, ...]] = set()

    def __call__(self, image: Array, expected: Sequence[Box]) -> list[Box]:
        background = self._background
        if background is None or background.image.shape != image.shape:
            self._background = Background(image)
            return []
        background.follow_exposure(image)
        difference = cv2.cvtColor(cv2.absdiff(image, background.image), cv2.COLOR_BGR2GRAY)
        threshold = max(MIN_THRESHOLD, THRESHOLD_OVER_NOISE * background.noise)
        height, width = difference.shape
        if min(height, width) < MIN_SIDE:
            return []
        even = difference[: height - height % COARSE, : width - width % COARSE]
        coarse = cv2.resize(even, (width // COARSE, height // COARSE), interpolation=cv2.INTER_AREA)
        changed = cv2.threshold(coarse, threshold, 255, cv2.THRESH_BINARY)[1]
        if cv2.countNonZero(changed) > STORM_FRACTION * changed.size:  # the light or the camera moved, not an object
            background.absorb(image, np.s_[:, :], rate=0.3)
            return []
        contours = cv2.findContours(cv2.dilate(changed, _NEIGHBOURS), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        regions = [tuple(cv2.boundingRect(contour)) for contour in contours]
        boxes = []
        for x, y, w, h in regions:
            if max(w, h) < 5:  # a speck of two coarse pixels, dilated
                continue
            region = np.s_[COARSE * y : COARSE * (y + h), COARSE * x : COARSE * (x + w)]
            if (x, y, w, h) in self._last_regions and _is_ghost(image[region], background.image[region]):
                background.absorb(image, region)
            elif box := _outline(difference, region, threshold):
                boxes.append(box)
        self._last_regions = set(regions)
        background.learn(image, difference, threshold)
        return boxes


def _outline(difference: Array, region: Region, threshold: float) -> Box | None:
    patch = difference[region]
    peak = cv2.minMaxLoc(patch)[1]
    if peak < 1.5 * threshold:
        return None
    x, y, w, h = cv2.boundingRect(cv2.threshold(patch, max(threshold, EDGE_LEVEL * peak), 255, cv2.THRESH_BINARY)[1])
    left, top = region[1].start + x, region[0].start + y
    return (left, top, left + w, top + h) if max(w, h) >= MIN_SIDE else None


def _is_ghost(now: Array, remembered: Array) -> bool:
    """A still region is the hole left by something that has gone if its edges are in the memory, not in the frame."""
    return _edge_strength(remembered) > 1.3 * _edge_strength(now)


def _edge_strength(patch: Array) -> float:
    return float(cv2.norm(cv2.morphologyEx(patch, cv2.MORPH_GRADIENT, _NEIGHBOURS), cv2.NORM_L1))
