"""Still marks on a plain ground, dark on light or light on dark: a meter's digits, a sheet held up."""

from collections.abc import Sequence

import cv2
import numpy as np

from edgecaps_runtime.arrays import Array, Box

MIN_HEIGHT, MAX_HEIGHT = 7, 160
MIN_CONTRAST = 40
INK_LEVEL = 0.3  # of the strongest contrast nearby


class GlyphDetector:
    confirm_after = 1
    rim = 0.0

    def __call__(self, image: Array, expected: Sequence[Box]) -> list[Box]:
        grey = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), (3, 3), 0.6)
        ground = _ground(grey)
        strongest = cv2.dilate(cv2.absdiff(grey, ground), np.ones((15, 15), np.uint8))
        level = cv2.max(cv2.convertScaleAbs(strongest, alpha=INK_LEVEL), np.full_like(grey, MIN_CONTRAST // 2))
        boxes = []
        for contrast in cv2.subtract(grey, ground), cv2.subtract(ground, grey):
            for x1, y1, x2, y2 in _join(_strokes(cv2.compare(contrast, level, cv2.CMP_GT))):
                is_glyph_shaped = MIN_HEIGHT <= y2 - y1 <= MAX_HEIGHT and x2 - x1 <= 2 * (y2 - y1)
                if is_glyph_shaped and contrast[y1:y2, x1:x2].max() >= MIN_CONTRAST:
                    boxes.append((float(x1), float(y1), float(x2), float(y2)))
        return boxes


def _ground(grey: Array) -> Array:
    """The picture without its marks. A median follows uneven light and keeps a sheet's edges where they are."""
    height, width = grey.shape
    small = cv2.resize(grey, (max(width // 3, 1), max(height // 3, 1)), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(cv2.medianBlur(small, 25), (width, height))


def _strokes(ink: Array) -> Array:
    x, y, width, height, area = cv2.connectedComponentsWithStats(ink)[2][1:].T
    kept = (area >= 3) & (np.maximum(width, height) <= 2 * MAX_HEIGHT)
    return np.column_stack([x[kept], y[kept], (x + width)[kept], (y + height)[kept]])


def _join(strokes: Array) -> list[tuple[int, int, int, int]]:
    """Mend glyphs that come in pieces. Pieces share columns; neighbours in a row do not, and rows lie further apart."""
    glyphs: list[tuple[int, int, int, int]] = []
    growing: list[tuple[int, int, int, int]] = []
    for x1, y1, x2, y2 in strokes[np.argsort(strokes[:, 1], kind="stable")].tolist():
        apart: list[tuple[int, int, int, int]] = []
        for other in growing:
            left, top, right, bottom = other
            reach = 0.15 * max(bottom - top, y2 - y1, right - left, x2 - x1) + 1
            if min(right, x2) - max(left, x1) >= 0.25 * min(right - left, x2 - x1) and y1 - bottom <= reach:
                x1, y1, x2, y2 = min(left, x1), min(top, y1), max(right, x2), max(bottom, y2)
            else:
                (glyphs if y1 - bottom > MAX_HEIGHT // 4 else apart).append(other)
        growing = [*apart, (x1, y1, x2, y2)]
    return glyphs + growing
