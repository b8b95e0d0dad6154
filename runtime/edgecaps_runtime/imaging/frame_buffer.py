"""The latest frames of a camera, for a model that takes crops of several frames at once."""

from collections import deque

from edgecaps_runtime.types import Array

INTERVAL = 1 / 15  # The frames that a model takes are this many seconds apart.


class FrameBuffer:
    def __init__(self, frames: int) -> None:
        self._frames = frames
        self._kept: deque[tuple[float, Array]] = deque()

    def add(self, image: Array, time: float) -> None:
        kept = self._kept
        if kept and kept[-1][1].shape != image.shape:
            kept.clear()
        # A fast camera gives more frames than are needed, so frames that are too close together are dropped.
        if len(kept) > 1 and kept[-1][0] - kept[-2][0] < 0.45 * INTERVAL:
            kept.pop()
        kept.append((time, image))
        while time - kept[0][0] > (self._frames - 0.5) * INTERVAL:
            kept.popleft()

    def latest(self) -> list[Array]:
        """Returns frames that are INTERVAL apart, newest first.

        Where no stored frame has exactly the wanted time, the frame nearest in time is used.
        """
        times = [self._kept[-1][0] - back * INTERVAL for back in range(self._frames)]
        return [min(reversed(self._kept), key=lambda kept: abs(kept[0] - time))[1] for time in times]
