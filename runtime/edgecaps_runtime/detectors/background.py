"""What a fixed camera sees when nothing is there."""

import cv2
import numpy as np

from edgecaps_runtime.arrays import Array

STRIPES = 16  # one stripe of the picture is learnt a frame, which keeps the cost of learning low
LEARNING_RATE = 0.2
ABSORB_AFTER = 5  # visits of a stripe for which a pixel stays changed before it counts as background
WARM_UP_FRAMES = 6
SAMPLES_A_SIDE = 32
_LEVELS = np.arange(256, dtype=np.float32)


class Background:
    def __init__(self, image: Array) -> None:
        self.image = image.copy()
        self.noise = 1.0  # the typical difference of an unchanged pixel
        self._mean = image.astype(np.float32)
        self._changed_for = np.zeros(image.shape[:2], np.uint8)
        self._frames = 1
        height, width = image.shape[:2]
        self._grid = np.s_[2 :: max(height // SAMPLES_A_SIDE, 1), 2 :: max(width // SAMPLES_A_SIDE, 1)]

    def follow_exposure(self, image: Array) -> None:
        """Measure noise, and brighten or darken the background with the frame, from a sparse grid of pixels."""
        now, before = image[self._grid].reshape(-1, 3), self.image[self._grid].reshape(-1, 3)
        if not len(now):
            return
        change = np.sort(now.astype(np.int16) - before, axis=0)
        quarter = len(change) // 4
        if np.abs(change[quarter : -quarter or None].mean(axis=0)).max() > 1.2:
            curve = np.stack([_tone_curve(before[:, channel], now[:, channel]) for channel in range(3)], axis=-1)
            self._mean = cv2.LUT(self.image, curve[None])
            self.image = cv2.convertScaleAbs(self._mean)
            change = np.sort(now.astype(np.int16) - self.image[self._grid].reshape(-1, 3), axis=0)
        spread = float((change[-quarter - 1] - change[quarter]).mean()) / 2
        self.noise += (spread - self.noise) * (0.5 if spread > self.noise else 0.1)

    def learn(self, image: Array, difference: Array, threshold: float) -> None:
        """Drift towards the frame where it is unchanged, and take in what has stayed changed for long."""
        self._frames += 1
        warming_up = self._frames <= WARM_UP_FRAMES  # average the first frame's noise away
        height = -(-len(image) // STRIPES)
        top = self._frames % STRIPES * height
        rows = slice(None) if warming_up else slice(top, top + height)
        if not image[rows].size:
            return
        changed = cv2.dilate(cv2.threshold(difference[rows], threshold, 255, cv2.THRESH_BINARY)[1], np.ones((3, 3)))
        rate = 1 / self._frames if warming_up else LEARNING_RATE
        cv2.accumulateWeighted(image[rows], self._mean[rows], rate, cv2.bitwise_not(changed))
        if not warming_up:
            changed_for = self._changed_for[rows]
            changed_for += 1
            changed_for &= changed
            if changed_for.max() >= ABSORB_AFTER:
                cv2.accumulateWeighted(image[rows], self._mean[rows], 1.0, (changed_for >= ABSORB_AFTER).view(np.uint8))
                changed_for %= ABSORB_AFTER
        cv2.convertScaleAbs(self._mean[rows], self.image[rows])

    def absorb(self, image: Array, region: tuple[slice, slice], rate: float = 1.0) -> None:
        cv2.accumulateWeighted(image[region], self._mean[region], rate)
        cv2.convertScaleAbs(self._mean[region], self.image[region])


def _tone_curve(before: Array, now: Array) -> Array:
    """What each of the 256 levels became, through the medians of equal groups of pixels from dark to light."""
    groups = min(8, len(before))
    order = np.argsort(before, kind="stable")[len(before) % groups :].reshape(groups, -1)
    levels = np.maximum(before[order], 1).astype(np.float32)
    middle = order.shape[1] // 2
    gains = np.sort(now[order] / levels, axis=1)[:, middle]
    return np.asarray((_LEVELS * np.interp(_LEVELS, levels[:, middle], gains)).clip(0, 255), np.float32)
