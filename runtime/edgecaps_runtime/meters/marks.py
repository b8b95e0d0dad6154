"""Detection of the marks on a display that a digit recognizer cannot see: blanks, minus signs and decimal points."""

import itertools
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from edgecaps_runtime.meters.touching import are_in_line
from edgecaps_runtime.types import Array, Box

Piece = tuple[float, float, int, int]  # a connected component of ink: its centre's x and y, width and height

# Shares of the digits' contrast. The higher separates a bold point from the digits, and the lower reveals a faint one.
INK_LEVELS = 0.45, 0.3
PRINTED_LEVEL = 0.7  # separates a point that is blurred into a digit, but would break handwriting into pieces
# A position is blank if its contrast is below both of these: a standard deviation in grey levels, and a share of the
# contrast of the faintest position that is not blank.
BLANK_CONTRAST, BLANK_SHARE = 10.0, 0.25
FLAT_CONTRAST = 3.0
MAX_MINUS_HEIGHT = 0.35  # of the digits' height


def contrast(image: Array, box: Box) -> float:
    """The edge of the digit's box is left out, since it may show the display's bezel."""
    across, down = 0.15 * (box[2] - box[0]), 0.1 * (box[3] - box[1])
    middle = image[int(box[1] + down) : int(box[3] - down) + 1, int(box[0] + across) : int(box[2] - across) + 1]
    return float(cv2.resize(middle, (6, 9), interpolation=cv2.INTER_AREA).std(axis=(0, 1)).max())


def blank_places(contrasts: Sequence[float]) -> list[bool]:
    """Unlit segments are still faintly visible, so a position is blank when it is much fainter than the others."""
    limit = FLAT_CONTRAST
    for faint, next_faintest in itertools.pairwise(sorted(contrasts)):
        if faint < min(BLANK_CONTRAST, BLANK_SHARE * next_faintest):
            limit = max(limit, faint)
    return [value <= limit for value in contrasts]


def punctuation(image: Array, digits: Sequence[Box], left: float) -> list[tuple[float, str]]:
    """Returns the x and the character of each minus, point, comma and colon in a row of digits, right of `left`."""
    top, bottom = np.median(np.array(digits)[:, [1, 3]], axis=0)
    size = bottom - top
    x1 = int(max(left, digits[0][0] - 6 * size, 0))
    y1 = int(max(top - 0.2 * size, 0))
    grey = cv2.cvtColor(image[y1 : int(bottom + 0.4 * size), x1 : int(digits[-1][2]) + 2], cv2.COLOR_BGR2GRAY)
    ink = grey - np.median(grey)
    darkest, lightest = np.percentile(ink[:, max(int(digits[0][0]) - x1, 0) :], (2, 98))
    ink /= lightest if lightest > -darkest else min(darkest, -1)
    marks: list[tuple[float, str]] = []
    levels = (*INK_LEVELS, PRINTED_LEVEL) if are_in_line(digits) else INK_LEVELS
    for level in levels:
        _, _, components, _ = cv2.connectedComponentsWithStats((ink > level).view(np.uint8))
        pieces = [
            (x1 + x + width / 2, y1 + y + height / 2, width, height)
            for x, y, width, height, area in components[1:].tolist()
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
        depth = (y - top) / size
        is_clear = not any(box[0] <= x <= box[2] for box in digits)
        is_between = digits[0][0] - 0.6 * size < x < digits[-1][0] and (is_clear or _is_at_right_edge(x, digits, size))
        is_dash = height <= MAX_MINUS_HEIGHT * size and max(1.5 * height, 0.2 * size) <= width <= size
        if is_clear and is_dash and 0.3 < depth < 0.75:
            yield x, "-"
        elif is_between and depth > max(0.9, 1.1 - height / size / 2) and 1.15 * width < height < 0.55 * size:
            yield x, ","
        elif is_between and (x, y) in dots and depth > 0.65:
            if any(abs(other - x) < 0.2 * size and above < y - 0.25 * size for other, above in dots):
                yield x, ":"
            elif depth > 0.8:
                yield x, "."


def _is_at_right_edge(x: float, digits: Sequence[Box], size: float) -> bool:
    """A point can lie under the right edge of a 7, or of any slanted digit."""
    return any(max(box[2] - 0.2 * size, (box[0] + box[2]) / 2) < x <= box[2] for box in digits)
