"""Arithmetic on arrays of boxes, [N, 4] as x1, y1, x2, y2."""

import numpy as np

from edgecaps_runtime.kernels import Matrix, kernel
from edgecaps_runtime.types import Array

NO_BOXES = np.zeros((0, 4))


def centres(boxes: Array) -> Array:
    return np.asarray((boxes[:, :2] + boxes[:, 2:]) / 2)


def sizes(boxes: Array) -> Array:
    return np.asarray(boxes[:, 2:] - boxes[:, :2])


def longer_sides(boxes: Array) -> Array:
    return np.asarray(np.maximum(boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1]))


def contain(boxes: Array, points: Array) -> Array:
    """Tells whether each point lies within each box or on its edge, as [len(points), len(boxes)]."""
    return np.asarray(((boxes[:, :2] <= points[:, None]) & (points[:, None] <= boxes[:, 2:])).all(axis=2))


def areas(boxes: Array) -> Array:
    return np.asarray((boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1]))


def intersections(first: Array, second: Array) -> Array:
    """Returns the area that each pair of boxes shares, as [len(first), len(second)]."""
    width = np.minimum(first[:, 2, None], second[:, 2]) - np.maximum(first[:, 0, None], second[:, 0])
    height = np.minimum(first[:, 3, None], second[:, 3]) - np.maximum(first[:, 1, None], second[:, 1])
    return np.asarray(np.maximum(width, 0) * np.maximum(height, 0))


def ious(first: Array, second: Array) -> Array:
    common = intersections(first, second)
    return np.asarray(common / (areas(first)[:, None] + areas(second) - common + 1e-9))


@kernel
def clipped(
    boxes: Matrix, width: int, height: int, thinnest: float, shortest: float, longest: float
) -> tuple[Array, Array]:
    """Returns the `boxes` [N, 4] clipped to a frame, and a mask [N] of those whose size is then within the limits."""
    inside = np.empty_like(boxes)
    fits = np.empty(len(boxes), np.bool_)
    for row in range(len(boxes)):
        for side in range(4):
            inside[row, side] = min(max(boxes[row, side], 0), height if side % 2 else width)
        across, down = inside[row, 2] - inside[row, 0], inside[row, 3] - inside[row, 1]
        fits[row] = across >= thinnest and down >= thinnest and shortest <= max(across, down) <= longest
    return inside, fits
