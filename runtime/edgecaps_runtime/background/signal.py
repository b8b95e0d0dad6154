"""Recognition of a picture that has gone dark or frozen, which gives frames and yet shows nothing that passes."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edgecaps_runtime.types import Array, Trouble

SAMPLE_SIZE = 256, 192  # Pixels are picked and not averaged, so that the sensor's noise stays.
TILES = 8


class SignalRules(NamedTuple):
    # A picture is flat if the means of its blocks lie within this many grey levels. The top and the bottom are left
    # out, since a camera writes its clock there. It is dark if it is also under `black`, or has had `detail`.
    flat: int = 5
    black: int = 24
    detail: int = 30
    dark_after: float = 1.5  # seconds
    still: float = 0.005  # of the pixels, which leaves room for a clock
    # A sensor's noise changes `noisy_pixels` of a tile's pixels, in `noisy_tiles` of the tiles. A picture that has been
    # noisy in most of the last `memory` seconds, and then is still for `frozen_after`, is frozen.
    noisy_pixels: float = 0.05
    noisy_tiles: float = 0.4
    memory: float = 4.0
    frozen_after: float = 3.0
    # A strong codec may repeat a quiet yard exactly, but its key frames bring new noise within this many seconds.
    max_unchanged: float = 600.0


RULES = SignalRules()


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
        self.trouble = Trouble.DARK if is_dark else Trouble.FROZEN if is_frozen else None
        self.since = self._flat_since if is_dark else self._still_since
        self._last, self._time = sample, time

    def _is_dark(self, sample: Array, time: float, may_be_empty: bool) -> bool:
        """A display that is off, or a drone in a plain sky, is no fault of a camera that has never shown more."""
        blocks = cv2.resize(sample[24:-24], (32, 18), interpolation=cv2.INTER_AREA)
        if np.ptp(blocks) > RULES.flat:
            self._flat_since, self._contrast = math.inf, float(np.ptp(np.percentile(blocks, [10, 90])))
            return False
        self._flat_since = min(self._flat_since, self._time)
        is_wrong = self._contrast > RULES.detail or (blocks.max() < RULES.black and not may_be_empty)
        return bool(is_wrong and time - self._flat_since >= RULES.dark_after)

    def _is_frozen(self, sample: Array, time: float, has_meter: bool) -> bool:
        if self._last is None:
            return False
        changed = cv2.resize(cv2.compare(sample, self._last, cv2.CMP_NE), (TILES, TILES), interpolation=cv2.INTER_AREA)
        is_changing = changed.mean() > 255 * RULES.still
        self._unchanged_since = math.inf if changed.any() else min(self._unchanged_since, self._time)
        if not is_changing:
            self._still_since = min(self._still_since, self._time)
        elif self._was_changing:  # A single change is a key frame.
            is_noisy = np.mean(changed > 255 * RULES.noisy_pixels) >= RULES.noisy_tiles
            self._noisiness += (is_noisy - self._noisiness) * min((time - self._time) / RULES.memory, 0.3)
            self._still_since = math.inf
        self._was_changing = is_changing
        has_stopped = self._noisiness > 0.5 and time - self._still_since >= RULES.frozen_after
        return bool(has_stopped or (time - self._unchanged_since > RULES.max_unchanged and not has_meter))
