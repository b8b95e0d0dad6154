"""A mosaic packs many small pictures into one picture, so that the network runs once for all of them."""

import math
from collections.abc import Sequence

import numpy as np

from edgecaps_runtime.imaging.boxes import contain
from edgecaps_runtime.types import Array, Size

WIDTHS = 0.8, 1.2, 1.7  # times the square root of the parts' total area
STEP = 16  # Sides are multiples of this, so that onnxruntime can reuse its buffers.


class Mosaic:
    def __init__(self, sizes: Sequence[Size], gap: int) -> None:
        """Lays out the parts `gap` pixels apart. A few widths are tried, and the layout with the least area is kept."""
        widest = max(size.width for size in sizes)
        side = math.sqrt(sum(map(math.prod, sizes)))
        widths = {_rounded(max(widest, share * side)) for share in WIDTHS} | {_rounded(widest + side / 3)}
        layouts = [_placed(sizes, width, gap) for width in sorted(widths)]
        self.places = min(layouts, key=lambda places: math.prod(_extent(places)))
        self.size = _extent(self.places)

    def gather(self, parts: Sequence[Array], fill: int) -> Array:
        packed = np.full((self.size.height, self.size.width, *parts[0].shape[2:]), fill, parts[0].dtype)
        for part, (x1, y1, x2, y2) in zip(parts, self.places.tolist(), strict=True):
            packed[y1:y2, x1:x2] = part
        return packed

    def parts_at(self, points: Array) -> Array:
        """Returns the index of the part that each of the `points` [N, 2] lies in, or -1."""
        is_within = contain(self.places, points)
        return np.where(is_within.any(axis=1), is_within.argmax(axis=1), -1)


def _placed(sizes: Sequence[Size], limit: int, gap: int) -> Array:
    """Returns the parts' boxes in a mosaic that is at most `limit` pixels wide.

    The tallest go first. Each goes below the previous part if it fits there, or else beside it or in a new row.
    """
    places = [(0, 0, 0, 0)] * len(sizes)
    row_top = row_bottom = left = right = top = 0
    for part in sorted(range(len(sizes)), key=lambda part: -sizes[part].height):
        width, height = sizes[part]
        if top + height > row_bottom or left + width > limit:
            left, top = right, row_top
            if left + width > limit:
                left = right = 0
                top = row_top = row_bottom + gap
        places[part] = left, top, left + width, top + height
        right = max(right, left + width + gap)
        row_bottom = max(row_bottom, top + height)
        top += height + gap
    return np.array(places)


def _extent(places: Array) -> Size:
    return Size(*map(_rounded, places[:, 2:].max(axis=0).tolist()))


def _rounded(length: float) -> int:
    return math.ceil(length / STEP) * STEP
