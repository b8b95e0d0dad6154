"""Measuring a change of light or of the camera's gain, from a sparse grid of pixels."""

import cv2
import numpy as np

from edgecaps_runtime.types import Array

SAMPLES_A_SIDE, GROUPS, CLIPPED = 24, 6, 250
CLEARLY_OFF = 6  # levels
_LEVELS = np.arange(256, dtype=np.float32)


def sampled(image: Array) -> Array:
    """int16 [3, samples]"""
    grid = cv2.resize(image, (SAMPLES_A_SIDE, SAMPLES_A_SIDE), interpolation=cv2.INTER_NEAREST_EXACT)
    return grid.reshape(-1, 3).T.astype(np.int16, order="C")


def clear_of(boxes: Array, image: Array) -> Array:
    """Which of the samples lie in none of the boxes; all, if that leaves too few."""
    clear = np.ones((SAMPLES_A_SIDE, SAMPLES_A_SIDE), bool)
    for x1, y1, x2, y2 in (boxes * SAMPLES_A_SIDE / (image.shape[1::-1] * 2)).clip(0).round().astype(int).tolist():
        clear[y1:y2, x1:x2] = False
    return clear.ravel() | (np.count_nonzero(clear) < SAMPLES_A_SIDE)


def shift_and_noise(now: Array, expected: Array) -> tuple[float, float]:
    """The largest shift of a channel's level, and the typical deviation. Objects count for neither."""
    change = np.sort(now - expected, axis=1)
    quarter = change.shape[1] // 4
    middle = change[:, quarter : change.shape[1] - quarter]
    return float(np.abs(middle.sum(axis=1)).max()) / middle.shape[1], float((middle[:, -1] - middle[:, 0]).sum()) / 6


def tone_curve(before: Array, now: Array) -> Array:
    """What each level of each channel has become, as a table for cv2.LUT."""
    return np.stack(list(map(_channel_curve, before, now)), axis=-1)[None]


def relit(samples: Array, curve: Array) -> Array:
    return np.take_along_axis(curve[0].T, samples, axis=1).astype(np.int16)


def misfit(now: Array, expected: Array) -> int:
    """The summed difference, in which an object's samples count no more than any others that are clearly off."""
    return int(np.minimum(np.abs(now - expected), CLEARLY_OFF).sum())


def _channel_curve(before: Array, now: Array) -> Array:
    """Through the median gains of equal groups of pixels, from dark to light. Clipped pixels tell nothing."""
    usable = np.flatnonzero((before < CLIPPED) & (now < CLIPPED))
    if len(usable) < GROUPS:
        return _LEVELS.astype(np.uint8)
    groups = usable[np.argsort(before[usable], kind="stable")][len(usable) % GROUPS :].reshape(GROUPS, -1)
    levels, middle = np.maximum(before[groups], 1), groups.shape[1] // 2
    gains = np.sort(now[groups] / levels, axis=1)[:, middle]
    return np.asarray((_LEVELS * np.interp(_LEVELS, levels[:, middle], gains)).round().clip(0, 255), np.uint8)
