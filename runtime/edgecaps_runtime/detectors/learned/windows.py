"""Where a CPU looks: at what has changed, at the tracks, and at one more tile of the rest every other frame."""

import itertools

import cv2
import numpy as np

from edgecaps_runtime.detectors.learned.model import CHANGED
from edgecaps_runtime.detectors.tiles import tiles_of
from edgecaps_runtime.imaging.boxes import areas, intersections
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.types import Array, Size

GRID = 8  # pixels. Windows are of whole cells of this, with one more on every side for context
CONTEXT = 4  # pixels at a window's inner edge, in which no centre counts
PATCH = Size(3, 3)  # The change is averaged over so many pixels, so that one noisy pixel opens no window.
MAX_WINDOWS = 400  # Past this, one look at everything is quicker.
SWEEP, SWEEP_OVERLAP = Size(128, 128), 24


class Windows:
    def __init__(self) -> None:
        self._turns = itertools.count()

    def __call__(self, change: Array, predicted: Array) -> Array:
        """Rectangles [N, 4] that do not overlap, from each pixel's `change` [H, W] and the tracks' boxes [T, 4]."""
        frame = size_of(change)
        changed = cv2.threshold(cv2.blur(change, PATCH), CHANGED, 255, cv2.THRESH_BINARY)[1]
        shape = -(-frame.width // GRID), -(-frame.height // GRID)
        cells = cv2.resize(changed, shape, interpolation=cv2.INTER_AREA)
        tiles = tiles_of(frame, SWEEP, SWEEP_OVERLAP)
        turn, is_resting = divmod(next(self._turns), 2)
        for x1, y1, x2, y2 in [tiles[turn % len(tiles)]] * (not is_resting) + predicted.tolist():
            left, top, right, bottom = (max(int(edge // GRID), 0) for edge in (x1, y1, x2 + GRID - 1, y2 + GRID - 1))
            cells[top:bottom, left:right] = 255
        return np.asarray(np.minimum(_disjoint_rectangles(cells) * GRID, frame * 2))


def have_context(centres: Array, windows: Array, frame: Size) -> Array:
    """Which centres lie within a window, and clear of its inner edges."""
    inner = np.where(windows == (0, 0, *frame), windows, windows + np.multiply((1, 1, -1, -1), CONTEXT))
    is_within = np.asarray(((inner[:, :2] <= centres[:, None]) & (centres[:, None] <= inner[:, 2:])).all(axis=2))
    return np.asarray(is_within.any(axis=1))


def _disjoint_rectangles(changed: Array) -> Array:
    """In cells, around all that are not 0 and their neighbours."""
    cells = cv2.dilate(changed, np.ones((3, 3), np.uint8))
    while True:
        outlines = cv2.findContours(cells, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        if len(outlines) > MAX_WINDOWS:
            return np.array([[0, 0, *cells.shape[::-1]]])
        rectangles = np.array([cv2.boundingRect(outline) for outline in outlines], int).reshape(-1, 4)
        rectangles[:, 2:] += rectangles[:, :2]
        overlapping = rectangles[intersections(rectangles, rectangles).sum(axis=1) > areas(rectangles)]
        if not len(overlapping):
            return rectangles
        for x1, y1, x2, y2 in overlapping.tolist():
            cells[y1:y2, x1:x2] = 255
