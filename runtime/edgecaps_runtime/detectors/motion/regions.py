"""A quick, coarse look at a whole frame for the regions that deserve a close one."""

import cv2
import numpy as np

from edgecaps_runtime.detectors.motion.foreground import difference
from edgecaps_runtime.imaging.boxes import areas, intersections
from edgecaps_runtime.types import Array

CELL_WIDTH, CELL_HEIGHT = 2, 4
MOST_REGIONS = 400  # past this, one look at everything is quicker
_CELL = np.array([CELL_WIDTH, CELL_HEIGHT] * 2)
_MARGIN = np.ones((3, 3), np.uint8)


def coarse_difference(image: Array, background: Array) -> Array:
    """A mean for each cell, from every other row: reading pixels is most of the cost."""
    height, width = image.shape[0] // CELL_HEIGHT, image.shape[1] // CELL_WIDTH
    rows = np.s_[: height * CELL_HEIGHT : 2, : width * CELL_WIDTH]
    return cv2.resize(difference(image[rows], background[rows]), (width, height), interpolation=cv2.INTER_AREA)


def changed_regions(changed: Array, image: Array) -> Array:
    """Rectangles in pixels, with a margin, that hold all changed cells and do not overlap.

    They leave out the frame's outermost pixels, which flicker on many cameras.
    """
    height, width = image.shape[:2]
    return np.asarray(np.minimum(np.maximum(disjoint_rectangles(changed) * _CELL, 1), (width - 1, height - 1) * 2))


def at_border(boxes: Array, image: Array) -> Array:
    """Which boxes reach as far out as a region can."""
    height, width = image.shape[:2]
    return np.asarray(((boxes[:, :2] <= 1) | (boxes[:, 2:] >= (width - CELL_WIDTH, height - CELL_HEIGHT))).any(axis=1))


def disjoint_rectangles(changed: Array) -> Array:
    """In cells, around all that are not 0 and their neighbours."""
    cells = cv2.dilate(changed, _MARGIN)
    while True:
        outlines = cv2.findContours(cells, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        if len(outlines) > MOST_REGIONS:
            return np.array([[0, 0, *cells.shape[::-1]]])
        rectangles = np.array([cv2.boundingRect(outline) for outline in outlines], int).reshape(-1, 4)
        rectangles[:, 2:] += rectangles[:, :2]
        overlapping = rectangles[intersections(rectangles, rectangles).sum(axis=1) > areas(rectangles)]
        if not len(overlapping):
            return rectangles
        for x1, y1, x2, y2 in overlapping.tolist():
            cells[y1:y2, x1:x2] = 255
