"""The image pyramid. The network only detects small objects, so a large object is found in a downscaled picture."""

import math

import cv2

from edgecaps_runtime.imaging.boxes import longer_sides
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.types import Array, Size

# An object belongs to the finest level at which its longer side has at most this many pixels. Level 0 is the frame.
MAX_LEVEL_SIDE = 28.0
OVERLAP = 1.25  # A level keeps objects up to this factor outside its range, so that none is missed between two levels.
MIN_PICTURE = 24  # pixels along a level's side. A smaller picture would itself look like an object to the network.


def pyramid_of(picture: Array) -> list[Array]:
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
    """Returns a mask of the `boxes`, in the level's pixels, that are in its range. None stands for no pyramid."""
    shortest = MAX_LEVEL_SIDE / 2 if level else 0
    longest = math.inf if level is None else MAX_LEVEL_SIDE
    sides = longer_sides(boxes)
    return (sides > shortest / slack) & (sides <= longest * slack)
