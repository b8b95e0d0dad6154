"""A detector of still marks, dark or light, on a plain background, such as a meter's digits or writing on paper."""

import cv2
import numpy as np

from edgecaps_runtime.detectors import View
from edgecaps_runtime.detectors.pieces import Rectangle, joined, segments_joined
from edgecaps_runtime.imaging.framing import INK_LEVEL
from edgecaps_runtime.types import Array, BoxTraits, Detections

MIN_HEIGHT, MAX_HEIGHT = 7, 160  # pixels
MIN_CONTRAST = 40  # grey levels


class GlyphDetector:
    traits = BoxTraits(jitters=True, in_place=True)
    needs_background = False

    def __call__(self, view: View) -> Detections:
        grey = cv2.GaussianBlur(cv2.cvtColor(view.image, cv2.COLOR_BGR2GRAY), (3, 3), 0.6)
        ground = _ground(grey)
        strongest = cv2.dilate(cv2.absdiff(grey, ground), np.ones((15, 15), np.uint8))
        level = cv2.max(cv2.convertScaleAbs(strongest, alpha=INK_LEVEL), np.full_like(grey, MIN_CONTRAST // 2))
        boxes = []
        for contrast in cv2.subtract(grey, ground), cv2.subtract(ground, grey):
            strokes = _strokes(cv2.compare(contrast, level, cv2.CMP_GT))
            for x1, y1, x2, y2 in joined(segments_joined(strokes)):
                is_glyph_shaped = MIN_HEIGHT <= y2 - y1 <= MAX_HEIGHT and x2 - x1 <= 2 * (y2 - y1)
                if is_glyph_shaped and contrast[y1:y2, x1:x2].max() >= MIN_CONTRAST:
                    boxes.append((float(x1), float(y1), float(x2), float(y2)))
        return Detections.of(boxes)


def _ground(grey: Array) -> Array:
    """Removes the marks with a median filter, which follows uneven lighting and keeps a sheet's edges in place."""
    height, width = grey.shape
    small = cv2.resize(grey, (max(width // 3, 1), max(height // 3, 1)), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(cv2.medianBlur(small, 25), (width, height))


def _strokes(ink: Array) -> list[Rectangle]:
    return [
        (x, y, x + width, y + height)
        for x, y, width, height, area in cv2.connectedComponentsWithStats(ink)[2][1:].tolist()
        if area >= 3 and max(width, height) <= MAX_HEIGHT
    ]
