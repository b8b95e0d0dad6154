"""The windows that a CPU processes in one level. They skip unchanged background, and what coarser levels found."""

import itertools
import math

import cv2
import numpy as np

from edgecaps_runtime.detectors.learned.model import CHANGED
from edgecaps_runtime.detectors.tiles import tiles_of
from edgecaps_runtime.imaging.boxes import areas, intersections
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.types import Array, Size

GRID = 8  # pixels along a side of the cells that make up a window. A margin of one cell gives the network context.
CONTEXT = 4  # A detection is dropped if its centre is within this many pixels of a window's inner edge.
PATCH = Size(3, 3)  # The change is averaged over a patch of this size, so that one noisy pixel does not get a window.
MAX_WINDOWS = 400  # With more windows than this, processing the whole level is quicker.
SWEEP = Size(128, 128)  # The sweep finds motionless objects, a tile at a time.
SWEEP_OVERLAP = 24
# On a fixed camera, the objects of one level keep to a part of the picture. After LEARNING searches, a change further
# than NEAR pixels from where they have been is looked at only once in ELSEWHERE_EVERY searches.
LEARNING, NEAR, ELSEWHERE_EVERY = 100, 24, 3


class Windows:
    def __init__(self, sweep_every: int) -> None:
        self._sweep_every = sweep_every  # searches between two tiles
        self._turns = itertools.count()
        self._is_usual = np.zeros((0, 0), np.uint8)  # by cell

    def note_objects(self, boxes: Array) -> None:
        _fill(self._is_usual, np.add(boxes, (-NEAR, -NEAR, NEAR, NEAR)), 255)

    def __call__(self, change: Array, expected: Array, known: Array, widest: float) -> Array:
        """Returns windows [N, 4] around the `expected` boxes and around the changed pixels of `change` [H, W].

        They may overlap. A changed region gets none if it lies in a `known` box, or is over `widest` pixels long.
        """
        frame = size_of(change)
        changed = cv2.threshold(cv2.blur(change, PATCH), CHANGED, 255, cv2.THRESH_BINARY)[1]
        shape = math.ceil(frame.width / GRID), math.ceil(frame.height / GRID)
        cells = cv2.resize(changed, shape, interpolation=cv2.INTER_AREA)
        _, numbers, stats, _ = cv2.connectedComponentsWithStats(cells)
        is_too_wide = stats[:, 2:4].max(axis=1) * GRID > widest
        cells[is_too_wide[numbers]] = 0
        search = next(self._turns)
        if self._is_usual.shape != cells.shape:
            self._is_usual = np.zeros_like(cells)
        if search > LEARNING and search % ELSEWHERE_EVERY:
            cells[self._is_usual == 0] = 0
        _fill(cells, known, 0)
        _fill(cells, expected, 255)
        windows = _rectangles(cells) * GRID
        turn, rest = divmod(search, self._sweep_every)
        if not rest:
            tiles = tiles_of(frame, SWEEP, SWEEP_OVERLAP)
            windows = np.vstack([windows, tiles[turn % len(tiles)]])
        windows = np.minimum(windows, (frame.width, frame.height, frame.width, frame.height))
        area = areas(windows)
        is_in_larger = ((intersections(windows, windows) == area) & (area[:, None] > area)).any(axis=0)
        return np.asarray(windows[~is_in_larger])


def have_context(centres: Array, windows: Array, frame: Size) -> Array:
    """Tells whether each of the `centres` [N, 2] is clear of the inner edges of its own one of the `windows` [N, 4]."""
    inner = np.where(windows == (0, 0, *frame), windows, windows + np.multiply((1, 1, -1, -1), CONTEXT))
    return np.asarray(((inner[:, :2] <= centres) & (centres <= inner[:, 2:])).all(axis=1))


def _fill(cells: Array, boxes: Array, value: int) -> None:
    """Sets every cell that one of the `boxes` touches to `value`."""
    touched = np.add(boxes, (0, 0, GRID - 1, GRID - 1)) // GRID
    for x1, y1, x2, y2 in np.maximum(touched, 0).astype(int).tolist():
        cells[y1:y2, x1:x2] = value


def _rectangles(changed: Array) -> Array:
    """Returns rectangles [N, 4], measured in cells, that enclose the non-zero cells and their neighbours."""
    cells = cv2.dilate(changed, np.ones((3, 3), np.uint8))
    outlines = cv2.findContours(cells, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if len(outlines) > MAX_WINDOWS:
        return np.array([[0, 0, *cells.shape[::-1]]])
    rectangles = np.array([cv2.boundingRect(outline) for outline in outlines], int).reshape(-1, 4)
    rectangles[:, 2:] += rectangles[:, :2]
    return rectangles
