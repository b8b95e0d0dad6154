"""Whether a camera still sees the place that it is to count."""

import math

from edgecaps_runtime.background.aim import Aim
from edgecaps_runtime.background.signal import Signal, sample_of
from edgecaps_runtime.types import Array, Trouble

INTERVAL = 0.5  # seconds between the frames that are examined


class Sight:
    def __init__(self) -> None:
        self.aim = Aim()
        self._signal = Signal()
        self._due = -math.inf

    def observe(self, image: Array, time: float, *, has_objects: bool, has_meter: bool, has_regions: bool) -> None:
        if time < self._due:
            return
        self._due = time + 0.99 * INTERVAL
        sample = sample_of(image)
        self._signal.observe(sample, time, has_objects=has_objects, has_meter=has_meter)
        if has_regions:  # A camera with nothing drawn on its picture may point where it likes.
            self.aim.observe(sample, time)

    def fault(self) -> tuple[Trouble, float] | None:
        """Returns what is wrong, and since when."""
        if self._signal.trouble:
            return self._signal.trouble, self._signal.since
        return None if self.aim.lost_since is None else (Trouble.MOVED, self.aim.lost_since)
