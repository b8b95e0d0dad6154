"""The two pictures that show the network what moves: the background, and the frame of a moment ago."""

import math
from collections import deque

import cv2
import numpy as np

from edgecaps_runtime.detectors.motion.regions import CELL_HEIGHT, coarse_difference
from edgecaps_runtime.detectors.motion.stabilizer import Stabilizer
from edgecaps_runtime.types import Array

MOMENT = 0.09  # seconds: how far back the earlier frame is, and how often the background learns
FIRST_STEP = 8  # levels that the background moves at first, on top of the 1 that it always does
CHANGED = 12  # levels
SUSPICIOUS, USELESS = 0.01, 0.5  # shares of the picture that have changed
# A camera that has been still for so many seconds is checked only now and then, or when the change grows by a factor.
RESTLESS, RECHECK, JUMP = 3.0, 0.45, 1.25
OUTAGE = 3.0  # seconds


class MotionCues:
    """The background is a running median. It follows a camera that shakes or pans; where it no longer fits, as on a
    camera that travels, both pictures become the frame itself, which tells the network nothing.
    """

    def __init__(self) -> None:
        self.changed: Array = np.zeros((0, 0), np.uint8)  # the cells that differ from the background
        self._background: Array = np.zeros((0, 0, 3), np.uint8)
        self._recent: deque[tuple[float, Array]] = deque(maxlen=32)
        self._began = self._learnt_at = self._checked_at = self._moved_at = -math.inf
        self._usual_share = 0.0

    def __call__(self, image: Array, time: float) -> tuple[Array, Array, Array]:
        """The frame, the background and the earlier frame. None of them is written to afterwards."""
        is_new = image.shape != self._background.shape or not 0 <= time - self._recent[-1][0] < OUTAGE
        if is_new or min(image.shape[:2]) < CELL_HEIGHT:
            self._start_afresh(image, time)
        elif (share := self._compare(image)) > SUSPICIOUS:
            if (
                share > JUMP * self._usual_share
                or time - self._checked_at > RECHECK
                or time - self._moved_at < RESTLESS
            ):
                self._usual_share, self._checked_at = share, time
                self._follow_camera(image, time)
            if cv2.countNonZero(self.changed) > USELESS * self.changed.size:
                self._start_afresh(image, time)
        while len(self._recent) > 1 and time - self._recent[1][0] >= MOMENT:
            self._recent.popleft()
        pictures = image, self._background, self._recent[0][1]
        self._recent.append((time, image))
        if time - self._learnt_at >= MOMENT:
            step = np.full(
                4, round((1 + FIRST_STEP / (1 + time - self._began)) * min((time - self._learnt_at) / 0.1, 5)), float
            )
            lowest, highest = cv2.subtract(self._background, step), cv2.add(self._background, step)
            self._background, self._learnt_at = cv2.min(cv2.max(image, lowest), highest), time
        return pictures

    @property
    def are_blank(self) -> bool:
        """Whether it has just started afresh."""
        return self._recent[-1][0] == self._began

    def _start_afresh(self, image: Array, time: float) -> None:
        self._background, self._began, self._learnt_at, self._moved_at = image, time, time, time
        self._recent.clear()
        self._recent.append((time, image))
        self.changed = np.full((1, 1), 255, np.uint8)  # all of it

    def _compare(self, image: Array) -> float:
        self.changed = cv2.threshold(coarse_difference(image, self._background), CHANGED, 255, cv2.THRESH_BINARY)[1]
        return cv2.countNonZero(self.changed) / self.changed.size

    def _follow_camera(self, image: Array, time: float) -> None:
        stabilizer = Stabilizer()  # with the roles swapped: the old pictures are moved onto the frame
        if stabilizer.follow(self._background, image, CHANGED, time):
            self._background, self._moved_at = stabilizer.aligned(self._background, image), time
            self._recent = deque(((then, stabilizer.aligned(old, image)) for then, old in self._recent), 32)
            self._compare(image)
