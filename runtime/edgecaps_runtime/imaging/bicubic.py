"""Resizing of a frame's regions, with a reimplementation of Pillow's antialiased bicubic filter that training uses."""

import math
from typing import Annotated

import numpy as np

from edgecaps_runtime.kernels import Flags, Matrix, Plane, array_type, helper, kernel
from edgecaps_runtime.types import Array

PRECISION = 22  # binary places of the fixed-point weights, as in Pillow

CropsOut = Annotated[Array, array_type(np.uint8, 4, writable=True)]


@kernel
def resize_regions(
    frame: Plane, regions: Matrix, windows: Matrix, grounds: Plane, is_inverted: Flags, out: CropsOut
) -> None:
    """Resizes each region. The filter sees only the whole pixels that cover the region.

    frame: [height, width * 3], BGR.
    regions: [N, 4], to a fraction of a pixel. A region may reach past the frame.
    windows: [N, 4], whole pixels inside the frame. Outside its window, a region is filled with its ground.
    grounds: [N, 3], the BGR background colour of each region.
    is_inverted: [N], whether to take the negative.
    out: [N, height, width, channels], receives RGB or grey.
    """
    count, height, width, channels = out.shape
    for n in range(count):
        x1, y1, x2, y2 = regions[n, 0], regions[n, 1], regions[n, 2], regions[n, 3]
        left, top, right, bottom = math.floor(x1), math.floor(y1), math.ceil(x2), math.ceil(y2)
        pixels = np.empty((bottom - top, (right - left) * channels), np.uint8)
        _cut(frame, left, top, windows[n], grounds[n], 255 if is_inverted[n] else 0, channels, pixels)
        # The first pass is clipped to 8 bits, so the order of the passes matters. The rule for it is Pillow 13's.
        surplus_rows, surplus_columns = bottom - top - height, right - left - width
        is_vertical = surplus_rows > 0 and surplus_rows > 2 * surplus_columns
        # A horizontal pass is a vertical pass on the transpose, so that it runs along whole rows.
        for _ in range(2):
            start, end, size = (y1 - top, y2 - top, height) if is_vertical else (x1 - left, x2 - left, width)
            pixels = _resize_rows(pixels if is_vertical else _transpose(pixels, channels), start, end, size)
            pixels = pixels if is_vertical else _transpose(pixels, channels)
            is_vertical = not is_vertical
        for y in range(height):
            for x in range(width):
                for channel in range(channels):
                    out[n, y, x, channel] = pixels[y, x * channels + channel]


@helper
def _cut(frame: Array, left: int, top: int, window: Array, ground: Array, mask: int, channels: int, out: Array) -> None:
    """Fills `out`, [height, width * channels], with the pixels from (left, top) on, each XORed with `mask`."""
    height, width = len(out), out.shape[1] // channels
    x1, y1 = max(int(window[0]) - left, 0), max(int(window[1]) - top, 0)
    x2, y2 = min(int(window[2]) - left, width), min(int(window[3]) - top, height)
    blue, green, red = ground[0] ^ mask, ground[1] ^ mask, ground[2] ^ mask
    for y in range(height):
        for x in range(width):
            _put(out[y], x, channels, blue, green, red)
    for y in range(y1, y2):
        source, target = frame[top + y, 3 * (left + x1) :], out[y, channels * x1 :]
        for x in range(x2 - x1):
            _put(target, x, channels, source[3 * x] ^ mask, source[3 * x + 1] ^ mask, source[3 * x + 2] ^ mask)


@helper
def _put(row: Array, x: int, channels: int, blue: int, green: int, red: int) -> None:
    if channels == 1:
        row[x] = np.uint32(19595 * red + 38470 * green + 7471 * blue + 0x8000) >> 16  # ITU-R 601 luma
    else:
        row[3 * x], row[3 * x + 1], row[3 * x + 2] = red, green, blue


@helper
def _transpose(pixels: Array, channels: int) -> Array:
    """Transposes pixels from [height, width * channels] to [width, height * channels]."""
    height, width = len(pixels), pixels.shape[1] // channels
    out = np.empty((width, height * channels), np.uint8)
    for x in range(width):
        for channel in range(channels):
            for y in range(height):
                out[x, np.uintp(y * channels + channel)] = pixels[y, np.uintp(x * channels + channel)]
    return out


@helper
def _resize_rows(rows: Array, start: float, end: float, count: int) -> Array:
    """Resamples the range from `start` to `end` of the `rows` [any, length] to [count, length]."""
    origin = np.float32(start)  # Pillow holds the region in float32.
    step = np.float64(np.float32(end) - origin) / count
    stretch = step if step > 1 else 1.0  # The filter widens when the image is shrunk, which prevents aliasing.
    length = rows.shape[1]
    out = np.empty((count, length), np.uint8)
    sums = np.empty(length, np.int32)
    weights = np.empty(len(rows), np.float64)
    for index in range(count):
        centre = origin + (index + 0.5) * step
        first, last = max(int(centre - 2 * stretch + 0.5), 0), min(int(centre + 2 * stretch + 0.5), len(rows))
        for tap in range(last - first):
            weights[tap] = _cubic((np.int32(first + tap) - centre + 0.5) * (1 / stretch))
        total = 0.0
        for tap in range(last - first):
            total += weights[tap]
        for place in range(length):
            sums[place] = 1 << (PRECISION - 1)
        for tap in range(last - first):
            weight = np.int32(weights[tap] * ((1 << PRECISION) / total) + math.copysign(0.5, weights[tap]))
            for place in range(length):
                sums[place] += weight * rows[np.uintp(first + tap), place]
        for place in range(length):
            level = np.int32(sums[place] >> PRECISION)
            out[index, place] = min(max(level, np.int32(0)), np.int32(255))
    return out


@helper
def _cubic(distance: float) -> float:
    """Keys' cubic convolution kernel with a = -0.5, for a distance of at most 2."""
    x = abs(distance)
    return (1.5 * x - 2.5) * x * x + 1 if x < 1 else (((x - 5) * x + 8) * x - 4) * -0.5
