"""Connected components of a sparse mask, as horizontal runs joined by union-find."""

import numpy as np

from edgecaps_runtime.kernels import PlaneOut, helper, kernel
from edgecaps_runtime.types import Array

ROW, FIRST, END, PARENT = range(4)  # the columns of the table of runs
MIN_PIXELS_PER_RUN = 8  # A mask with more runs is noise, so its rows are skipped once the table is full.


@kernel
def label_components(mask: PlaneOut, gap: int, min_area: int) -> Array:
    """Writes each component's label into `mask`, whose outermost pixels must be 0. Returns box and label, int [N, 5].

    Pixels are connected to their eight neighbours, and vertically across up to `gap` empty rows. Labels go from 2 to
    255 and then repeat, which is enough to tell a component from those around it.
    """
    runs, starts = _runs(mask)
    for y in range(len(mask)):
        for upper in range(max(y - 1 - gap, 0), y):
            _connect(runs, starts[upper], starts[upper + 1], starts[y], starts[y + 1])
    count = 0
    # A run's parent always comes before the run, so the parent already has its component's number.
    for run in range(len(runs)):
        parent = runs[run, PARENT]
        runs[run, PARENT] = count if parent == run else runs[parent, PARENT]
        count += parent == run
    found = np.zeros((count, 5), np.int64)
    areas = np.zeros(count, np.int64)
    for run in range(len(runs)):
        y, first, end = runs[run, ROW], runs[run, FIRST], runs[run, END]
        own = runs[run, PARENT]
        if not areas[own]:
            found[own, 0], found[own, 1] = first, y
            found[own, 4] = 2 + own % 254
        found[own, 0] = min(found[own, 0], first)
        found[own, 2] = max(found[own, 2], end)
        found[own, 3] = y + 1
        areas[own] += end - first
        label = np.uint8(found[own, 4])
        for x in range(first, end):
            mask[y, x] = label
    return found[np.flatnonzero(areas >= min_area)]


@helper
def _runs(mask: Array) -> tuple[Array, Array]:
    """Returns the table of runs, and the index of each row's first run. An isolated pixel is skipped as noise."""
    height, width = mask.shape
    pixels = mask.reshape(-1)
    words = pixels[: len(pixels) // 8 * 8].view(np.uint64)
    runs = np.empty((len(pixels) // MIN_PIXELS_PER_RUN + width, 4), np.int32)
    starts = np.zeros(height + 1, np.int64)
    count = 0
    for y in range(height):
        at = y * width
        has_room = count + width <= len(runs)
        end = at + width if has_room else at
        while at < end:
            if not at & 7:  # Nearly all of a mask is empty, so empty pixels are skipped eight at a time.
                while at + 8 < end and not words[at >> 3]:
                    at += 8
            if pixels[at]:
                first = at
                while pixels[at]:
                    at += 1
                if at - first > 1 or _any_of_three(pixels, first - width) or _any_of_three(pixels, first + width):
                    runs[count, ROW] = y
                    runs[count, PARENT] = count
                    runs[count, FIRST], runs[count, END] = first - y * width, at - y * width
                    count += 1
            else:
                at += 1
        starts[y + 1] = count
    return runs[:count], starts


@helper
def _any_of_three(pixels: Array, middle: int) -> bool:
    return bool(pixels[middle - 1] | pixels[middle] | pixels[middle + 1])


@helper
def _connect(runs: Array, upper: int, upper_end: int, lower: int, lower_end: int) -> None:
    """Joins the runs of two rows whose columns overlap or touch."""
    while upper < upper_end and lower < lower_end:
        if runs[upper, FIRST] <= runs[lower, END] and runs[lower, FIRST] <= runs[upper, END]:
            first, second = _root(runs, upper), _root(runs, lower)
            runs[max(first, second), PARENT] = min(first, second)
        is_upper_done = runs[upper, END] < runs[lower, END]
        upper += is_upper_done
        lower += not is_upper_done


@helper
def _root(runs: Array, run: int) -> int:
    while runs[run, PARENT] != run:
        runs[run, PARENT] = runs[runs[run, PARENT], PARENT]
        run = runs[run, PARENT]
    return run
