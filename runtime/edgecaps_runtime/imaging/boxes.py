"""Arithmetic on arrays of boxes, [N, 4] as x1, y1, x2, y2."""

import numpy as np

from edgecaps_runtime.types import Array


def centres(boxes: Array) -> Array:
    return np.asarray((boxes[:, :2] + boxes[:, 2:]) / 2)


def sizes(boxes: Array) -> Array:
    return np.asarray(boxes[:, 2:] - boxes[:, :2])


def areas(boxes: Array) -> Array:
    return np.asarray((boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1]))


def intersections(first: Array, second: Array) -> Array:
    """[len(first), len(second)] areas."""
    width = np.minimum(first[:, 2, None], second[:, 2]) - np.maximum(first[:, 0, None], second[:, 0])
    height = np.minimum(first[:, 3, None], second[:, 3]) - np.maximum(first[:, 1, None], second[:, 1])
    return np.asarray(np.maximum(width, 0) * np.maximum(height, 0))


def ious(first: Array, second: Array) -> Array:
    common = intersections(first, second)
    return np.asarray(common / (areas(first)[:, None] + areas(second) - common + 1e-9))
