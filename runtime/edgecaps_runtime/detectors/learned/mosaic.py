"""Many small regions of a frame as one small picture, so that the network runs once for all of them."""

import numpy as np

from edgecaps_runtime.types import Array

GAP = 3  # pixels between regions, past the reach of the filters
NARROWEST = 256

Region = tuple[slice, slice]


class Mosaic:
    def __init__(self, rectangles: Array) -> None:
        """`rectangles` is int [N, 4], as x1, y1, x2, y2. They are laid out in rows, the tallest first."""
        ordered = sorted(rectangles.tolist(), key=lambda box: box[1] - box[3])
        limit = max(NARROWEST, *(x2 - x1 for x1, _, x2, _ in ordered))
        self._places: list[tuple[Region, Region]] = []  # in the frame, and in the mosaic
        left = top = width = height = 0
        corners = []
        for x1, y1, x2, y2 in ordered:
            if left + x2 - x1 > limit:
                left, top = 0, height + GAP
            right, bottom = left + x2 - x1, top + y2 - y1
            self._places.append(((slice(y1, y2), slice(x1, x2)), (slice(top, bottom), slice(left, right))))
            corners.append((top * limit + left, top, x1 - left, y1 - top))
            left, width, height = right + GAP, max(width, right), max(height, bottom)
        self.shape, self._limit, self._corners = (height, width), limit, np.array(corners)

    def gather(self, whole: Array, fill: int = 0) -> Array:
        packed = np.full(self.shape + whole.shape[2:], fill, whole.dtype)
        for source, place in self._places:
            packed[place] = whole[source]
        return packed

    def in_frame(self, boxes: Array) -> Array:
        """Boxes of the mosaic, each within one region, in the frame's coordinates."""
        order, tops = self._corners[:, 0], self._corners[:, 1]
        row_tops = tops[np.searchsorted(tops, boxes[:, 1], "right") - 1]
        offsets = self._corners[np.searchsorted(order, row_tops * self._limit + boxes[:, 0], "right") - 1, 2:]
        return np.asarray(boxes + np.hstack([offsets, offsets]))
