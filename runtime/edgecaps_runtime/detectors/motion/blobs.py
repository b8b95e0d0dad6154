"""Connected foreground pixels, and what tells an object's blob from others."""

from collections.abc import Callable

import cv2
import numpy as np

from edgecaps_runtime.detectors.motion.foreground import NEIGHBOURS, grey
from edgecaps_runtime.detectors.motion.fragments import join_fragments
from edgecaps_runtime.detectors.motion.mosaic import Mosaic
from edgecaps_runtime.types import Array

SMALLEST_SIDE = 3
MOST_EVIDENCE = 2.0  # of one pixel, in thresholds
HALF_SCORE, HALF_SCORE_A_PIXEL = 4.5, 0.15  # the evidence at which a blob scores 0.5, and more for each of its pixels
NEW_EDGE = 1.5  # thresholds
STILL, FLEETING = 0.3, 0.6  # a blob's change since an earlier frame, against its difference from the background
THIN = 0.1  # the share of a blob that is not outline
STREAK_LENGTH, STREAK_WIDTH, STREAK_OUTLINE = 6, 3, 0.85  # a streak is long and narrow, and nearly all outline
FEWEST_STREAKS = 3  # one or two are more likely fast birds
_VERTICAL_GAP = np.ones((3, 1), np.uint8)  # a walker comes apart at the belt; closing sideways would join two


class MotionBlobs:
    """Each method gives one value for each blob."""

    def __init__(self, mask: Array, change: Array, mosaic: Mosaic, objects: Array) -> None:
        """`mask` and `change` are mosaics. `boxes` and the known `objects` are in the frame's coordinates."""
        closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _VERTICAL_GAP)
        self._count, labels, stats, _ = cv2.connectedComponentsWithStats(closed)
        self._pixels, self._shape = np.flatnonzero(mask.view(bool)), mask.shape
        self._owners = labels.take(self._pixels).astype(np.intp)
        self._is_outline = cv2.erode(closed, NEIGHBOURS).take(self._pixels) == 0
        found: Array = stats[1:]
        found[:, 2:4] += found[:, :2]
        found[:, :4] = mosaic.in_frame(found[:, :4])
        joined = self._join_fragments(found, objects)
        self._outline, self._change = self._total(self._is_outline), self._total(change.take(self._pixels))
        self.boxes, self._area = joined[:, :4], joined[:, 4]
        self._length = np.maximum(joined[:, 2] - joined[:, 0], joined[:, 3] - joined[:, 1])

    def contrast(self, excess: Array, levels: Array) -> Array:
        """From 0 to 1, by how far the pixels' `excess` is over their thresholds."""
        beyond = excess.take(self._pixels) / levels.take(self._pixels) - 1
        evidence = self._total(np.minimum(np.maximum(beyond, 0), MOST_EVIDENCE)) * (self._length >= SMALLEST_SIDE)
        return np.asarray(evidence / (evidence + HALF_SCORE + HALF_SCORE_A_PIXEL * self._area))

    def new_edges(self, image: Array, background: Array, threshold: float) -> Array:
        """The share of the outline that is an edge in the frame and none in the background.

        An object brings its own edges. A change of light has none, and a ghost's are in the background.
        """
        now, then = (cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, NEIGHBOURS) for picture in (image, background))
        is_new = grey(cv2.subtract(now, then)).take(self._pixels) > NEW_EDGE * threshold
        return np.asarray(self._total(self._is_outline & is_new) / np.maximum(self._outline, 1))

    def are_still(self, recent_change: Array) -> Array:
        return np.asarray(self._total(recent_change.take(self._pixels)) < STILL * self._change)

    def are_rain(self, last_change: Callable[[], Array], suspects: Array) -> Array:
        """Streaks that were not there a frame ago."""
        is_streak = suspects & (self._length >= STREAK_LENGTH) & (self._area <= STREAK_WIDTH * self._length)
        is_streak &= self._outline >= STREAK_OUTLINE * self._total(None)
        if np.count_nonzero(is_streak) < FEWEST_STREAKS:
            return np.zeros(len(is_streak), bool)
        return np.asarray(is_streak & (self._total(last_change().take(self._pixels)) > FLEETING * self._change))

    def painted(self, values: Array) -> Array:
        """A uint8 picture with each blob's value on and just around it."""
        picture = np.zeros(self._shape, np.uint8)
        picture.put(self._pixels, values[self._owners - 1])
        return cv2.dilate(picture, NEIGHBOURS, iterations=2)

    def _join_fragments(self, stats: Array, objects: Array) -> Array:
        rows, is_thin = stats.tolist(), self._total(~self._is_outline) <= THIN * stats[:, 4]
        owners = join_fragments(rows, is_thin.tolist(), objects.tolist())
        numbers = {row: number for number, row in enumerate(sorted(set(owners)), 1)}
        if len(numbers) == len(rows):
            return stats
        self._owners, self._count = np.array([0, *map(numbers.get, owners)]).take(self._owners), len(numbers) + 1
        return np.array([rows[row] for row in numbers])

    def _total(self, values: Array | None) -> Array:
        return np.bincount(self._owners, values, self._count)[1:]
