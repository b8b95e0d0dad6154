"""Many small pictures as one, so that the network runs once for all of them."""

from collections.abc import Sequence

import numpy as np

from edgecaps_runtime.imaging.boxes import contain
from edgecaps_runtime.types import Array, Size

GAP = 4  # This many pixels lie between two parts.
NARROWEST = 256
STEP = 16  # The sides are multiples of this, because onnxruntime keeps a plan for each shape that it has seen.


class Mosaic:
    def __init__(self, sizes: Sequence[Size]) -> None:
        """The parts are placed the tallest first. Each goes below the one before it if it fits there, else beside."""
        self.places = np.zeros((len(sizes), 4), int)  # x1, y1, x2, y2, in the order of `sizes`
        limit = max(NARROWEST, *(size.width for size in sizes))
        row_top = row_bottom = left = right = top = 0
        for part in sorted(range(len(sizes)), key=lambda part: -sizes[part].height):
            width, height = sizes[part]
            if top + height > row_bottom or left + width > limit:
                left, top = right, row_top
                if left + width > limit:
                    left, right, top, row_top = 0, 0, row_bottom + GAP, row_bottom + GAP
            self.places[part] = left, top, left + width, top + height
            right, row_bottom, top = max(right, left + width + GAP), max(row_bottom, top + height), top + height + GAP
        self.size = Size(*(-(-self.places[:, 2:].max(axis=0) // STEP) * STEP).tolist())

    def gather(self, parts: Sequence[Array], fill: int) -> Array:
        packed = np.full((*self.size[::-1], *parts[0].shape[2:]), fill, parts[0].dtype)
        for part, (x1, y1, x2, y2) in zip(parts, self.places.tolist(), strict=True):
            packed[y1:y2, x1:x2] = part
        return packed

    def parts_at(self, points: Array) -> Array:
        """For each point [N, 2], the number of the part that it lies in, or -1."""
        is_within = contain(self.places, points)
        return np.where(is_within.any(axis=1), is_within.argmax(axis=1), -1)
