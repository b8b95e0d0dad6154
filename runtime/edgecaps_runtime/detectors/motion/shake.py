"""Telling an object from a piece of background that the camera's own swaying has moved."""

import cv2

from edgecaps_runtime.detectors.motion.background import Region
from edgecaps_runtime.types import Array

REACH = 5  # pixels
BETTER_FIT = 0.6
ALERT_FRAMES = 20


class ShakeFilter:
    """Template matching is slow, so while the camera seems steady, check one region a frame, round-robin."""

    def __init__(self) -> None:
        self._frames, self._alert_until, self._turn = 0, ALERT_FRAMES, 0

    def next_frame(self, regions: int) -> None:
        self._frames += 1
        self._turn = self._frames % max(regions, 1)

    def explains(self, number: int, region: Region, now: Array, background: Array, distance: float) -> bool:
        """Whether `now`, at `distance` from the background, is much nearer to it a few pixels aside."""
        if self._frames > self._alert_until and number != self._turn:
            return False
        rows, columns = (slice(max(span.start - REACH, 0), span.stop + REACH) for span in region)
        around = background[rows, columns]
        scenery, patch = (cv2.cvtColor(part, cv2.COLOR_BGR2GRAY) for part in (around, now))
        x, y = cv2.minMaxLoc(cv2.matchTemplate(scenery, patch, cv2.TM_SQDIFF))[2]
        if cv2.norm(now, around[y : y + now.shape[0], x : x + now.shape[1]]) >= BETTER_FIT * distance:
            return False
        self._alert_until = self._frames + ALERT_FRAMES
        return True
