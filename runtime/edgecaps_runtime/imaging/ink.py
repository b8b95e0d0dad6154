"""Measurement of a mark on a plain background, such as a printed digit: the background colour and the ink's extent."""

import numpy as np

from edgecaps_runtime.kernels import Flags, Matrix, MatrixOut, Plane, PlaneOut, helper, kernel
from edgecaps_runtime.types import Array

FAINTEST_INK = 20  # A box with less contrast than this many grey levels is left as it is.
SLACK = 1.5  # A side within this many pixels of the ink is not moved, so that it keeps its sub-pixel position.


@kernel
def find_ink(
    frame: Plane, windows: Matrix, ink_level: float, boxes: MatrixOut, grounds: PlaneOut, is_light: Flags
) -> None:
    """Moves the sides of each box to the edges of the ink inside the box's window.

    frame: [height, width * 3], BGR.
    windows: [N, 4], whole pixels inside the frame.
    ink_level: the share of a window's strongest contrast above which a pixel is ink.
    boxes: [N, 4], changed in place.
    grounds: [N, 3], receives the median colour of each window's border.
    is_light: [N], receives whether each window is lighter than its ground.
    """
    for n in range(len(windows)):
        left, top, right, bottom = int(windows[n, 0]), int(windows[n, 1]), int(windows[n, 2]), int(windows[n, 3])
        ground = 0.0
        for channel in range(3):
            median = _border_median(frame, 3 * left + channel, top, right - left, bottom - top)
            grounds[n, channel] = median
            ground += median
        is_light[n] = _sum(frame, left, top, right, bottom) > ground * (right - left) * (bottom - top)
        sign = 1 if is_light[n] else -1
        columns, rows = _peaks(frame, left, top, right, bottom, sign)
        strongest = rows.max() - sign * ground
        if strongest >= 3 * FAINTEST_INK:
            threshold = sign * ground + ink_level * strongest
            x1, x2 = _tighten(boxes[n, 0], boxes[n, 2], columns, left, threshold)
            y1, y2 = _tighten(boxes[n, 1], boxes[n, 3], rows, top, threshold)
            if x2 > x1 and y2 > y1:
                boxes[n, 0], boxes[n, 1], boxes[n, 2], boxes[n, 3] = x1, y1, x2, y2


@helper
def _border_median(frame: Array, first: int, top: int, width: int, height: int) -> float:
    """Returns the median of one channel along the four sides of a window. `first` is the channel's leftmost byte."""
    histogram = np.zeros(256, np.int32)
    for x in range(width):
        histogram[frame[top, first + 3 * x]] += 1
        histogram[frame[top + height - 1, first + 3 * x]] += 1
    for y in range(top, top + height):
        histogram[frame[y, first]] += 1
        histogram[frame[y, first + 3 * (width - 1)]] += 1
    count = lower = upper = 0  # The border has an even number of pixels, so it has two middle values.
    for level in range(256):
        count += histogram[level]
        lower += count < width + height
        upper += count <= width + height
    return (lower + upper) / 2


@helper
def _sum(frame: Array, left: int, top: int, right: int, bottom: int) -> int:
    total = 0
    for y in range(top, bottom):
        row = frame[y, 3 * left : 3 * right]
        for index in range(len(row)):
            total += row[index]
    return total


@helper
def _peaks(frame: Array, left: int, top: int, right: int, bottom: int, sign: int) -> tuple[Array, Array]:
    """Returns the maximum of sign * (blue + green + red) in each column and in each row of a window."""
    columns = np.zeros(right - left, np.int32)
    rows = np.zeros(bottom - top, np.int32)
    for y in range(bottom - top):
        row = frame[top + y, 3 * left : 3 * right]
        peak = np.int32(-3 * 255)
        for x in range(right - left):
            value = np.int32(sign * np.int32(row[3 * x] + row[3 * x + 1] + row[3 * x + 2]))
            columns[x] = value if y == 0 or value > columns[x] else columns[x]
            peak = max(peak, value)
        rows[y] = peak
    return columns, rows


@helper
def _tighten(start: float, end: float, peaks: Array, origin: int, threshold: float) -> tuple[float, float]:
    """Returns two opposite sides of a box, moved to the first and the last of the `peaks` above the threshold."""
    first, last = 0, len(peaks) - 1
    while peaks[first] <= threshold:
        first += 1
    while peaks[last] <= threshold:
        last -= 1
    return _snapped(start, float(origin + first)), _snapped(end, float(origin + last + 1))


@helper
def _snapped(side: float, ink: float) -> float:
    return ink if abs(ink - side) > SLACK else side
