"""The latest frames of a camera, for a model that takes several at once."""

from collections import deque

from edgecaps_runtime.types import Array

INTERVAL = 1 / 15  # seconds between them


class FrameHistory:
    def __init__(self, frames: int) -> None:
        self._frames = frames
        self._kept: deque[tuple[float, Array]] = deque()

    def add(self, image: Array, time: float) -> None:
        kept = self._kept
        if kept and kept[-1][1].shape != image.shape:
            kept.clear()
        if len(kept) > 1 and kept[-1][0] - kept[-2][0] < 0.45 * INTERVAL:  # of a fast camera, some frames will do
            kept.pop()
        kept.append((time, image))
        while time - kept[0][0] > (self._frames - 0.5) * INTERVAL:
            kept.popleft()

    def latest(self) -> list[Array]:
        """From the newest back. Where there is none for a time, the nearest stands in."""
        times = [self._kept[-1][0] - back * INTERVAL for back in range(self._frames)]
        return [min(reversed(self._kept), key=lambda kept: abs(kept[0] - time))[1] for time in times]
