"""Estimation of lighting changes, camera gain changes and sensor noise from a sparse grid of pixels."""

import numpy as np

from edgecaps_runtime.kernels import Image, Matrix, kernel
from edgecaps_runtime.types import Array

GRID = 24  # samples along each side of the picture
KNOTS = 6  # The samples are sorted from dark to light into equal groups, one for each knot of a tone curve.
MIN_CLIPPED_LEVEL = 250  # grey levels
MAX_RESIDUAL = 6  # grey levels
_LEVELS = np.arange(256, dtype=np.float32)


@kernel
def sample(image: Image, objects: Matrix) -> Array:
    """Returns the grid's BGR pixels as int16 [3, N], without those in the `objects` [M, 4] if GRID of them remain."""
    samples = np.empty((3, GRID * GRID), np.int16)
    for skipped_objects in len(objects), 0:
        count = 0
        for point in range(GRID * GRID):
            y = int((point // GRID + 0.5) * image.shape[0] / GRID)
            x = int((point % GRID + 0.5) * image.shape[1] / GRID)
            is_clear = True
            for box in range(skipped_objects):
                is_clear &= not (objects[box, 0] <= x < objects[box, 2] and objects[box, 1] <= y < objects[box, 3])
            for channel in range(3):
                samples[channel, count] = image[y, x, channel]
            count += is_clear
        if count >= GRID:
            break
    return samples[:, :count]


def shift_and_noise(now: Array, expected: Array) -> tuple[float, float]:
    """Compares two sets of samples [3, N], in grey levels, with statistics that ignore the samples on objects.

    The shift is the largest channel's interquartile mean, and the noise is half the channels' mean interquartile range.
    """
    change = np.sort(now - expected, axis=1, kind="stable")
    quarter = change.shape[1] // 4
    middle = change[:, quarter : change.shape[1] - quarter]
    shift = max(map(abs, middle.sum(axis=1).tolist())) / middle.shape[1]
    noise = sum((middle[:, -1] - middle[:, 0]).tolist()) / 6
    return shift, noise


def tone_curve(before: Array, now: Array) -> Array:
    """Returns a table for cv2.LUT that maps each channel's levels in `before` to its levels in `now`."""
    return np.stack(list(map(_channel_curve, before, now)), axis=-1)[None]


def relit(samples: Array, curve: Array) -> Array:
    return np.take_along_axis(curve[0].T, samples, axis=1).astype(np.int16)


def misfit(now: Array, expected: Array) -> int:
    """The differences are truncated, which limits the weight of samples on objects."""
    return int(np.minimum(np.abs(now - expected), MAX_RESIDUAL).sum())


def _channel_curve(before: Array, now: Array) -> Array:
    """The curve passes through each group's median gain. Clipped pixels say nothing of the gain, and are left out."""
    usable = np.flatnonzero((before < MIN_CLIPPED_LEVEL) & (now < MIN_CLIPPED_LEVEL))
    if len(usable) < KNOTS:
        return _LEVELS.astype(np.uint8)
    dark_to_light = usable[np.argsort(before[usable], kind="stable")]
    groups = dark_to_light[len(usable) % KNOTS :].reshape(KNOTS, -1)
    middle = groups.shape[1] // 2
    levels = np.maximum(before[groups], 1)
    gains = np.sort(now[groups] / levels, axis=1)[:, middle]
    return np.asarray((_LEVELS * np.interp(_LEVELS, levels[:, middle], gains)).round().clip(0, 255), np.uint8)
