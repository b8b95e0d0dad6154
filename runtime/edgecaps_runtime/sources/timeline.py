"""Frame times, which follow the stream's own timestamps where those are plausible, and never run backwards."""

from edgecaps_runtime.sources import STALL_SECONDS

# A file's timestamps may jump back by this much, and forward freely. A camera's may jump forward by it, and never back.
MAX_JUMP_SECONDS = 1.0
# How far a camera's timestamps may drift from this machine's clock. Frames buffered during a stall arrive all at once.
MAX_DRIFT_SECONDS = 2 * STALL_SECONDS


class FileTimeline:
    def __init__(self) -> None:
        self._time: float | None = None
        self._offset: float | None = None

    def time_of(self, timestamp: float | None, interval: float) -> float:
        """Returns a frame's time in seconds. `interval` is the expected time since the previous frame."""
        expected = 0.0 if self._time is None else self._time + interval
        if timestamp is None:
            self._time = expected
            return expected
        # Timestamps jump back where files were concatenated, for example.
        if self._offset is None or timestamp + self._offset < expected - interval - MAX_JUMP_SECONDS:
            self._offset = expected - timestamp
        self._time = max(timestamp + self._offset, self._time or 0.0)
        return self._time


class LiveTimeline:
    """Frames arrive in bursts, so arrival times are used only where timestamps are missing, jump or drift too far."""

    def __init__(self) -> None:
        self._time = self._drift = 0.0
        self._last_timestamp: float | None = None
        self._last_arrival: float | None = None

    def time_of(self, timestamp: float | None, now: float) -> float:
        if self._last_arrival is not None:
            step = waited = now - self._last_arrival
            if timestamp is not None and self._last_timestamp is not None:
                stamped = timestamp - self._last_timestamp
                if 0 < stamped < waited + MAX_JUMP_SECONDS and abs(self._drift + stamped - waited) < MAX_DRIFT_SECONDS:
                    step = stamped
            self._time += step
            self._drift = self._drift + step - waited
        self._last_timestamp = timestamp
        self._last_arrival = now
        return self._time
