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
    """Returns the fewest tiles within `limit` that cover the frame, each as small as their number allows."""

    def side(length: int, longest: int) -> int:
        count = len(_starts(length, min(longest, length), overlap))
        return math.ceil((length - overlap) / count) + overlap

    return tiles_of(frame, Size(side(frame.width, limit.width), side(frame.height, limit.height)), overlap)


def detect_in_tiles(
    image: Array, tiles: Sequence[Sequence[int]], detect: Callable[[Sequence[int]], Detections]
) -> Detections:
    """Merges what `detect` finds in each tile's own coordinates. A cut box is dropped if another tile has it whole."""
    parts = [detect(tile) for tile in tiles]
    edges = np.repeat(tiles, [len(part) for part in parts], axis=0)  # [N, 4], each box's tile
    found = Detections.joined(parts)
    boxes = found.boxes + np.tile(edges[:, :2], 2)
    is_inner_edge = edges != (0, 0, *size_of(image))
    clearances = (boxes - edges) * (1, 1, -1, -1)
    is_cut = ((clearances < CUT_WITHIN) & is_inner_edge).any(axis=1)
    whole = boxes[~is_cut & ~found.is_weak]
    is_part = (intersections(boxes, whole) > MIN_PART_OVERLAP * areas(boxes)[:, None]).any(axis=1)
    return suppressed(replace(found, boxes=boxes)[~(is_cut & is_part)])


def suppressed(found: Detections, iou: float = SAME_IOU) -> Detections:
    """Applies class-agnostic NMS, so that one object gets only one track."""
    rectangles = np.hstack([found.boxes[:, :2], sizes(found.boxes)])
    kept = cv2.dnn.NMSBoxes(rectangles.tolist(), found.scores.tolist(), 0, iou)
    return found[np.array(kept, int).ravel()]


def _starts(length: int, side: int, overlap: int) -> list[int]:
    count = 1 if side == length else math.ceil((length - overlap) / (side - overlap))
    return np.linspace(0, length - side, count).round().astype(int).tolist()  # type: ignore[no-any-return]
