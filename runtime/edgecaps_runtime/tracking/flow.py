"""Optical flow of whole boxes: each track keeps a small patch of its object, and looks for it in the next frames.

The patch is from the latest detection, not from the previous frame, so a track does not drift while it bridges missed
detections. The cost depends neither on the frame's size nor on the box's.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from edgecaps_runtime.kernels import Image, helper, kernel
from edgecaps_runtime.tracking.state import CELLS, Tracks
from edgecaps_runtime.types import Array

# A place that costs this much more than the best has almost no likelihood. Most do, so skipping them saves time.
NEGLIGIBLE_COST = 20.0


class Flow(NamedTuple):
    swerve: float = 0.2  # the standard deviation of a move that the Kalman filter does not expect, in sizes
    noise: float = 3.0  # grey levels
    sharpness: float = 8.0  # A place with twice the best place's error is e ** sharpness times less likely.
    # A cell that has not changed at its old place may be background, such as a post in front of the object. It adds an
    # error of at most this many grey levels wherever the patch is tried, so that it does not hold the track back.
    background: float = 15.0
    max_capped: float = 0.7  # A place is no match if more than this share of the cells reach that limit.
    max_mismatch: float = 0.5  # the squared error, as a share of the patch's own variance
    doubt: float = 0.3  # the standard deviation of the flow at a mismatch of 1, in sizes


@helper
def _cell(box: Array, axis: int) -> float:
    """A patch reaches at least a pixel and half a cell past its box, so that a plain object has edges."""
    side = float(box[axis + 2] - box[axis])
    return max((side + 2) / CELLS, side / (CELLS - 1))


@helper
def _taps(box: Array, axis: int, margin: int, length: int) -> tuple[Array, Array]:
    """Returns the two pixels [cells, 2] that each cell along one axis is blended from, and the second one's weight."""
    cell = _cell(box, axis)
    count = CELLS + 2 * margin
    apart = max(int(cell / 2), 1)
    pixels = np.empty((count, 2), np.uint32)
    weights = np.empty(count, np.float32)
    for index in range(count):
        middle = (box[axis] + box[axis + 2] - 1) / 2 + (index - (count - 1) / 2) * cell
        first = math.floor(middle - (apart - 1) / 2)
        pixels[index, 0] = min(max(first, 0), length - 1)
        pixels[index, 1] = min(max(first + apart, 0), length - 1)
        weights[index] = (middle - first) / apart
    return pixels, weights


@helper
def _sample(image: Array, box: Array, across: int, down: int) -> Array:
    """Returns the box's cells, with `across` and `down` more on each side, as [3, rows, columns]."""
    xs, x_weights = _taps(box, 0, across, image.shape[1])
    ys, y_weights = _taps(box, 1, down, image.shape[0])
    cells = np.empty((3, len(ys), len(xs)), np.float32)
    for row in range(len(ys)):
        top, bottom = ys[row, 0], ys[row, 1]
        for column in range(len(xs)):
            left, right = xs[column, 0], xs[column, 1]
            for colour in range(3):
                above = _blend(image[top, left, colour], image[top, right, colour], x_weights[column])
                below = _blend(image[bottom, left, colour], image[bottom, right, colour], x_weights[column])
                cells[colour, row, column] = _blend(above, below, y_weights[row])
    return cells


@helper
def _blend(first: np.number[Any], second: np.number[Any], weight: float) -> np.float32:
    return np.float32(first) + np.float32(weight) * (np.float32(second) - np.float32(first))


@kernel
def renew_patches(tracks: Tracks, image: Image) -> None:
    """Cuts new patches for the tracks [T] that have a detection of their own in this frame."""
    for track in tracks:
        if track.misses or track.is_merged:
            continue
        cells = _sample(image, track.box, 0, 0)
        for side in range(4):
            track.patch_box[side] = track.box[side]
        for cell in np.ndindex(3, CELLS, CELLS):
            track.patch[cell] = cells[cell]


@helper
def _errors(patch: Array, limits: Array, window: Array) -> Array:
    """Returns the patch's mean squared error at each place in the window. Each cell's error is capped at its limit."""
    _, height, width = window.shape
    # The window is searched as one long row, which LLVM vectorises. Places where the patch wraps round are dropped.
    count = (height - CELLS + 1) * width
    sums = np.zeros(count, np.float32)
    cells = window.reshape(3, -1)
    for colour, row in np.ndindex(3, CELLS):
        levels, row_limits = patch[colour, row], limits[colour, row]
        below = cells[colour, row * width :]
        for place in range(count - CELLS + 1):
            total = np.float32(0)
            for column in range(CELLS):
                total += min((below[place + column] - levels[column]) ** 2, row_limits[column])
            sums[place] += total * np.float32(1 / (3 * CELLS**2))
    return sums.reshape(-1, width)[:, : width - CELLS + 1]


