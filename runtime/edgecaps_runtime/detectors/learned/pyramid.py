"""The image pyramid. The network only knows small objects, so a large one is found where the picture is smaller."""

import math

import cv2

from edgecaps_runtime.imaging.boxes import longer_sides
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.types import Array, Size

# An object belongs to the first level at which its longer side has at most so many pixels. Level 0 is the frame.
MAX_LEVEL_SIDE = 28.0
OVERLAP = 1.25  # A level also reports what lies this factor outside its sizes, so that nothing falls between two.
MIN_PICTURE = 24  # A level with a shorter side than this would itself look like an object.


def pyramid_of(picture: Array) -> list[Array]:
    """The picture, its half, the half of that, and so on."""
    levels = [picture]
    for _ in range(level_count(size_of(picture)) - 1):
        levels.append(halved(levels[-1]))
    return levels


def level_count(size: Size) -> int:
    return max((min(size) // MIN_PICTURE).bit_length(), 1)


def halved(picture: Array) -> Array:
    height, width = picture.shape[0] // 2, picture.shape[1] // 2
    return cv2.resize(picture[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)


def belong(boxes: Array, level: int | None, slack: float = 1.0) -> Array:
    """Which `boxes`, in the pixels of `level`, are of its sizes. A detector without a pyramid has the level None."""
    shortest, longest = (MAX_LEVEL_SIDE / 2 if level else 0), (math.inf if level is None else MAX_LEVEL_SIDE)
    sides = longer_sides(boxes)
    return (sides > shortest / slack) & (sides <= longest * slack)
