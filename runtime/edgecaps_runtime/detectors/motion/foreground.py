"""The foreground mask, which separates an object's pixels from its blur and from small movements of the background."""

from typing import Any

import numpy as np

from edgecaps_runtime.kernels import Plane, PlaneOut, helper, kernel


@helper
def _highest(above: Plane, row: Plane, below: Plane, x: int) -> Any:
    """Returns the maximum of the 3x3 pixels whose left column is `x`."""
    return max(
        above[x], above[x + 1], above[x + 2], row[x], row[x + 1], row[x + 2], below[x], below[x + 1], below[x + 2]
    )


@helper
def _lowest(above: Plane, row: Plane, below: Plane, x: int) -> Any:
    return min(
        above[x], above[x + 1], above[x + 2], row[x], row[x + 1], row[x + 2], below[x], below[x + 1], below[x + 2]
    )


@helper
def _peak(row: Plane) -> np.uint8:
    peak = np.uint8(0)
    for x in range(len(row)):
        peak = max(peak, row[x])
    return peak


@kernel
def find_excess(change: Plane, grey: Plane, background: Plane, excess: PlaneOut, floor: float, texture: int) -> None:
    """Fills `excess` with each pixel's change, less how far the 3x3 background around it goes the same way.

    Camera shake, leaves and compression only move or blur what was already there, so they leave no excess. A row is
    written only if it or a neighbouring row has a change over `floor`.
    """
    slack = np.uint8(texture)
    is_changed = [_peak(change[y]) > round(floor) for y in range(len(change))]
    for y in range(1, len(change) - 1):
        if not (is_changed[y - 1] or is_changed[y] or is_changed[y + 1]):
            continue
        above, row, below = background[y - 1], background[y], background[y + 1]
        changes = change[y]
        now = grey[y]
        out = excess[y]
        for x in range(len(row) - 2):
            lighter = _highest(above, row, below, x) - row[x + 1]
            darker = row[x + 1] - _lowest(above, row, below, x)
            reach = np.uint8(lighter) if now[x + 1] > row[x + 1] else np.uint8(darker)
            reach = np.uint8(max(reach, slack) - slack)
            out[x + 1] = max(changes[x + 1], reach) - reach


@helper
def _scaled(level: int, sixty_fourths: np.uint16) -> np.uint8:
    return np.uint8(min(np.uint16(np.uint16(np.uint16(level) * sixty_fourths) >> np.uint16(6)), np.uint16(255)))


@kernel
def find_foreground(
    change: Plane, excess: Plane, spread: Plane, mask: PlaneOut, floor: float, gain: float, blur: float
) -> None:
    """Fills `mask` with 1 for foreground and 0 for background. The outermost pixels are never set to 1.

    A pixel's threshold is `gain` times its `spread`, and at least `floor`. A foreground pixel's change is over that
    threshold, and over `blur` times the strongest change in the 5x5 pixels around it. The pixel or one of its
    neighbours must also have an excess of at least half the threshold.
    """
    height, width = change.shape
    lowest = np.uint8(min(round(floor), 255))
    gain_64ths = np.uint16(round(64 * gain))
    blur_64ths = np.uint16(round(64 * blur))
    peaks = np.zeros(width + 2, np.uint8)
    seeds = np.zeros(width, np.uint8)
    thresholds = np.zeros(width, np.uint8)
    for y in range(1, height - 1):  # Each step has a loop of its own, because LLVM only vectorises short loops well.
        above, row, below = change[y - 1], change[y], change[y + 1]
        top, bottom = change[max(y - 2, 0)], change[min(y + 2, height - 1)]
        spreads = spread[y]
        out = mask[y]
        if _peak(row) <= lowest:
            out[:] = 0
            continue
        for x in range(width):
            peaks[x + 1] = max(top[x], above[x], row[x], below[x], bottom[x])
        above, middle, below = excess[y - 1], excess[y], excess[y + 1]
        for x in range(width):
            seeds[x] = max(above[x], middle[x], below[x])
        for x in range(width):
            thresholds[x] = max(_scaled(spreads[x], gain_64ths), lowest)
        for x in range(width - 2):
            peak = max(peaks[x], peaks[x + 1], peaks[x + 2], peaks[x + 3], peaks[x + 4])
            is_seeded = max(seeds[x], seeds[x + 1], seeds[x + 2]) >= np.uint8(thresholds[x + 1] >> 1)
            out[x + 1] = (row[x + 1] > max(thresholds[x + 1], _scaled(peak, blur_64ths))) & is_seeded
