"""Detection in overlapping tiles of a large frame, and merging of the tiles' results."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from edgecaps_runtime.imaging.boxes import areas, intersections, sizes
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.types import Array, Detections, Size

SAME_IOU = 0.5
CUT_WITHIN = 2  # A box within this many pixels of a tile's inner edge counts as cut by the tile.
MIN_PART_OVERLAP = 0.5  # A cut box is dropped if an uncut, strong box covers more than this share of its area.


def tiles_of(frame: Size, tile: Size, overlap: int) -> list[tuple[int, int, int, int]]:
    """Returns the fewest tiles of equal size that cover the frame, each as x1, y1, x2, y2."""
    width, height = min(tile.width, frame.width), min(tile.height, frame.height)
    lefts, tops = _starts(frame.width, width, overlap), _starts(frame.height, height, overlap)
    return [(left, top, left + width, top + height) for top in tops for left in lefts]


def smallest_tiles(frame: Size, limit: Size, overlap: int) -> list[tuple[int, int, int, int]]:
    """Returns the fewest tiles, no larger than `limit`, that cover the frame.

    The tiles are made as small as they can be without raising their number.
    """
    counts = (len(_starts(length, min(most, length), overlap)) for length, most in zip(frame, limit, strict=True))
    sides = (math.ceil((length - overlap) / count) + overlap for length, count in zip(frame, counts, strict=True))
    return tiles_of(frame, Size(*sides), overlap)


def detect_in_tiles(
    image: Array, tiles: Sequence[Sequence[int]], detect: Callable[[Sequence[int]], Detections]
) -> Detections:
    """Runs `detect` on each tile, and merges the results. `detect` returns boxes in the tile's own coordinates.

    A box that is cut by a tile's edge is kept only if no other tile has found the whole object.
    """
    parts, boxes, is_cut = [detect(tile) for tile in tiles], [], []
    for part, edges in zip(parts, np.array(tiles), strict=True):
        boxes.append(part.boxes + np.tile(edges[:2], 2))
        is_inner = edges != (0, 0, *size_of(image))
        is_cut.append((((boxes[-1] - edges) * (1, 1, -1, -1) < CUT_WITHIN) & is_inner).any(axis=1))
    found = replace(Detections.joined(parts), boxes=np.concatenate(boxes))
    cut = np.concatenate(is_cut)
    is_whole = ~cut & ~found.is_weak
    is_part = (intersections(found.boxes, found.boxes[is_whole]) > MIN_PART_OVERLAP * areas(found.boxes)[:, None]).any(
        axis=1
    )
    return suppressed(found[~(cut & is_part)])


def suppressed(found: Detections, iou: float = SAME_IOU) -> Detections:
    """Applies class-agnostic non-maximum suppression (NMS), so that one object gets only one track."""
    rectangles = np.hstack([found.boxes[:, :2], sizes(found.boxes)])
    return found[np.array(cv2.dnn.NMSBoxes(rectangles.tolist(), found.scores.tolist(), 0, iou), int).ravel()]


def _starts(length: int, side: int, overlap: int) -> list[int]:
    count = 1 if side == length else math.ceil((length - overlap) / (side - overlap))
    return np.linspace(0, length - side, count).round().astype(int).tolist()  # type: ignore[no-any-return]
