"""Made-up displays."""

import cv2
import numpy as np

DIGITS = "abcdef bc abdeg abcdg bcfg acdfg acdefg abc abcdefg abcdfg"
BARS = dict(zip("0123456789", DIGITS.split(), strict=True)) | {"-": "g", " ": ""}
ENDS = {"a": "00 20", "b": "20 21", "c": "21 22", "d": "02 22", "e": "01 02", "f": "00 01", "g": "01 21"}
GROUND, INK, ZOOM = 190, 30, 4


def seven_segments(text, height, *, gap=0.03, slant=0.0, ghost=0):
    """A picture, and the box of each place. Bars that are off are `ghost` levels darker than the ground."""
    size, places = ZOOM * height, len(text.replace(".", ""))
    image, boxes = np.full((5 * size, (places + 4) * size), GROUND, np.uint8), []
    half = size / 16

    def fill(points, level):
        slanted = [(x + slant * (2.5 * size - y), y) for x, y in points]
        cv2.fillPoly(image, [np.int32(slanted)], level)

    for letter in text:
        left = (2 + 0.9 * len(boxes)) * size
        if letter == ".":
            fill([(left - 0.2 * size + x * half, 3 * size - half + y * half) for x, y in SQUARE], INK)
            continue
        for bar, ends in ENDS.items():
            a, b = (
                np.array([int(x) * 0.21 * size + left + half, int(y) * (size / 2 - half) + 2 * size + half])
                for x, y in ends.split()
            )
            along = (b - a) / np.linalg.norm(b - a)
            a, b, side = a + gap * size * along, b - gap * size * along, half * along[::-1]
            outline = [
                a,
                a + half * along + side,
                b - half * along + side,
                b,
                b - half * along - side,
                a + half * along - side,
            ]
            fill(outline, INK if bar in BARS[letter] else GROUND - ghost)
        boxes.append([side / ZOOM for side in (left - 0.1 * size, 1.9 * size, left + 0.65 * size, 3.1 * size)])
    small = cv2.resize(image, None, fx=1 / ZOOM, fy=1 / ZOOM, interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(small, cv2.COLOR_GRAY2BGR), boxes


SQUARE = (-1, -1), (1, -1), (1, 1), (-1, 1)
