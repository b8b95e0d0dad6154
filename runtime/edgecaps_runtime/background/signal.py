"""Recognition of a picture that has gone dark or frozen, which gives frames and yet shows nothing that passes."""

import math

import cv2
import numpy as np

from edgecaps_runtime.types import Array, Trouble

SAMPLE_SIZE = 256, 192  # Pixels are picked and not averaged, so that the sensor's noise stays.
# A picture is flat if the means of its blocks lie within FLAT grey levels. It is dark if it is also under BLACK, or has
# had a contrast of over DETAIL.
FLAT, BLACK, DETAIL = 5, 24, 30
DARK_AFTER = 1.5  # seconds
STILL_SHARE = 0.005  # of the pixels, which leaves room for a clock
# A sensor's noise changes NOISY_PIXELS of a tile's pixels, in NOISY_TILES of the tiles. A picture that has been noisy
# in most of the last MEMORY seconds, and then is still for FROZEN_AFTER, is frozen.
TILES = 8
NOISY_PIXELS, NOISY_TILES = 0.05, 0.4
MEMORY, FROZEN_AFTER = 4.0, 3.0
# A strong codec may repeat a quiet yard exactly, but its key frames bring new noise within this many seconds.
MAX_UNCHANGED = 600.0


def sample_of(image: Array) -> Array:
    return cv2.cvtColor(cv2.resize(image, SAMPLE_SIZE, interpolation=cv2.INTER_NEAREST), cv2.COLOR_BGR2GRAY)


class Signal:
    def __init__(self) -> None:
        self.trouble: Trouble | None = None
        self.since = 0.0  # when the trouble began, which is before it is recognized
        self._last: Array | None = None
        self._time = self._noisiness = self._contrast = 0.0
        self._flat_since = self._still_since = self._unchanged_since = math.inf
        self._was_changing = False

    def observe(self, sample: Array, time: float, *, has_objects: bool, has_meter: bool) -> None:
        is_dark = self._is_dark(sample, time, has_objects or has_meter)
        is_frozen = self._is_frozen(sample, time, has_meter)
        if is_dark:
            self.trouble = Trouble.DARK
            self.since = self._flat_since
        else:
            self.trouble = Trouble.FROZEN if is_frozen else None
            self.since = self._still_since
        self._last = sample
        self._time = time

    def _is_dark(self, sample: Array, time: float, may_be_empty: bool) -> bool:
        """A display that is off, or a drone in a plain sky, is no fault of a camera that has never shown more."""
        # The top and the bottom are left out, since a camera writes its clock there.
        blocks = cv2.resize(sample[24:-24], (32, 18), interpolation=cv2.INTER_AREA)
        if np.ptp(blocks) > FLAT:
            self._flat_since = math.inf
            self._contrast = float(np.ptp(np.percentile(blocks, [10, 90])))
            return False
        self._flat_since = min(self._flat_since, self._time)
        is_wrong = self._contrast > DETAIL or (blocks.max() < BLACK and not may_be_empty)
        return bool(is_wrong and time - self._flat_since >= DARK_AFTER)

    def _is_frozen(self, sample: Array, time: float, has_meter: bool) -> bool:
        if self._last is None:
            return False
        changed = cv2.resize(cv2.compare(sample, self._last, cv2.CMP_NE), (TILES, TILES), interpolation=cv2.INTER_AREA)
        is_changing = changed.mean() > 255 * STILL_SHARE
        self._unchanged_since = math.inf if changed.any() else min(self._unchanged_since, self._time)
        if not is_changing:
            self._still_since = min(self._still_since, self._time)
        elif self._was_changing:  # A single change is a key frame.
            is_noisy = np.mean(changed > 255 * NOISY_PIXELS) >= NOISY_TILES
            self._noisiness += (is_noisy - self._noisiness) * min((time - self._time) / MEMORY, 0.3)
            self._still_since = math.inf
        self._was_changing = is_changing
        has_stopped = self._noisiness > 0.5 and time - self._still_since >= FROZEN_AFTER
        return bool(has_stopped or (time - self._unchanged_since > MAX_UNCHANGED and not has_meter))
