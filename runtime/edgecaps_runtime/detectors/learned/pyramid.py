"""The image pyramid. The network only knows small objects, so a large one is found where the picture is smaller."""

import math

import cv2

from edgecaps_runtime.imaging.boxes import longer_sides
from edgecaps_runtime.types import Array

# An object belongs to the first level at which its longer side is at most LARGEST pixels. Level n is 2^n times smaller.
LARGEST = 28.0
OVERLAP = 1.25  # A level also reports what lies this factor outside its sizes, so that nothing falls between two.
SMALLEST_PICTURE = 24  # A level with a shorter side than this would itself look like an object.


def pyramid_of(picture: Array) -> list[Array]:
    """The picture, its half, the half of that, and so on."""
    levels = [picture]
    while min(shape := levels[-1].shape[:2]) >= 2 * SMALLEST_PICTURE:
        height, width = shape[0] // 2, shape[1] // 2
        levels.append(cv2.resize(levels[-1][: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA))
    return levels


def belong(boxes: Array, level: int | None, slack: float = 1.0) -> Array:
    """Which `boxes`, in the pixels of `level`, are of its sizes. A detector without a pyramid has the level None."""
    shortest, longest = (LARGEST / 2 if level else 0), (math.inf if level is None else LARGEST)
    sides = longer_sides(boxes)
    return (sides > shortest / slack) & (sides <= longest * slack)
