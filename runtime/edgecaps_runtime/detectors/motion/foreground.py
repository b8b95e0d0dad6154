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
def find_excess(change: Plane, grey: Plane, background: Plane, excess: PlaneOut, floor: float, slack: int) -> None:
    """Fills `excess` with the part of each pixel's change that the neighbouring background cannot explain.

    The excess is the change, minus how much lighter (or darker, if the pixel has darkened) the background gets within
    the 3x3 pixels around it. Camera shake, leaves and compression only move or blur what was already there, so they
    leave no excess.

    All planes are [H, W]. A row of `excess` is not written unless that row or a neighbouring row has a change over
    `floor`.
    """
    grain = np.uint8(slack)
    is_changed = [_peak(change[y]) > round(floor) for y in range(len(change))]
    for y in range(1, len(change) - 1):
        if not (is_changed[y - 1] or is_changed[y] or is_changed[y + 1]):
            continue
        above, row, below = background[y - 1], background[y], background[y + 1]
        changes, now, out = change[y], grey[y], excess[y]
        for x in range(len(row) - 2):
            lighter, darker = _highest(above, row, below, x) - row[x + 1], row[x + 1] - _lowest(above, row, below, x)
            reach = np.uint8(lighter) if now[x + 1] > row[x + 1] else np.uint8(darker)
            reach = np.uint8(max(reach, grain) - grain)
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
    neighbours must also have an excess of at least half the threshold. All planes are [H, W].
    """
    height, width = change.shape
    lowest, gains, blurs = np.uint8(min(round(floor), 255)), np.uint16(round(64 * gain)), np.uint16(round(64 * blur))
    peaks, levels, seeds = np.zeros(width + 2, np.uint8), np.zeros(width, np.uint8), np.zeros(width, np.uint8)
    for y in range(1, height - 1):  # Each step has a loop of its own, because LLVM only vectorises short loops well.
        top, above, row, below = change[max(y - 2, 0)], change[y - 1], change[y], change[y + 1]
        bottom, spreads, out = change[min(y + 2, height - 1)], spread[y], mask[y]
        if _peak(row) <= lowest:
            out[:] = 0
            continue
        for x in range(width):
            peaks[x + 1] = max(top[x], above[x], row[x], below[x], bottom[x])
        above, middle, below = excess[y - 1], excess[y], excess[y + 1]
        for x in range(width):
            seeds[x] = max(above[x], middle[x], below[x])
        for x in range(width):
            levels[x] = max(_scaled(spreads[x], gains), lowest)
        for x in range(width - 2):
            peak = max(peaks[x], peaks[x + 1], peaks[x + 2], peaks[x + 3], peaks[x + 4])
            is_seeded = max(seeds[x], seeds[x + 1], seeds[x + 2]) >= np.uint8(levels[x + 1] >> 1)
            out[x + 1] = (row[x + 1] > max(levels[x + 1], _scaled(peak, blurs))) & is_seeded
