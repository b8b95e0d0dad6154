"""Measuring a change of light or of the camera's gain, and the sensor's noise, from a sparse grid of pixels."""

import numpy as np

from edgecaps_runtime.kernels import Image, Matrix, kernel
from edgecaps_runtime.types import Array

GRID = 24  # samples along each side of the picture
GROUPS = 6  # of equally many samples, from dark to light, which are the knots of a tone curve
CLIPPED = 250  # levels
OUTLIER = 6  # levels
_LEVELS = np.arange(256, dtype=np.float32)


@kernel
def sample(image: Image, objects: Matrix) -> Array:
    """int16 [3, N]: the grid's pixels of a BGR picture, but for those in the `objects` [M, 4], unless few are left."""
    samples, count = np.empty((3, GRID * GRID), np.int16), 0
    for skipped in len(objects), 0:
        if count >= GRID:
            break
        count = 0
        for place in range(GRID * GRID):
            y, x = int((place // GRID + 0.5) * image.shape[0] / GRID), int((place % GRID + 0.5) * image.shape[1] / GRID)
            is_clear = True
            for box in range(skipped):
                is_clear &= not (objects[box, 0] <= x < objects[box, 2] and objects[box, 1] <= y < objects[box, 3])
            for channel in range(3):
                samples[channel, count] = image[y, x, channel]
            count += is_clear
    return samples[:, :count]


def shift_and_noise(now: Array, expected: Array) -> tuple[float, float]:
    """The largest shift of a channel's level, and half the interquartile range. Objects count for neither."""
    change = np.sort(now - expected, axis=1, kind="stable")
    quarter = change.shape[1] // 4
    middle = change[:, quarter : change.shape[1] - quarter]
    shift = max(map(abs, middle.sum(axis=1).tolist())) / middle.shape[1]
    return shift, sum((middle[:, -1] - middle[:, 0]).tolist()) / 6


def tone_curve(before: Array, now: Array) -> Array:
    """What each level of each channel has become, as a table for cv2.LUT."""
    return np.stack(list(map(_channel_curve, before, now)), axis=-1)[None]


def relit(samples: Array, curve: Array) -> Array:
    return np.take_along_axis(curve[0].T, samples, axis=1).astype(np.int16)


def misfit(now: Array, expected: Array) -> int:
    """The sum of truncated differences, in which an object's samples count no more than any other outliers."""
    return int(np.minimum(np.abs(now - expected), OUTLIER).sum())


def _channel_curve(before: Array, now: Array) -> Array:
    """The curve goes through the median gain of each group. Clipped pixels say nothing about the gain."""
    usable = np.flatnonzero((before < CLIPPED) & (now < CLIPPED))
    if len(usable) < GROUPS:
        return _LEVELS.astype(np.uint8)
    groups = usable[np.argsort(before[usable], kind="stable")][len(usable) % GROUPS :].reshape(GROUPS, -1)
    levels, middle = np.maximum(before[groups], 1), groups.shape[1] // 2
    gains = np.sort(now[groups] / levels, axis=1)[:, middle]
    return np.asarray((_LEVELS * np.interp(_LEVELS, levels[:, middle], gains)).round().clip(0, 255), np.uint8)
