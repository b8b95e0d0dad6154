"""Conversion of connected components to tight boxes. Shadows are removed, and components are split at thin necks."""

from typing import Annotated, NamedTuple

import numpy as np

from edgecaps_runtime.kernels import Matrix, Plane, array_type, helper, kernel
from edgecaps_runtime.types import Array

Components = Annotated[Array, array_type(np.int64, 2)]
# A component is sampled at no more than this many points along each side, which bounds the time that one component
# takes.
GRID = 40
SOLID, SHADOW = 1, 2
DARKEST_SHADOW = 0.7  # A pixel in shadow has at least this share of the background's brightness.


class Outlining(NamedTuple):
    darkest: float = DARKEST_SHADOW
    # Shadow pixels are only removed if more than this share of the component is solid, meaning not shadow. Otherwise
    # nothing casts the shadow, and the component is a faint object.
    caster: float = 0.08
    # The fullest column or row of a component is the one with the most foreground pixels. A component is split at a
    # column that holds less than `neck` times the pixels of the fullest column. A top or bottom row is cut off if it
    # holds less than `end` times the pixels of the fullest row. `stroke` pixels are first subtracted from the fullest
    # count, so that tiny digits and drones keep their thin parts.
    neck: float = 0.15
    end: float = 0.2
    stroke: float = 12.0
    # Two objects that touch are split at a column that holds less than `valley` times the pixels of the fullest column
    # on each side of it. `rim` pixels are first subtracted from those two fullest counts.
    valley: float = 0.5
    rim: float = 6.0
    # Markings on a tiny object's surface also cause such "valleys" in the columns' counts. So a component whose longer
    # side is at most this many pixels is only split at a valley if its box contains the centres of at least two tracks'
    # predicted boxes.
    tiny: int = 20


@kernel
def outline(
    components: Components, labels: Plane, grey: Plane, background: Plane, predicted: Matrix, rules: Outlining
) -> Array:
    """Returns boxes [M, 4] for the `components` [N, 5] of `labels`, given the tracks' `predicted` boxes [T, 4].

    All planes are [H, W].
    """
    boxes, count = np.empty((len(components) * (GRID // 2 + 1), 4)), 0
    cells, columns, rows = np.empty((GRID, GRID), np.uint8), np.empty(GRID + 1), np.empty(GRID)
    for own in components:
        x1, y1, x2, y2 = own[0], own[1], own[2], own[3]
        across, down = (x2 - x1 + GRID - 1) // GRID, (y2 - y1 + GRID - 1) // GRID
        width, height = (x2 - x1 + across - 1) // across, (y2 - y1 + down - 1) // down
        for row in range(height):
            y = min(y1 + row * down + down // 2, y2 - 1)
            for column in range(width):
                x = min(x1 + column * across + across // 2, x2 - 1)
                is_shadow = (rules.darkest * background[y, x] <= grey[y, x]) & (grey[y, x] <= background[y, x])
                cells[row, column] = (labels[y, x] == own[4]) << is_shadow
        kept = SOLID if _has_caster(cells, height, width, rules.caster) else SOLID | SHADOW
        for column in range(width):
            columns[column] = down * _count(cells, 0, height, column, column + 1, kept)
        may_part = max(x2 - x1, y2 - y1) > rules.tiny or _count_within(predicted, own) > 1
        _clear_necks(columns, width, rules.valley * may_part, rules)
        first = 0
        for column in range(width + 1):
            if columns[column]:
                continue
            if column > first:
                for row in range(height):
                    rows[row] = across * _count(cells, row, row + 1, first, column, kept)
                top, bottom = _without_thin_ends(rows, height, rules)
                boxes[count, 0], boxes[count, 2] = x1 + first * across, min(x1 + column * across, x2)
                boxes[count, 1], boxes[count, 3] = y1 + top * down, min(y1 + bottom * down, y2)
                count += 1
            first = column + 1
    return boxes[:count].copy()


@helper
def _count(cells: Array, top: int, bottom: int, left: int, right: int, kinds: int) -> int:
    total = 0
    for row in range(top, bottom):
        for column in range(left, right):
            total += (cells[row, column] & kinds) > 0
    return total


@helper
def _count_within(boxes: Array, outer: Array) -> int:
    """Returns how many of the `boxes` have their centre inside the box `outer`."""
    count = 0
    for row in range(len(boxes)):
        x, y = (boxes[row, 0] + boxes[row, 2]) / 2, (boxes[row, 1] + boxes[row, 3]) / 2
        count += outer[0] <= x <= outer[2] and outer[1] <= y <= outer[3]
    return count


@helper
def _clear_necks(columns: Array, width: int, valley: float, rules: Outlining) -> None:
    """Zeroes the pixel counts of the columns at which a component is split, and the entry after the last column."""
    peak, left, right = columns[:width].argmax(), 0.0, 0.0
    least, columns[width] = rules.neck * (columns[peak] - rules.stroke), 0
    for column in range(peak):
        left = max(left, columns[column])
        columns[column] *= columns[column] > max(least, valley * (left - rules.rim))
    for column in range(width - 1, peak, -1):
        right = max(right, columns[column])
        columns[column] *= columns[column] > max(least, valley * (right - rules.rim))


@helper
def _has_caster(cells: Array, height: int, width: int, share: float) -> bool:
    inner = 0
    for row in range(1, height - 1):
        above, middle, below = cells[row - 1], cells[row], cells[row + 1]
        for column in range(width - 2):
            inner += (
                above[column + 1] & below[column + 1] & middle[column] & middle[column + 1] & middle[column + 2] & 1
            )
    return inner > share * _count(cells, 0, height, 0, width, SOLID | SHADOW)


@helper
def _without_thin_ends(rows: Array, height: int, rules: Outlining) -> tuple[int, int]:
    top, bottom, fullest = 0, height, 0.0
    for row in range(height):
        fullest = max(fullest, rows[row])
    least = max(rules.end * (fullest - rules.stroke), 0)
    while rows[top] <= least:
        top += 1
    while rows[bottom - 1] <= least:
        bottom -= 1
    return top, bottom
