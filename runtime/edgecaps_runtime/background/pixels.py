"""The background's per-pixel kernels, on planes [H, W] and BGR pictures [H, W, 3].

They use narrow number types, so that LLVM vectorises them.
"""

from typing import Annotated, Any

import cv2
import numpy as np

from edgecaps_runtime.kernels import Image, ImageOut, Matrix, Plane, PlaneOut, array_type, helper, kernel
from edgecaps_runtime.types import Array

FloatPlaneOut = Annotated[Array, array_type(np.float32, 2, writable=True)]
Level = Any  # a uint8, which Numba widens in arithmetic, whereas numpy would not
NOTHING, MEDIAN, ALL = range(3)  # The mask `pace` says what each pixel learns. ALL is the median and the variance.
GRID = 12  # the most samples along a side of an object's box


def difference(image: Array, background: Array) -> Array:
    """Returns the `change` of `subtract`, for parts of pictures and where speed does not matter."""
    return cv2.cvtColor(cv2.absdiff(image, background), cv2.COLOR_BGR2GRAY)


@helper
def _luma(blue: Level, green: Level, red: Level) -> np.uint8:
    return np.uint8(np.uint16(29 * blue + 150 * green + 77 * red + 128) >> 8)


@helper
def _distance(first: Level, second: Level) -> np.uint8:
    return np.uint8(max(first, second) - min(first, second))


@kernel
def subtract(image: Image, background: Image, change: PlaneOut, grey: PlaneOut, grey_background: PlaneOut) -> None:
    """`change` gets the luma of the channels' absolute differences, so that a change of colour counts too."""
    now, then = image.reshape(-1), background.reshape(-1)
    changes = change.reshape(-1)
    grey_now, grey_then = grey.reshape(-1), grey_background.reshape(-1)
    for at in range(len(changes)):
        blue, green, red = now[3 * at], now[3 * at + 1], now[3 * at + 2]
        old_blue, old_green, old_red = then[3 * at], then[3 * at + 1], then[3 * at + 2]
        changes[at] = _luma(_distance(blue, old_blue), _distance(green, old_green), _distance(red, old_red))
        grey_now[at] = _luma(blue, green, red)
        grey_then[at] = _luma(old_blue, old_green, old_red)


@kernel
def cover(
    pace: PlaneOut, objects: Matrix, change: Plane, grey: Plane, earlier: Plane, margin: int, calm: float
) -> None:
    """Fills `pace`, given the `objects` [N, 4].

    Nothing is learnt under an object that has changed since the `earlier` frame by less than `calm` times its contrast.
    Under a faster object the median is still learnt, because dense traffic seldom leaves the road visible.
    """
    height, width = pace.shape
    pace[:] = ALL
    for box in objects:
        x1, y1 = max(round(box[0]) - margin, 0), max(round(box[1]) - margin, 0)
        x2, y2 = min(round(box[2]) + margin, width), min(round(box[3]) + margin, height)
        if x1 >= x2 or y1 >= y2:
            continue
        contrast = motion = 0
        for y in range(y1, y2, (y2 - y1 + GRID - 1) // GRID):
            for x in range(x1, x2, (x2 - x1 + GRID - 1) // GRID):
                contrast += change[y, x]
                motion += int(_distance(grey[y, x], earlier[y, x]))
        most = np.uint8(NOTHING if motion < calm * contrast else MEDIAN)
        for y in range(y1, y2):
            row = pace[y, x1:x2]
            for x in range(len(row)):
                row[x] = min(row[x], most)


@kernel
def find_steps(
    pace: Plane, change: Plane, grey: Plane, earlier: Plane, slow: int, fast: int, faint: float, error_gain: float
) -> Array:
    """Returns the number of grey levels by which each pixel's median may move."""
    paces = pace.reshape(-1)
    changes = change.reshape(-1)
    now, then = grey.reshape(-1), earlier.reshape(-1)
    steps = np.empty(len(paces), np.uint8)
    slow_step, fast_step = np.uint8(min(slow, 127)), np.uint8(min(fast, 127))
    faintest = np.uint8(min(faint, 255))
    gain = np.uint16(min(256 * error_gain, 127))
    for at in range(len(steps)):
        is_still = _distance(now[at], then[at]) < np.uint8(changes[at] >> 2)
        extra = np.uint8(np.uint16(np.uint16(changes[at]) * gain) >> np.uint16(8))
        step = np.uint8(fast_step + extra) if is_still & (paces[at] == ALL) & (changes[at] > faintest) else slow_step
        steps[at] = step if paces[at] != NOTHING else np.uint8(0)
    return steps.reshape(pace.shape)


@kernel
def step_towards(image: Image, expected: Image, learnt: ImageOut, steps: Plane) -> None:
    """Moves `learnt` by up to `steps` the way that `image` differs from `expected`, which approximates a median."""
    width = image.shape[1]
    limits = np.empty(3 * width, np.uint8)
    # Rows go through a buffer, because `learnt` may be `expected`, and LLVM does not vectorise arrays that overlap.
    buffer = np.empty(3 * width, np.uint8)
    for y in range(len(image)):
        now, then = image[y].reshape(-1), expected[y].reshape(-1)
        kept = learnt[y].reshape(-1)
        row_steps = steps[y]
        for x in range(width):
            limits[3 * x] = limits[3 * x + 1] = limits[3 * x + 2] = row_steps[x]
        for at in range(3 * width):
            up = min(np.uint8(max(now[at], then[at]) - then[at]), limits[at], np.uint8(255 - kept[at]))
            down = min(np.uint8(max(now[at], then[at]) - now[at]), limits[at], kept[at])
            buffer[at] = kept[at] + up - down
        for at in range(3 * width):
            kept[at] = buffer[at]


@kernel
def learn_deviation(
    change: Plane,
    grey: Plane,
    earlier: Plane,
    pace: Plane,
    variance: FloatPlaneOut,
    spread: PlaneOut,
    rate: float,
    floor: float,
    cap: float,
    motion_cap: float,
) -> None:
    """Moves each pixel's `variance` towards its squared change, and writes three standard deviations to `spread`."""
    paces = pace.reshape(-1)
    changes = change.reshape(-1)
    now, then = grey.reshape(-1), earlier.reshape(-1)
    variances, spreads = variance.reshape(-1), spread.reshape(-1)
    for at in range(len(changes)):
        limit = np.float32(cap) * max(np.float32(spreads[at]), np.float32(floor))
        # The second limit keeps a slow object from adding to the variance.
        motion_limit = np.float32(motion_cap) * np.float32(_distance(now[at], then[at]))
        sample = min(np.float32(changes[at]), limit, motion_limit)
        sample = sample if paces[at] == ALL else np.float32(0)
        # The small constant keeps the variance from fading into denormal numbers, which are slow.
        variances[at] += np.float32(rate) * (sample * sample + np.float32(1e-3) - variances[at])
    for at in range(len(changes)):
        spreads[at] = np.int32(min(np.float32(3) * np.sqrt(variances[at]), np.float32(255)))
