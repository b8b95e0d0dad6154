"""Many small regions of a frame as one small picture, so that each operation is one call for all of them."""

import math

import cv2
import numpy as np

from edgecaps_runtime.types import Array

GAP = 3  # pixels between regions, past the reach of the filters
_ROW = 2**16  # a place is one int32, y * _ROW + x, which remap reads as two int16
_OUTSIDE = -(2**15) * _ROW


class Mosaic:
    def __init__(self, rectangles: Array) -> None:
        """`rectangles` is int [N, 4], as x1, y1, x2, y2. They are laid out in rows, the tallest first."""
        regions = sorted(((y2 - y1, x2 - x1, x1, y1) for x1, y1, x2, y2 in rectangles.tolist()), reverse=True)
        area = sum((height + GAP) * (width + GAP) for height, width, _, _ in regions)
        limit = max(2 * math.isqrt(area), *(width for _, width, _, _ in regions))
        left = top = right = bottom = 0
        places = []
        for height, width, x, y in regions:
            if left + width > limit:
                left, top = 0, bottom + GAP
            places.append((top, top + height, left, left + width, (y - top) * _ROW + x - left))
            left, right, bottom = left + width + GAP, max(right, left + width), max(bottom, top + height)
        self.shape = bottom, right
        sources = np.full(self.shape, _OUTSIDE, np.int32)
        for y1, y2, x1, x2, offset in places:
            sources[y1:y2, x1:x2] = offset
        sources += np.arange(right, dtype=np.int32)
        sources += np.arange(0, bottom * _ROW, _ROW, dtype=np.int32)[:, None]
        self._sources = sources.view(np.int16).reshape(bottom, right, 2)  # of each pixel: its x and y in the frame

    def gather(self, whole: Array) -> Array:
        return cv2.remap(whole, self._sources, None, cv2.INTER_NEAREST)

    def scatter(self, packed: Array) -> tuple[tuple[Array, Array], Array]:
        """The rows and columns in the frame of the pixels that are not zero, and their values."""
        pixels = np.flatnonzero(packed > 0)
        columns, rows = self._sources.reshape(-1, 2).take(pixels, axis=0).T
        return (rows, columns), packed.take(pixels)

    def in_frame(self, rectangles: Array) -> Array:
        """From x, y, width, height in the mosaic, each within one region, to x1, y1, x2, y2 in the frame."""
        corners = self._sources[rectangles[:, 1], rectangles[:, 0]]
        return np.concatenate([corners, corners + rectangles[:, 2:]], axis=1)
