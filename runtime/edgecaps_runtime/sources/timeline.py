"""Frames' times: from the stream's own timestamps where they make sense, and never backwards."""

from edgecaps_runtime.sources import STALL_SECONDS

RESTART = 1.0  # seconds: a timestamp that is further back, or for a camera further ahead, begins a new count
MAX_DRIFT = 2 * STALL_SECONDS  # between a camera's timestamps and the clock. Frames that were buffered come at once


class FileTimeline:
    def __init__(self) -> None:
        self._time: float | None = None
        self._offset: float | None = None

    def time_of(self, timestamp: float | None, interval: float) -> float:
        """`interval` is the usual time from the last frame to this one."""
        expected = 0.0 if self._time is None else self._time + interval
        if timestamp is None:
            self._time = expected
            return expected
        if self._offset is None or timestamp + self._offset < expected - interval - RESTART:  # as in joined files
            self._offset = expected - timestamp
        self._time = max(timestamp + self._offset, self._time or 0.0)
        return self._time


class LiveTimeline:
    """Frames arrive in bursts, so the clock only stands in where timestamps are missing, jump or run off."""

    def __init__(self) -> None:
        self._time = self._ahead = 0.0
        self._last: tuple[float | None, float | None] = None, None

    def time_of(self, timestamp: float | None, now: float) -> float:
        (before, then), self._last = self._last, (timestamp, now)
        if then is None:
            return self._time
        step = waited = now - then
        if timestamp is not None and before is not None:
            stamped = timestamp - before
            if 0 < stamped < waited + RESTART and abs(self._ahead + stamped - waited) < MAX_DRIFT:
                step = stamped
        self._time, self._ahead = self._time + step, self._ahead + step - waited
        return self._time
