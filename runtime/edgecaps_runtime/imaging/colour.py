"""Conversion from the RGB or grey of image files to the BGR of frames, apart from images.py, which needs no OpenCV."""

import cv2

from edgecaps_runtime.types import Array


def to_bgr(pixels: Array) -> Array:
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR if pixels.ndim == 2 else cv2.COLOR_RGB2BGR)
