"""The background model's per-pixel kernels. They use narrow number types, so that LLVM vectorises them."""

from typing import Annotated, Any

import cv2
import numpy as np

from edgecaps_runtime.kernels import Image, ImageOut, Matrix, Plane, PlaneOut, array_type, helper, kernel
from edgecaps_runtime.types import Array

FloatPlaneOut = Annotated[Array, array_type(np.float32, 2, writable=True)]
# A level is a uint8. Numba does arithmetic on a uint8 in a wider integer type, whereas numpy would keep uint8.
Level = Any
# These are the values of `pace`, the mask that says what is updated at each pixel: nothing, only the median, or both
# the median and the variance.
NOTHING, MEDIAN, ALL = range(3)
GRID = 12  # An object's box is sampled at no more than this many points along each side.


def difference(image: Array, background: Array) -> Array:
    """Returns the same difference image as `subtract`.

    Use this function for parts of pictures, and where speed does not matter.
    """
    return cv2.cvtColor(cv2.absdiff(image, background), cv2.COLOR_BGR2GRAY)


@helper
def _luma(blue: Level, green: Level, red: Level) -> np.uint8:
    return np.uint8(np.uint16(29 * blue + 150 * green + 77 * red + 128) >> 8)


@helper
def _distance(first: Level, second: Level) -> np.uint8:
    return np.uint8(max(first, second) - min(first, second))


@kernel
def subtract(image: Image, background: Image, change: PlaneOut, grey: PlaneOut, grey_background: PlaneOut) -> None:
    """Fills three planes [H, W] from two BGR pictures [H, W, 3].

    `change` is the luma of the channels' absolute differences, so a change of colour counts too.
    """
    now, then = image.reshape(-1), background.reshape(-1)
    changes, greys, grounds = change.reshape(-1), grey.reshape(-1), grey_background.reshape(-1)
    for at in range(len(changes)):
        blue, green, red = now[3 * at], now[3 * at + 1], now[3 * at + 2]
        old_blue, old_green, old_red = then[3 * at], then[3 * at + 1], then[3 * at + 2]
        changes[at] = _luma(_distance(blue, old_blue), _distance(green, old_green), _distance(red, old_red))
        greys[at] = _luma(blue, green, red)
        grounds[at] = _luma(old_blue, old_green, old_red)


@kernel
def cover(
    pace: PlaneOut, objects: Matrix, change: Plane, grey: Plane, earlier: Plane, margin: int, calm: float
) -> None:
    """Fills the update mask `pace` with NOTHING, MEDIAN or ALL, given the `objects` [N, 4]. All planes are [H, W].

    Nothing is learnt under an object that has changed since the `earlier` frame by less than `calm` times its contrast.
    Under a faster object the median is still learnt, because dense traffic seldom leaves the road visible.
    """
    (height, width), pace[:] = pace.shape, ALL
    for box in objects:
        x1, y1 = max(round(box[0]) - margin, 0), max(round(box[1]) - margin, 0)
        x2, y2 = min(round(box[2]) + margin, width), min(round(box[3]) + margin, height)
        if x1 >= x2 or y1 >= y2:
            continue
        contrast = recent = 0
        for y in range(y1, y2, (y2 - y1 + GRID - 1) // GRID):
            for x in range(x1, x2, (x2 - x1 + GRID - 1) // GRID):
                contrast, recent = contrast + change[y, x], recent + int(_distance(grey[y, x], earlier[y, x]))
        most = np.uint8(NOTHING if recent < calm * contrast else MEDIAN)
        for y in range(y1, y2):
            row = pace[y, x1:x2]
            for x in range(len(row)):
                row[x] = min(row[x], most)


@kernel
def find_steps(
    pace: Plane, change: Plane, grey: Plane, earlier: Plane, slow: int, fast: int, faint: float, error_gain: float
) -> Array:
    """Returns the number of grey levels by which each pixel's median may move. All planes are [H, W].

    The step is normally `slow`, and is 0 where `pace` is NOTHING. The step is `fast` plus `error_gain` times the change
    where `pace` is ALL, the change is over `faint`, and the pixel has hardly changed since the `earlier` frame.
    """
    changes, now, then, paces = change.reshape(-1), grey.reshape(-1), earlier.reshape(-1), pace.reshape(-1)
    steps, gain = np.empty(len(paces), np.uint8), np.uint16(min(256 * error_gain, 127))
    slow_step, fast_step, faintest = np.uint8(min(slow, 127)), np.uint8(min(fast, 127)), np.uint8(min(faint, 255))
    for at in range(len(steps)):
        is_still = _distance(now[at], then[at]) < np.uint8(changes[at] >> 2)
        extra = np.uint8(np.uint16(np.uint16(changes[at]) * gain) >> np.uint16(8))
        step = np.uint8(fast_step + extra) if is_still & (paces[at] == ALL) & (changes[at] > faintest) else slow_step
        steps[at] = step if paces[at] != NOTHING else np.uint8(0)
    return steps.reshape(pace.shape)


@kernel
def step_towards(image: Image, expected: Image, learnt: ImageOut, steps: Plane) -> None:
    """Moves `learnt` by up to `steps` [H, W], in the direction in which `image` differs from `expected`.

    The three pictures are [H, W, 3]. Repeating this step over many frames approximates a running median.
    """
    width = image.shape[1]
    moves, moved = np.empty(3 * width, np.uint8), np.empty(3 * width, np.uint8)
    for y in range(len(image)):
        now, then, kept, most = image[y].reshape(-1), expected[y].reshape(-1), learnt[y].reshape(-1), steps[y]
        for x in range(width):
            moves[3 * x] = moves[3 * x + 1] = moves[3 * x + 2] = most[x]
        for at in range(3 * width):
            up = min(np.uint8(max(now[at], then[at]) - then[at]), moves[at], np.uint8(255 - kept[at]))
            down = min(np.uint8(max(now[at], then[at]) - now[at]), moves[at], kept[at])
            moved[at] = kept[at] + up - down
        # The row goes through a buffer, because `learnt` may be the same array as `expected`. LLVM does not vectorise a
        # loop over arrays that overlap.
        for at in range(3 * width):
            kept[at] = moved[at]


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
    """Moves each pixel's `variance` towards its squared change, and writes three standard deviations to `spread`.

    The change is capped at `cap` times the larger of the spread and `floor`. The change is also capped at `motion_cap`
    times the difference from the `earlier` frame, so that a slow object adds nothing to the variance. The change counts
    as 0 where `pace` is not ALL. All planes are [H, W].
    """
    changes, now, then, paces = change.reshape(-1), grey.reshape(-1), earlier.reshape(-1), pace.reshape(-1)
    variances, spreads, single = variance.reshape(-1), spread.reshape(-1), np.float32
    for at in range(len(changes)):
        limit = single(cap) * max(single(spreads[at]), single(floor))
        sample = min(single(changes[at]), limit, single(motion_cap) * single(_distance(now[at], then[at])))
        sample = sample if paces[at] == ALL else single(0)
        # The small constant keeps the variance from fading into denormal numbers, which are slow.
        variances[at] += single(rate) * (sample * sample + single(1e-3) - variances[at])
    for at in range(len(changes)):
        spreads[at] = np.int32(min(single(3) * np.sqrt(variances[at]), single(255)))
