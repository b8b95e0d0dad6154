"""Conversion of connected components to tight boxes. Shadows are removed, and components are split at thin necks."""

from typing import Annotated, NamedTuple

import numpy as np

from edgecaps_runtime.kernels import Matrix, Plane, array_type, helper, kernel
from edgecaps_runtime.types import Array

Components = Annotated[Array, array_type(np.int64, 2)]
GRID = 40  # the most samples along a side of a component, which bounds the time that one component takes
SOLID, SHADOW = 1, 2  # the bits of a sampled cell
DARKEST_SHADOW = 0.7  # A pixel in shadow has at least this share of the background's brightness.


class Outlining(NamedTuple):
    darkest: float = DARKEST_SHADOW
    caster: float = 0.08  # With no more than this share solid, a component casts no shadow, but is a faint object.
    # A component is split at a column with under `neck` times the pixels of its fullest column. It loses a top or
    # bottom row with under `end` times the pixels of its fullest row. The fullest count first loses `stroke` pixels, so
    # that tiny digits and drones keep their thin parts.
    neck: float = 0.15
    end: float = 0.2
    stroke: float = 12.0
    # Two objects that touch are split at a column with under `valley` times the pixels of the fullest column on each
    # side of it. Those two counts first lose `rim` pixels.
    valley: float = 0.5
    rim: float = 6.0
    # A tiny object's markings also make valleys. So a component of up to this many pixels in length is split at a
    # valley only if its box holds the centres of two predicted boxes.
    tiny: int = 20


@kernel
def outline(
    components: Components, labels: Plane, grey: Plane, background: Plane, predicted: Matrix, rules: Outlining
) -> Array:
    """Returns boxes [M, 4] for the `components` [N, 5] of `labels`, given the tracks' `predicted` boxes [T, 4]."""
    boxes = np.empty((len(components) * (GRID // 2 + 1), 4))
    count = 0
    cells = np.empty((GRID, GRID), np.uint8)
    columns, rows = np.empty(GRID + 1), np.empty(GRID)  # the foreground pixels in each
    for own in components:
        x1, y1, x2, y2 = own[0], own[1], own[2], own[3]
        step_x, step_y = (x2 - x1 + GRID - 1) // GRID, (y2 - y1 + GRID - 1) // GRID
        width, height = (x2 - x1 + step_x - 1) // step_x, (y2 - y1 + step_y - 1) // step_y
        for row in range(height):
            y = min(y1 + row * step_y + step_y // 2, y2 - 1)
            for column in range(width):
                x = min(x1 + column * step_x + step_x // 2, x2 - 1)
                is_shadow = (rules.darkest * background[y, x] <= grey[y, x]) & (grey[y, x] <= background[y, x])
                cells[row, column] = (labels[y, x] == own[4]) << is_shadow  # 0, SOLID or SHADOW, with no branch
        kept = SOLID if _has_caster(cells, height, width, rules.caster) else SOLID | SHADOW
        for column in range(width):
            columns[column] = step_y * _count(cells, 0, height, column, column + 1, kept)
        may_part = max(x2 - x1, y2 - y1) > rules.tiny or _count_centres_in(predicted, own) > 1
        _clear_necks(columns, width, rules.valley if may_part else 0.0, rules)
        first = 0
        for column in range(width + 1):
            if columns[column]:
                continue
            if column > first:
                for row in range(height):
                    rows[row] = step_x * _count(cells, row, row + 1, first, column, kept)
                top, bottom = _without_thin_ends(rows, height, rules)
                boxes[count, 0], boxes[count, 2] = x1 + first * step_x, min(x1 + column * step_x, x2)
                boxes[count, 1], boxes[count, 3] = y1 + top * step_y, min(y1 + bottom * step_y, y2)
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
def _count_centres_in(boxes: Array, outer: Array) -> int:
    count = 0
    for row in range(len(boxes)):
        x, y = (boxes[row, 0] + boxes[row, 2]) / 2, (boxes[row, 1] + boxes[row, 3]) / 2
        count += outer[0] <= x <= outer[2] and outer[1] <= y <= outer[3]
    return count


@helper
def _clear_necks(columns: Array, width: int, valley: float, rules: Outlining) -> None:
    """Zeroes the pixel counts of the columns at which a component is split, and the entry after the last column."""
    peak = columns[:width].argmax()
    least = rules.neck * (columns[peak] - rules.stroke)
    columns[width] = 0
    left = right = 0.0
    for column in range(peak):
        left = max(left, columns[column])
        if columns[column] <= max(least, valley * (left - rules.rim)):
            columns[column] = 0
    for column in range(width - 1, peak, -1):
        right = max(right, columns[column])
        if columns[column] <= max(least, valley * (right - rules.rim)):
            columns[column] = 0


@helper
def _has_caster(cells: Array, height: int, width: int, share: float) -> bool:
    inner = 0
    for row in range(1, height - 1):
        above, middle, below = cells[row - 1], cells[row], cells[row + 1]
        for x in range(width - 2):
            inner += above[x + 1] & below[x + 1] & middle[x] & middle[x + 1] & middle[x + 2] & SOLID
    return inner > share * _count(cells, 0, height, 0, width, SOLID | SHADOW)


@helper
def _without_thin_ends(rows: Array, height: int, rules: Outlining) -> tuple[int, int]:
    top, bottom = 0, height
    fullest = 0.0
    for row in range(height):
        fullest = max(fullest, rows[row])
    least = max(rules.end * (fullest - rules.stroke), 0)
    while rows[top] <= least:
        top += 1
    while rows[bottom - 1] <= least:
        bottom -= 1
    return top, bottom
