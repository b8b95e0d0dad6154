"""Frame times, which follow the stream's own timestamps where those are plausible, and never run backwards."""

from edgecaps_runtime.sources import STALL_SECONDS

# A jump in the timestamps of more than this is a discontinuity. For a file, this limit applies to backward jumps, and
# forward jumps are accepted. For a camera, this limit applies to forward jumps, and no backward jump is accepted.
MAX_JUMP_SECONDS = 1.0
# A camera's timestamps may drift this many seconds from this machine's clock. The limit is generous because frames that
# were buffered during a stall arrive all at once.
MAX_DRIFT = 2 * STALL_SECONDS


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
    """The frame times of a live source.

    Frames arrive in bursts, so their timestamps are preferred to their arrival times. The arrival time is used only
    where timestamps are missing, jump or drift too far.
    """

    def __init__(self) -> None:
        self._time = self._drift = 0.0
        self._last: tuple[float | None, float | None] = None, None

    def time_of(self, timestamp: float | None, now: float) -> float:
        (before, then), self._last = self._last, (timestamp, now)
        if then is None:
            return self._time
        step = waited = now - then
        if timestamp is not None and before is not None:
            stamped = timestamp - before
            if 0 < stamped < waited + MAX_JUMP_SECONDS and abs(self._drift + stamped - waited) < MAX_DRIFT:
                step = stamped
        self._time, self._drift = self._time + step, self._drift + step - waited
        return self._time
