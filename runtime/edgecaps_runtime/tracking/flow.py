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
    """Returns the box's cells, with `across` and `down` more on each side, as [rows, 3 * columns]."""
    xs, x_weights = _taps(box, 0, across, image.shape[1])
    ys, y_weights = _taps(box, 1, down, image.shape[0])
    cells = np.empty((len(ys), 3 * len(xs)), np.float32)
    for row in range(len(ys)):
        upper, lower = image[ys[row, 0]], image[ys[row, 1]]
        for column in range(len(xs)):
            left, right = xs[column, 0], xs[column, 1]
            weight = x_weights[column]
            for colour in range(3):
                above = upper[left, colour] + weight * (np.float32(upper[right, colour]) - upper[left, colour])
                below = lower[left, colour] + weight * (np.float32(lower[right, colour]) - lower[left, colour])
                cells[row, 3 * column + colour] = above + y_weights[row] * (below - above)
    return cells


@kernel
def renew_patches(tracks: Tracks, image: Image) -> None:
    """Cuts new patches for the tracks [T] that have a detection of their own in this frame."""
    for track in tracks:
        if track.misses or track.is_merged:
            continue
        cells = _sample(image, track.box, 0, 0)
        for side in range(4):
            track.patch_box[side] = track.box[side]
        for row, column in np.ndindex(CELLS, 3 * CELLS):
            track.patch[row, column] = cells[row, column]


@helper
def _errors(patch: Array, limits: Array, window: Array) -> Array:
    """Returns the patch's mean squared error at each place in the window. Each cell's error is capped at its limit."""
    errors = np.empty((len(window) - CELLS + 1, window.shape[1] // 3 - CELLS + 1))
    sums = np.empty(3 * CELLS, np.float32)  # A sum for each column lets LLVM vectorise the rows.
    for y, x in np.ndindex(errors.shape):
        sums[:] = 0
        for row in range(CELLS):
            line = window[y + row, 3 * x :]
            for column in range(3 * CELLS):
                sums[column] += min((line[column] - patch[row, column]) ** 2, limits[row, column])
        errors[y, x] = sums.sum() / patch.size
    return errors


@helper
def _vertex(before: float, middle: float, after: float) -> float:
    """Returns where a parabola through three neighbouring costs is lowest."""
    return (before - after) / (2 * max(before + after - 2 * middle, 1e-9))


@helper
def _find(track: Any, image: Array, rules: Flow) -> tuple[float, float, float]:
    limits = _sample(image, track.patch_box, 0, 0)
    change = 0.0
    for row, column in np.ndindex(CELLS, 3 * CELLS):
        squared = (limits[row, column] - track.patch[row, column]) ** 2
        limits[row, column] = squared + rules.background**2
        change += squared / limits.size
    # A box in which nothing changed may hold only background, so the detector is heard first.
    if change < rules.noise**2 and track.misses < 2:
        return 0.0, 0.0, np.inf

    prior = track.position_variance + (rules.swerve * track.size) ** 2
    width, height = _cell(track.box, 0), _cell(track.box, 1)
    across = min(math.ceil(2 * math.sqrt(prior) / width), CELLS)
    down = min(math.ceil(2 * math.sqrt(prior) / height), CELLS)
    window = _sample(image, track.box, across, down)
    errors = _errors(track.patch, limits, window)
    costs = np.empty_like(errors)  # negative log-likelihoods
    unit = (errors.min() + rules.noise**2) / rules.sharpness
    for y, x in np.ndindex(costs.shape):
        costs[y, x] = errors[y, x] / unit + (((x - across) * width) ** 2 + ((y - down) * height) ** 2) / (2 * prior)
    top, left = divmod(costs.argmin(), costs.shape[1])

    contrast = (track.patch[:, 0::3].var() + track.patch[:, 1::3].var() + track.patch[:, 2::3].var()) / 3
    mismatch = errors[top, left] / (contrast + rules.noise**2)
    capped = ((window[top : top + CELLS, 3 * left : 3 * (left + CELLS)] - track.patch) ** 2 > limits).mean()
    is_inside = 0 < top < 2 * down and 0 < left < 2 * across
    if mismatch > rules.max_mismatch or capped > rules.max_capped or not is_inside:
        return 0.0, 0.0, np.inf

    total = moment = 0.0
    for y, x in np.ndindex(costs.shape):
        likelihood = math.exp(costs[top, left] - costs[y, x])
        total += likelihood
        moment += likelihood * (((x - left) * width) ** 2 + ((y - top) * height) ** 2) / 2
    # Where the box has no texture, or its pattern repeats, the search hardly narrows the prediction.
    if moment / total > prior / 4:
        return 0.0, 0.0, np.inf
    right = left - across + _vertex(costs[top, left - 1], costs[top, left], costs[top, left + 1])
    below = top - down + _vertex(costs[top - 1, left], costs[top, left], costs[top + 1, left])
    variance = moment / total + width * height / 12 + mismatch * (rules.doubt * track.size) ** 2
    return right * width, below * height, variance


@kernel
def find_patches(tracks: Tracks, image: Image, rules: Flow) -> Array:
    """Returns [T, 3]: each patch's x and y offset from its box in pixels, and a variance, infinite if it is lost."""
    flows = np.empty((len(tracks), 3))
    for row in range(len(tracks)):
        flows[row, 0], flows[row, 1], flows[row, 2] = _find(tracks[row], image, rules)
    return flows
