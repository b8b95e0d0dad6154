"""Estimation of lighting changes, camera gain changes and sensor noise from a sparse grid of pixels."""

import numpy as np

from edgecaps_runtime.kernels import Image, Matrix, kernel
from edgecaps_runtime.types import Array

GRID = 24  # The grid has this many samples along each side of the picture.
# The samples are sorted from dark to light into this many equal groups. Each group gives one knot of a tone curve.
GROUPS = 6
MIN_CLIPPED_LEVEL = 250  # grey levels
MAX_RESIDUAL = 6  # grey levels
_LEVELS = np.arange(256, dtype=np.float32)


@kernel
def sample(image: Image, objects: Matrix) -> Array:
    """Returns the pixels of a BGR picture at the grid's points, as int16 [3, N].

    Points inside the `objects` [M, 4] are skipped, unless that would leave fewer than GRID samples.
    """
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
    """Returns the brightness shift and the noise between two sets of samples [3, N], in grey levels.

    The shift is the interquartile mean of the differences, in the colour channel where that mean is largest. The noise
    is half the interquartile range of the differences, averaged over the channels. Both statistics are robust, so
    samples that fall on objects are ignored as outliers.
    """
    change = np.sort(now - expected, axis=1, kind="stable")
    quarter = change.shape[1] // 4
    middle = change[:, quarter : change.shape[1] - quarter]
    shift = max(map(abs, middle.sum(axis=1).tolist())) / middle.shape[1]
    return shift, sum((middle[:, -1] - middle[:, 0]).tolist()) / 6


def tone_curve(before: Array, now: Array) -> Array:
    """Returns a table for cv2.LUT that maps each channel's levels in `before` to its levels in `now`."""
    return np.stack(list(map(_channel_curve, before, now)), axis=-1)[None]


def relit(samples: Array, curve: Array) -> Array:
    return np.take_along_axis(curve[0].T, samples, axis=1).astype(np.int16)


def misfit(now: Array, expected: Array) -> int:
    """Returns the sum of truncated absolute differences. Truncation limits the weight of samples on objects."""
    return int(np.minimum(np.abs(now - expected), MAX_RESIDUAL).sum())


def _channel_curve(before: Array, now: Array) -> Array:
    """Returns one channel's tone curve, which passes through the median gain of each group of samples.

    Clipped pixels are left out, because they say nothing about the gain.
    """
    usable = np.flatnonzero((before < MIN_CLIPPED_LEVEL) & (now < MIN_CLIPPED_LEVEL))
    if len(usable) < GROUPS:
        return _LEVELS.astype(np.uint8)
    groups = usable[np.argsort(before[usable], kind="stable")][len(usable) % GROUPS :].reshape(GROUPS, -1)
    levels, middle = np.maximum(before[groups], 1), groups.shape[1] // 2
    gains = np.sort(now[groups] / levels, axis=1)[:, middle]
    return np.asarray((_LEVELS * np.interp(_LEVELS, levels[:, middle], gains)).round().clip(0, 255), np.uint8)
