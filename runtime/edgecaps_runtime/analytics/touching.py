"""Noticing a minus or a point that touches a digit, and so was taken for a part of it."""

from collections.abc import Sequence

import cv2
import numpy as np

from edgecaps_runtime.types import Array, Box

ROWS = 40  # Each digit is enlarged to this height. All lengths here are shares of it.
INK = 0.5  # A pixel is ink from this share of the digit's contrast.
LOW, BASE = 0.68, 0.92  # A point lies below the first of these depths, and reaches the second.
STROKE = 0.3  # Neither a stroke nor a point is wider than this.
MINUS, THIN = 0.25, 0.22  # A minus is at least so long, and at most so thick.
LONG_MINUS = 0.36  # In handwriting, a shorter one may be the bar of a 7.
POINT, THICK = 0.075, 0.12  # A point sticks out of its digit by at least so much, and is at least so high.
MAX_WIDTH = 1.2  # A box that is wider holds two digits, which a point has joined.
SLANTS = np.arange(-1, 7) * 0.05


def has_touching_minus(image: Array, digits: Sequence[Box]) -> bool:
    return _has_minus(_upright_inks(image, digits)[0], MINUS if are_in_line(digits) else LONG_MINUS)


def has_touching_point(image: Array, digits: Sequence[Box]) -> bool:
    if not are_in_line(digits):  # The tail of a handwritten digit cannot be told from a point.
        return False
    inks = _upright_inks(image, digits)
    sides = [*inks, *(ink[:, ::-1] for ink in inks[:-1])]  # A point after the last digit changes nothing.
    return any(ink.any(axis=0).sum() > MAX_WIDTH * ROWS for ink in inks) or any(map(_has_point_at_left, sides))


def _upright_inks(image: Array, digits: Sequence[Box]) -> list[Array]:
    """Digits are upright at the slant that gathers their ink into the fewest columns."""
    inks = [_ink(image, box) for box in digits]
    slant = max(SLANTS, key=lambda slant: sum(np.square(_upright(ink, slant).sum(axis=0)).sum() for ink in inks))
    return [_upright(ink, slant) for ink in inks]


def are_in_line(digits: Sequence[Box]) -> bool:
    """Printed digits have one height and their tops in a line, which may slope. A point may add to one of them."""
    boxes = np.array(digits)
    heights, steps = np.sort(boxes[:, 3] - boxes[:, 1]), np.diff(boxes[:, 1])
    slack = max(0.05 * heights[-1], 1.2)
    alike = heights[:-1] if len(heights) > 2 else heights
    return bool(np.ptp(alike) <= slack and np.ptp(heights) <= 3 * slack and (len(steps) < 2 or np.ptp(steps) <= slack))


def _has_minus(ink: Array, length: float) -> bool:
    """The top of a 7 or a 2 may hang over a minus, so its length is measured in the middle rows alone."""
    tops, bottoms = _columns(ink)
    sticks_out = _leading((tops > 0.3) & (bottoms < 0.75) & (bottoms - tops <= THIN)) >= length / 3
    middle = ink[round((0.36 if sticks_out else 0.22) * ROWS) : round(0.72 * ROWS)]
    is_long = _leading(middle.sum(axis=0)[middle.any(axis=0)] <= THIN * ROWS) >= length
    return is_long and (sticks_out or (_width(ink, BASE) < STROKE and _width(ink, 0.5) > length + 0.1))


def _has_point_at_left(ink: Array) -> bool:
    upper, lower, base = (_ends(ink, depth) for depth in (0.58, 0.72, BASE))
    drift = 1.5 * (lower - upper).mean()
    left, right = lower[0] + drift - base[0], base[1] - lower[1] - drift
    if max(_width(ink, 0.58), _width(ink, 0.72), abs(left - right), 2 * abs(drift)) < STROKE:
        # The digit stands on one stroke, as a 1 or a 7 does. The foot of a 1 is as long on both sides.
        return bool(left - right >= 1.6 * POINT)
    tops, bottoms = _columns(ink)
    out = slice(round(ROWS * _leading(tops >= LOW)))
    overhang = np.sum((bottoms[out] >= BASE) & (bottoms[out] - tops[out] >= THICK)) / ROWS
    if overhang >= POINT and out.stop <= STROKE * ROWS:
        return True
    # A point that is tucked under a round digit makes that one corner square.
    edge = ink[: round(0.75 * ROWS)].any(axis=0).argmax() / ROWS
    top, side, bottom = (_ends(ink, depth)[0] - edge for depth in (0.03, 0.7, 0.96))
    return bool(side <= 0.06 and bottom <= 0.01 and top >= 0.08)


def _ink(image: Array, box: Box) -> Array:
    """uint8 [ROWS, columns]: 1 for a digit's ink, with room at its sides to make it upright."""
    x1, y1, x2, y2 = map(round, box)
    around = cv2.cvtColor(image[max(y1 - 3, 0) : y2 + 3, max(x1 - 3, 0) : x2 + 3], cv2.COLOR_BGR2GRAY)
    ground = np.median(np.concatenate([around[0], around[-1]]))
    grey = cv2.cvtColor(image[y1:y2, x1:x2], cv2.COLOR_BGR2GRAY)
    contrast = np.abs(cv2.resize(grey, None, fx=4, fy=4) - ground)
    ink = (contrast >= INK * contrast.max()).astype(np.uint8)
    x, y, width, height = cv2.boundingRect(ink)
    size = max(round(ROWS * width / height), 1), ROWS
    return np.pad(cv2.resize(ink[y : y + height, x : x + width], size), ((0, 0), (ROWS // 4, ROWS // 4)))


def _upright(ink: Array, slant: float) -> Array:
    shear = np.array([[1, slant, -slant * ROWS / 2], [0, 1, 0]])
    return cv2.warpAffine(ink, shear, ink.shape[::-1], flags=cv2.INTER_NEAREST)


def _columns(ink: Array) -> tuple[Array, Array]:
    """The depths at which each column's ink begins and ends."""
    columns = ink[:, ink.any(axis=0)]
    return columns.argmax(axis=0) / ROWS, 1 - columns[::-1].argmax(axis=0) / ROWS


def _ends(ink: Array, depth: float) -> Array:
    """Where the ink of a row begins and ends. An empty row has NaN, which fails every comparison."""
    row = np.flatnonzero(ink[round(depth * ROWS)])
    return row[[0, -1]] / ROWS if len(row) else np.full(2, np.nan)


def _width(ink: Array, depth: float) -> float:
    return float(np.ptp(_ends(ink, depth)))


def _leading(is_so: Array) -> float:
    """The length of the first columns that are so."""
    return float(np.cumprod(is_so).sum() / ROWS)
