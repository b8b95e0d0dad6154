"""The latest frames of a camera, for a model that takes crops of several frames at once."""

from collections import deque

from edgecaps_runtime.types import Array

INTERVAL = 1 / 15  # seconds between the frames that a model takes


class FrameBuffer:
    def __init__(self, frames: int) -> None:
        self._frames = frames
        self._kept: deque[tuple[float, Array]] = deque()  # time and image, oldest first

    def add(self, image: Array, time: float) -> None:
        kept = self._kept
        if kept and kept[-1][1].shape != image.shape:
            kept.clear()
        if len(kept) > 1 and kept[-1][0] - kept[-2][0] < 0.45 * INTERVAL:  # A fast camera gives more than is needed.
            kept.pop()
        kept.append((time, image))
        while time - kept[0][0] > (self._frames - 0.5) * INTERVAL:
            kept.popleft()

    def latest(self) -> list[Array]:
        """Returns the frames that are nearest to being INTERVAL apart, newest first."""
        newest = self._kept[-1][0]
        return [self._nearest(newest - back * INTERVAL) for back in range(self._frames)]

    def _nearest(self, time: float) -> Array:
        return min(reversed(self._kept), key=lambda kept: abs(kept[0] - time))[1]
