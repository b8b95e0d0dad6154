"""What a fixed camera sees when nothing is there."""

import cv2
import numpy as np

from edgecaps_runtime.detectors.motion import exposure
from edgecaps_runtime.types import Array

STRIPES = 32  # one stripe of the picture is learnt a frame, which keeps the cost of learning low
LEARNING_RATE = 0.3
ABSORB_AFTER = 4  # visits of a stripe for which a pixel stays changed before it counts as background
WARM_UP_FRAMES = 6
NOTICEABLE_SHIFT = 1.2  # levels
STEADY_FRAMES = 90

Region = tuple[slice, slice]


def difference(first: Array, second: Array) -> Array:
    """One level a pixel, in which a change of colour counts too."""
    return cv2.cvtColor(cv2.absdiff(first, second), cv2.COLOR_BGR2GRAY)


class Background:
    """The scene is kept in the light in which it was learnt, and shown through a tone curve.

    Applying each change of light to the scene itself would pile up errors, and lose what a bright spell clips.
    """

    def __init__(self, image: Array) -> None:
        self.image = image.copy()  # as it should look now
        self.noise = 1.0
        self._scene = image.astype(np.float32)
        self._curve: Array | None = None
        self._unlit = self.image  # the scene in 8 bits
        self._changed_for = np.zeros(image.shape[:2], np.uint8)
        self._frames, self._steady_for = 1, 0

    def follow_exposure(self, image: Array) -> None:
        now = exposure.sampled(image)
        shift, noise = exposure.shift_and_noise(now, exposure.sampled(self.image))
        self._steady_for += 1
        if shift > NOTICEABLE_SHIFT:
            self._curve, self._steady_for = exposure.tone_curve(exposure.sampled(self._unlit), now), 0
            self.image = cv2.LUT(self._unlit, self._curve)
            noise = exposure.shift_and_noise(now, exposure.sampled(self.image))[1]
        if self._curve is not None and (self._steady_for > STEADY_FRAMES or not _is_mild(self._curve)):
            self._scene[:], self._unlit, self._curve = self.image, self.image, None  # this light is the new normal
        self.noise += (noise - self.noise) * (0.5 if noise > self.noise else 0.1)

    def learn(self, image: Array, threshold: float) -> None:
        """Drift towards the frame where it is unchanged, and take in what has stayed changed for long."""
        self._frames += 1
        warming_up = self._frames <= WARM_UP_FRAMES  # average the first frame's noise away
        height = len(image) if warming_up else -(-len(image) // STRIPES)
        top = 0 if warming_up else self._frames % STRIPES * height
        if top >= len(image):
            return
        stripe = np.s_[top : top + height, :]
        over = cv2.threshold(difference(image[stripe], self.image[stripe]), threshold, 255, cv2.THRESH_BINARY)[1]
        changed = cv2.dilate(over, np.ones((3, 3), np.uint8))
        self.absorb(image, stripe, 1 / self._frames if warming_up else LEARNING_RATE, cv2.bitwise_not(changed))
        if not warming_up:
            changed_for = self._changed_for[stripe]
            changed_for += 1
            cv2.bitwise_and(changed_for, changed, changed_for)
            if (stale := changed_for >= ABSORB_AFTER).any():
                self.absorb(image, stripe, 1.0, stale.view(np.uint8))
                changed_for[stale] = 0

    def absorb(self, image: Array, region: Region, rate: float, where: Array | None = None) -> None:
        target = image[region]
        if self._curve is not None:  # in the scene's own light
            brighter, darker = cv2.subtract(target, self.image[region]), cv2.subtract(self.image[region], target)
            target = cv2.subtract(cv2.add(self._unlit[region], brighter), darker)
        cv2.accumulateWeighted(target, self._scene[region], rate, where)
        cv2.convertScaleAbs(self._scene[region], self._unlit[region])
        if self._curve is not None:
            cv2.LUT(self._unlit[region], self._curve, self.image[region])


def _is_mild(curve: Array) -> bool:
    return bool(0.6 < curve[0, 100].mean() / 100 < 1.5)
