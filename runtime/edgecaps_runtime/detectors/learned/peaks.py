"""Decoding of a learnt detector's output maps into boxes."""

import math

import cv2
import numpy as np

from edgecaps_runtime.detectors.learned.model import CELL, CHANNELS, MAX_PEAKS, OFFSET_UNIT, SIZE_UNIT
from edgecaps_runtime.imaging.boxes import areas, intersections
from edgecaps_runtime.types import Array, Detections, Size

MIN_PART_OVERLAP = 0.6  # Two boxes are one object if their intersection is more than this share of the smaller box.
MAX_AREA_RATIO = 12  # A box this many times smaller than another is no part of that object, but is in front of it.
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def decode(maps: Array, lowest: float) -> Detections:
    """Returns a detection for each peak in one picture's `maps` whose confidence is over `lowest`.

    The maps are [CHANNELS * 4, rows, columns]. Each position holds the channels of the 2x2 cells that it covers.
    """
    rows, columns = maps.shape[1:]
    cells = maps.reshape(CHANNELS, 2, 2, rows, columns)
    heat = cells[0].transpose(2, 0, 3, 1).reshape(2 * rows, 2 * columns)
    peaks = np.flatnonzero((heat > np.log(lowest / (1 - lowest))) & (heat >= cv2.dilate(heat, _NEIGHBOURS)))
    best = peaks[np.argsort(-heat.flat[peaks])[:MAX_PEAKS]]
    y, x = np.divmod(best, 2 * columns)
    return _boxes(cells[:, y % 2, x % 2, y // 2, x // 2].T.astype(float), x, y)


def decode_peaks(peaks: Array, size: Size, levels: int, lowest: float) -> list[Detections]:
    """Returns the detections whose confidence is over `lowest`, for each of a picture's first `levels` levels.

    The `peaks` are sorted by confidence. A row holds a cell's CHANNELS values, and its index among all levels' cells.
    """
    peaks = peaks[peaks[:, 0] > np.log(lowest / (1 - lowest))].astype(float)
    found = []
    first = 0
    for level in range(levels):
        columns, rows = (2 * math.ceil((side >> level) / (2 * CELL)) for side in size)
        own = peaks[(first <= peaks[:, -1]) & (peaks[:, -1] < first + rows * columns)]
        y, x = np.divmod(own[:, -1] - first, columns)
        found.append(_boxes(own[:, :CHANNELS], x, y))
        first += rows * columns
    return found


def _boxes(values: Array, x: Array, y: Array) -> Detections:
    """Decodes the `values` [N, CHANNELS] of the cells in columns `x` and rows `y` into detections."""
    centres = (np.column_stack([x, y]) + 0.5) * CELL + values[:, 1:3] * OFFSET_UNIT
    halves = np.exp(np.minimum(values[:, 3:], 5)) * SIZE_UNIT / 2
    confidences = 1 / (1 + np.exp(-values[:, 0]))
    return without_parts(Detections(np.hstack([centres - halves, centres + halves]), confidences))


def without_parts(found: Detections) -> Detections:
    """Applies NMS to boxes sorted from best to worst, since an object too large for a level has several peaks."""
    sizes = areas(found.boxes)
    smaller, larger = np.minimum(sizes[:, None], sizes), np.maximum(sizes[:, None], sizes)
    overlaps = intersections(found.boxes, found.boxes) > MIN_PART_OVERLAP * smaller
    is_same = np.triu(overlaps & (larger < MAX_AREA_RATIO * smaller), 1)
    is_kept = np.ones(len(found), bool)
    for row in np.flatnonzero(is_same.any(axis=1)):
        is_kept &= ~(is_same[row] & is_kept[row])
    return found[is_kept]
