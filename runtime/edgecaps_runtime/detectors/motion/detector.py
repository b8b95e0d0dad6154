"""What differs from the background of a fixed camera."""

from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from edgecaps_runtime.detectors.motion.background import Background, Region, difference
from edgecaps_runtime.detectors.motion.shake import ShakeFilter
from edgecaps_runtime.detectors.motion.threshold import AdaptiveThreshold
from edgecaps_runtime.detectors.pieces import Rectangle, joined
from edgecaps_runtime.types import Array, Box

CELL_WIDTH, CELL_HEIGHT = 2, 4  # regions are found in cells of pixels, and outlined at full size
MIN_THRESHOLD, THRESHOLD_OVER_NOISE = 9.0, 4.0
MIN_SIDE = 5
EDGE_LEVEL = 0.25  # of a region's strongest difference: below it lie blur and compression
STORM_FRACTION = 0.4
STILL = 0.4  # a region's change over two frames, against its difference from the background
FAINT = 5.0  # times the threshold
TALL, LARGE = 32, 60  # pixels from which a thing may have come apart, and may have a shadow worth cutting off
TAIL = 0.12  # of its fullest column
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class MotionDetector:
    confirm_after = 3
    rim = 1.0

    def __init__(self) -> None:
        self._background: Background | None = None
        self._threshold, self._shake = AdaptiveThreshold(), ShakeFilter()
        self._recent: deque[Array] = deque(maxlen=2)

    def __call__(self, image: Array, expected: Sequence[Box]) -> list[Box]:
        background = self._background
        if background is None or background.image.shape != image.shape or min(image.shape[:2]) < MIN_SIDE:
            self._background, self._threshold = Background(image), AdaptiveThreshold()
            self._recent.extend([image, image])
            return []
        earlier = self._recent[0]
        self._recent.append(image)
        background.follow_exposure(image)
        threshold = max(MIN_THRESHOLD, THRESHOLD_OVER_NOISE * background.noise)
        changed = self._threshold.changed(_coarse_difference(image, background.image), threshold)
        if cv2.countNonZero(changed) > STORM_FRACTION * changed.size:  # the light or the camera moved, not an object
            background.absorb(image, np.s_[:, :], 0.3)
            return []
        boxes, regions = [], _regions(changed)
        self._shake.next_frame(len(regions))
        for number, region in enumerate(regions):
            now, remembered = image[region], background.image[region]
            change = difference(now, remembered)
            peak, distance = cv2.minMaxLoc(change)[1], cv2.norm(now, remembered)
            is_still = cv2.norm(now, earlier[region]) < STILL * distance
            if is_still and peak < FAINT * threshold:  # what compression or a change of light left behind
                background.absorb(image, region, 0.25)
            elif is_still and _is_ghost(now, remembered):
                background.absorb(image, region, 1.0)
            elif self._shake.explains(number, region, now, background.image, distance):
                continue
            elif peak >= 1.5 * threshold and (box := _outline(change, region, max(threshold, EDGE_LEVEL * peak))):
                boxes.append(box)
        background.learn(image, threshold)
        # Something large falls apart where it passes behind a post or before a thing of its own colour.
        return [*(joined(boxes) if any(y2 - y1 > TALL for _, y1, _, y2 in boxes) else boxes)]


def _coarse_difference(image: Array, background: Array) -> Array:
    """From every other row, since reading pixels is most of the cost, and then halved, which OpenCV does fastest."""
    height, width = image.shape[0] // CELL_HEIGHT, image.shape[1] // CELL_WIDTH
    rows = np.s_[: height * CELL_HEIGHT : 2, : width * CELL_WIDTH]
    return cv2.resize(difference(image[rows], background[rows]), (width, height), interpolation=cv2.INTER_AREA)


def _regions(changed: Array) -> list[Region]:
    contours = cv2.findContours(cv2.dilate(changed, _NEIGHBOURS), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [
        (slice(CELL_HEIGHT * y, CELL_HEIGHT * (y + height)), slice(CELL_WIDTH * x, CELL_WIDTH * (x + width)))
        for x, y, width, height in map(cv2.boundingRect, contours)
        if width > 4 or height > 3  # or it is a speck of one or two cells, dilated
    ]


def _outline(change: Array, region: Region, level: float) -> Rectangle | None:
    strong = cv2.threshold(change, level, 255, cv2.THRESH_BINARY)[1]
    if max(strong.shape) > LARGE:  # leave out thin tails, such as a shadow along the ground
        counts = np.count_nonzero(strong, axis=0)
        strong[:, counts < TAIL * counts.max()] = 0
    x, y, width, height = cv2.boundingRect(strong)
    left, top = region[1].start + x, region[0].start + y
    return (left, top, left + width, top + height) if max(width, height) >= MIN_SIDE else None


def _is_ghost(now: Array, remembered: Array) -> bool:
    """A still region is the hole left by something that has gone if its edges are in the memory, not in the frame."""
    return _edge_strength(remembered) > 1.3 * _edge_strength(now)


def _edge_strength(patch: Array) -> float:
    return float(cv2.norm(cv2.morphologyEx(patch, cv2.MORPH_GRADIENT, _NEIGHBOURS), cv2.NORM_L1))
