"""Detection of the marks on a display that a digit recognizer cannot see: blanks, minus signs and decimal points."""

import itertools
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from edgecaps_runtime.meters.touching import are_in_line
from edgecaps_runtime.types import Array, Box

# A piece is a connected component of ink: its centre's x and y, width and height.
Piece = tuple[float, float, int, int]

# These ink thresholds are shares of the digits' contrast. The higher threshold separates a bold decimal point from the
# digits, and the lower threshold reveals a faint point.
INK_LEVELS = 0.45, 0.3
# This threshold separates a point that is blurred into a digit. The threshold is only for printed digits, because it
# breaks handwriting into pieces.
PRINTED_LEVEL = 0.7
# A digit position is blank if its contrast is below two limits. BLANK_CONTRAST is a standard deviation in grey levels.
# BLANK_SHARE is a share of the contrast of the faintest position that is not blank.
BLANK_CONTRAST, BLANK_SHARE = 10.0, 0.25
FLAT_CONTRAST = 3.0
MAX_MINUS_HEIGHT = 0.35  # This is a share of the digits' height.


def contrast(image: Array, box: Box) -> float:
    """Returns the contrast in the middle of a digit's box.

    The edge is left out, since it may show the display's bezel.
    """
    across, down = 0.15 * (box[2] - box[0]), 0.1 * (box[3] - box[1])
    middle = image[int(box[1] + down) : int(box[3] - down) + 1, int(box[0] + across) : int(box[2] - across) + 1]
    return float(cv2.resize(middle, (6, 9), interpolation=cv2.INTER_AREA).std(axis=(0, 1)).max())


def blank_places(contrasts: Sequence[float]) -> list[bool]:
    """Returns whether each digit position is blank.

    The unlit segments of a seven-segment display are still faintly visible, so a position is blank when it is much
    fainter than the others.
    """
    ordered, limit = sorted(contrasts), FLAT_CONTRAST
    for faint, next_faintest in itertools.pairwise(ordered):
        if faint < min(BLANK_CONTRAST, BLANK_SHARE * next_faintest):
            limit = max(limit, faint)
    return [value <= limit for value in contrasts]


def punctuation(image: Array, digits: Sequence[Box], left: float) -> list[tuple[float, str]]:
    """Finds minus signs, points, commas and colons in a row of digits, to the right of x = `left`.

    Each mark is returned as its x coordinate and its character.
    """
    top, bottom = np.median(np.array(digits)[:, [1, 3]], axis=0)
    size = bottom - top
    x1, y1 = int(max(left, digits[0][0] - 6 * size, 0)), int(max(top - 0.2 * size, 0))
    grey = cv2.cvtColor(image[y1 : int(bottom + 0.4 * size), x1 : int(digits[-1][2]) + 2], cv2.COLOR_BGR2GRAY)
    ink = grey - np.median(grey)
    darkest, lightest = np.percentile(ink[:, max(int(digits[0][0]) - x1, 0) :], (2, 98))
    ink /= lightest if lightest > -darkest else min(darkest, -1)
    marks: list[tuple[float, str]] = []
    for level in (*INK_LEVELS, PRINTED_LEVEL) if are_in_line(digits) else INK_LEVELS:
        pieces = [
            (x1 + x + width / 2, y1 + y + height / 2, width, height)
            for x, y, width, height, area in cv2.connectedComponentsWithStats((ink > level).view(np.uint8))[2][
                1:
            ].tolist()
            if area >= 0.004 * size**2
        ]
        for x, mark in _marks_among(pieces, digits, top, size):
            if all(abs(x - other) > 0.2 * size for other, _ in marks):
                marks.append((x, mark))
    return marks


def _marks_among(
    pieces: Sequence[Piece], digits: Sequence[Box], top: float, size: float
) -> Iterator[tuple[float, str]]:
    dots = [(x, y) for x, y, width, height in pieces if max(width, height) <= min(0.3 * size, 2 * min(width, height))]
    for x, y, width, height in pieces:
        depth, is_clear = (y - top) / size, not any(box[0] <= x <= box[2] for box in digits)
        is_between = digits[0][0] - 0.6 * size < x < digits[-1][0] and (is_clear or _is_at_right_edge(x, digits, size))
        if (
            is_clear
            and height <= MAX_MINUS_HEIGHT * size
            and max(1.5 * height, 0.2 * size) <= width <= size
            and 0.3 < depth < 0.75
        ):
            yield x, "-"
        elif is_between and depth > max(0.9, 1.1 - height / size / 2) and 1.15 * width < height < 0.55 * size:
            yield x, ","
        elif is_between and (x, y) in dots and depth > 0.65:
            if any(abs(other - x) < 0.2 * size and above < y - 0.25 * size for other, above in dots):
                yield x, ":"
            elif depth > 0.8:
                yield x, "."


def _is_at_right_edge(x: float, digits: Sequence[Box], size: float) -> bool:
    """Returns whether `x` is at a digit's right edge, where a point can lie under a 7 or any slanted digit."""
    return any(max(box[2] - 0.2 * size, (box[0] + box[2]) / 2) < x <= box[2] for box in digits)
