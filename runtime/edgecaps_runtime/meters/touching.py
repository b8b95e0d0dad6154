"""Detection of a minus sign or a decimal point that touches a digit, and so was taken for a part of that digit."""

from collections.abc import Sequence

import cv2
import numpy as np

from edgecaps_runtime.types import Array, Box

# Each digit is resized to this height in pixels. All lengths in this module are shares of this height, and a "depth" is
# measured down from the digit's top.
ROWS = 40
INK = 0.5  # A pixel is ink if its contrast is at least this share of the digit's highest contrast.
LOW, BASE_DEPTH = 0.68, 0.92  # A point lies below the depth `LOW`, and reaches down to `BASE_DEPTH`.
MAX_STROKE_WIDTH = 0.3  # Neither a stroke nor a point is wider than this.
MIN_MINUS_LENGTH, THIN = 0.25, 0.22  # A minus is at least `MIN_MINUS_LENGTH` long, and at most `THIN` thick.
MIN_HANDWRITTEN_MINUS_LENGTH = 0.36  # In handwriting, a stroke shorter than this may be the crossbar of a 7.
# A point sticks out of its digit by at least `MIN_POINT_OVERHANG`, and is at least `MIN_POINT_HEIGHT` high.
MIN_POINT_OVERHANG, MIN_POINT_HEIGHT = 0.075, 0.12
MAX_WIDTH = 1.2  # A digit that is wider than this is really two digits, which a point has joined.
SLANTS = np.arange(-1, 7) * 0.05


def has_touching_minus(image: Array, digits: Sequence[Box]) -> bool:
    length = MIN_MINUS_LENGTH if are_in_line(digits) else MIN_HANDWRITTEN_MINUS_LENGTH
    return _has_minus(_upright_inks(image, digits)[0], length)


def has_touching_point(image: Array, digits: Sequence[Box]) -> bool:
    if not are_in_line(digits):  # The tail of a handwritten digit cannot be told from a point.
        return False
    inks = _upright_inks(image, digits)
    if any(ink.any(axis=0).sum() > MAX_WIDTH * ROWS for ink in inks):
        return True
    mirrored = [ink[:, ::-1] for ink in inks[:-1]]  # A point after the last digit does not change the value.
    return any(map(_has_point_at_left, inks + mirrored))


def _upright_inks(image: Array, digits: Sequence[Box]) -> list[Array]:
    """Returns each digit's ink mask, deskewed by the slant that gathers the ink into the fewest columns."""
    inks = [_ink(image, box) for box in digits]
    slant = max(SLANTS, key=lambda slant: sum(np.square(_upright(ink, slant).sum(axis=0)).sum() for ink in inks))
    return [_upright(ink, slant) for ink in inks]


def are_in_line(digits: Sequence[Box]) -> bool:
    """Whether the digits look printed: their heights are equal, and their tops lie on a line, which may slope."""
    boxes = np.array(digits)
    heights = np.sort(boxes[:, 3] - boxes[:, 1])
    steps = np.diff(boxes[:, 1])
    slack = max(0.05 * heights[-1], 1.2)
    alike = heights[:-1] if len(heights) > 2 else heights  # A point that touches a digit can make that one taller.
    return bool(np.ptp(alike) <= slack and np.ptp(heights) <= 3 * slack and (len(steps) < 2 or np.ptp(steps) <= slack))


def _has_minus(ink: Array, length: float) -> bool:
    """Whether a minus of at least `length` touches the left of a digit."""
    tops, bottoms = _columns(ink)
    sticks_out = _leading((tops > 0.3) & (bottoms < 0.75) & (bottoms - tops <= THIN)) >= length / 3
    # The top of a 7 or a 2 may overhang the minus, so the length is measured in the middle rows only.
    middle = ink[round((0.36 if sticks_out else 0.22) * ROWS) : round(0.72 * ROWS)]
    is_long = _leading(middle.sum(axis=0)[middle.any(axis=0)] <= THIN * ROWS) >= length
    return is_long and (sticks_out or (_width(ink, BASE_DEPTH) < MAX_STROKE_WIDTH and _width(ink, 0.5) > length + 0.1))


def _has_point_at_left(ink: Array) -> bool:
    upper, lower, base = (_ends(ink, depth) for depth in (0.58, 0.72, BASE_DEPTH))
    drift = 1.5 * (lower - upper).mean()
    left = lower[0] + drift - base[0]
    right = base[1] - lower[1] - drift
    if max(_width(ink, 0.58), _width(ink, 0.72), abs(left - right), 2 * abs(drift)) < MAX_STROKE_WIDTH:
        # The lower part of the digit is a single stroke, as in a 1 or a 7. The serif at the foot of a 1 is symmetric,
        # so a foot that is longer on the left is a point.
        return bool(left - right >= 1.6 * MIN_POINT_OVERHANG)
    tops, bottoms = _columns(ink)
    out = slice(round(ROWS * _leading(tops >= LOW)))
    overhang = np.sum((bottoms[out] >= BASE_DEPTH) & (bottoms[out] - tops[out] >= MIN_POINT_HEIGHT)) / ROWS
    if overhang >= MIN_POINT_OVERHANG and out.stop <= MAX_STROKE_WIDTH * ROWS:
        return True
    # A point that is tucked under a round digit makes its bottom left corner square, while its top left stays round.
    edge = ink[: round(0.75 * ROWS)].any(axis=0).argmax() / ROWS
    top, side, bottom = (_ends(ink, depth)[0] - edge for depth in (0.03, 0.7, 0.96))
    return bool(side <= 0.06 and bottom <= 0.01 and top >= 0.08)


def _ink(image: Array, box: Box) -> Array:
    """Returns a digit's ink mask as uint8 [ROWS, columns], padded at the sides to leave room for deskewing."""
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
    """Returns the depths at which the ink begins and ends, for each column that has ink."""
    columns = ink[:, ink.any(axis=0)]
    return columns.argmax(axis=0) / ROWS, 1 - columns[::-1].argmax(axis=0) / ROWS


def _ends(ink: Array, depth: float) -> Array:
    """Returns where the ink begins and ends in the row at `depth`. An empty row gives NaN, which fails every test."""
    row = np.flatnonzero(ink[round(depth * ROWS)])
    return row[[0, -1]] / ROWS if len(row) else np.full(2, np.nan)


def _width(ink: Array, depth: float) -> float:
    return float(np.ptp(_ends(ink, depth)))


def _leading(mask: Array) -> float:
    """Returns how many true values `mask` begins with, as a share of `ROWS`."""
    return float(np.cumprod(mask).sum() / ROWS)