@helper
def _contrast(patch: Array) -> float:
    """Returns the mean of the three colours' variances."""
    contrast = 0.0
    for colour in range(3):
        mean = mean_square = 0.0
        for row, column in np.ndindex(CELLS, CELLS):
            mean += patch[colour, row, column] * (1 / CELLS**2)
            mean_square += patch[colour, row, column] ** 2 * (1 / CELLS**2)
        contrast += (mean_square - mean**2) / 3
    return contrast


@helper
def _capped_share(patch: Array, limits: Array, window: Array, top: int, left: int) -> float:
    capped = 0
    for colour, row, column in np.ndindex(3, CELLS, CELLS):
        error = window[colour, top + row, left + column] - patch[colour, row, column]
        capped += error**2 > limits[colour, row, column]
    return capped / patch.size


@helper
def _lowest(costs: Array) -> tuple[int, int]:
    best = 0, 0
    for place in np.ndindex(costs.shape):
        if costs[place] < costs[best]:
            best = place
    return best


@helper
def _spread(costs: Array, top: int, left: int, width: float, height: float) -> float:
    """Returns the variance along one axis of the likely places around the best one, whose cells have that size."""
    total = moment = 0.0
    for y, x in np.ndindex(costs.shape):
        if costs[y, x] < costs[top, left] + NEGLIGIBLE_COST:
            likelihood = math.exp(costs[top, left] - costs[y, x])
            total += likelihood
            moment += likelihood * (((x - left) * width) ** 2 + ((y - top) * height) ** 2) / 2
    return moment / total


@helper
def _vertex(before: float, middle: float, after: float) -> float:
    """Returns where a parabola through three neighbouring costs is lowest."""
    return (before - after) / (2 * max(before + after - 2 * middle, 1e-9))


@helper
def _find(track: Any, image: Array, rules: Flow) -> tuple[float, float, float]:
    limits = _sample(image, track.patch_box, 0, 0)
    change = 0.0
    for cell in np.ndindex(3, CELLS, CELLS):
        squared = (limits[cell] - track.patch[cell]) ** 2
        limits[cell] = squared + rules.background**2
        change += squared
    # A box in which nothing changed may hold only background, so the detector is heard first.
    if change / limits.size < rules.noise**2 and track.misses < 2:
        return 0.0, 0.0, np.inf

    prior = track.position_variance + (rules.swerve * track.size) ** 2
    width, height = _cell(track.box, 0), _cell(track.box, 1)
    across = min(math.ceil(2 * math.sqrt(prior) / width), CELLS)
    down = min(math.ceil(2 * math.sqrt(prior) / height), CELLS)
    window = _sample(image, track.box, across, down)
    errors = _errors(track.patch, limits, window)
    costs = np.empty(errors.shape)  # negative log-likelihoods
    unit = (errors[_lowest(errors)] + rules.noise**2) / rules.sharpness
    for y, x in np.ndindex(costs.shape):
        costs[y, x] = errors[y, x] / unit + (((x - across) * width) ** 2 + ((y - down) * height) ** 2) / (2 * prior)
    top, left = _lowest(costs)

    mismatch = errors[top, left] / (_contrast(track.patch) + rules.noise**2)
    capped = _capped_share(track.patch, limits, window, top, left)
    is_inside = 0 < top < 2 * down and 0 < left < 2 * across
    if mismatch > rules.max_mismatch or capped > rules.max_capped or not is_inside:
        return 0.0, 0.0, np.inf

    spread = _spread(costs, top, left, width, height)
    # Where the box has no texture, or its pattern repeats, the search hardly narrows the prediction.
    if spread > prior / 4:
        return 0.0, 0.0, np.inf
    right = left - across + _vertex(costs[top, left - 1], costs[top, left], costs[top, left + 1])
    below = top - down + _vertex(costs[top - 1, left], costs[top, left], costs[top + 1, left])
    variance = spread + width * height / 12 + mismatch * (rules.doubt * track.size) ** 2
    return right * width, below * height, variance


@kernel
def find_patches(tracks: Tracks, image: Image, rules: Flow) -> Array:
    """Returns [T, 3]: each patch's x and y offset from its box in pixels, and a variance, infinite if it is lost."""
    flows = np.empty((len(tracks), 3))
    for row in range(len(tracks)):
        flows[row, 0], flows[row, 1], flows[row, 2] = _find(tracks[row], image, rules)
    return flows
