"""A queue and a thread that keep a slow or failing sink from holding up the loop."""

import logging
import threading
import time
from collections import deque
from dataclasses import replace

import numpy as np

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.result import Result
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.types import Change

log = logging.getLogger(__name__)

PICTURES_WAITING, RESULTS_WAITING, LIVE_RESULTS_WAITING = 8, 2000, 30_000
# The thread sleeps this long to let results accumulate. There may be hundreds of results a second. Waking the thread
# for each result would cost the loop more time than it would spend on writing the result.
GATHER_SECONDS = 0.02
PATIENCE = 3.0  # A run that was told to stop gives up on a sink after this many seconds without progress.
_NO_PICTURE = np.zeros((0, 0, 3), np.uint8)


class Queued:
    """A wrapper that runs a sink on its own thread.

    When the sink falls behind, the loop waits for it if all sources are recorded input, such as videos. If any source
    is a live camera, the sink skips frames instead. A sink that does not need the frames' pixels has a much longer
    queue. If such a sink still skips frames, `close` raises a UserError.
    """

    def __init__(
        self, sink: Sink, name: str, stop: threading.Event, *, needs_picture: bool, fails_alone: bool = False
    ) -> None:
        """Starts the sink's thread.

        If the sink fails, a run whose sources are all recorded input, such as videos, ends at once, unless
        `fails_alone` is set. A failing sink never ends a run that has a live camera.
        """
        self._fails_alone = fails_alone
        self.skipped = 0
        self._sink, self._name, self._stop, self._needs_picture = sink, name, stop, needs_picture
        self._waiting: deque[Result] = deque()  # The oldest result stays in the queue while it is being written.
        # The track events of skipped frames, such as "began" and "ended", are kept here, and are delivered with the
        # next result.
        self._pending_changes: deque[Change] = deque(maxlen=LIVE_RESULTS_WAITING)
        self._changed, self._progress_at = threading.Condition(), time.monotonic()
        self._failure: Exception | None = None
        self._has_camera = self._is_closing = self._has_ended = False
        threading.Thread(target=self._work, name="sink", daemon=True).start()

    def write(self, result: Result) -> None:
        self._has_camera |= result.frame.live
        if self._failure:
            if self._has_camera or self._fails_alone:
                return
            self._raise_failure()
        if not self._needs_picture:
            result = replace(result, frame=replace(result.frame, image=_NO_PICTURE))
        with self._changed:
            if not self._waiting:
                self._progress_at = time.monotonic()
            if not result.closing and not self._has_room():
                self._skip(result)
                return
            self._waiting.append(
                replace(result, changes=[*self._pending_changes, *result.changes]) if self._pending_changes else result
            )
            self._pending_changes.clear()
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._is_closing, self._progress_at = True, self._progress_at if self._waiting else time.monotonic()
            self._changed.notify_all()
            while not self._has_ended and not self._is_given_up():
                self._changed.wait(0.1)
            unwritten = sum(not result.closing for result in self._waiting)
        if self._failure:
            self._raise_failure()
        if unwritten or (self.skipped and not self._needs_picture):
            raise UserError(
                f"{self._name} did not keep up, and lacks {unwritten + self.skipped:,} frames. "
                "Check what reads it, or write to a faster disk."
            )
        if self.skipped:
            log.warning("%s skipped %d frames.", self._name, self.skipped)

    def _has_room(self) -> bool:
        """Returns whether a result may be queued. Waits for room first, unless waiting would hold up a live camera."""
        most = (
            PICTURES_WAITING if self._needs_picture else LIVE_RESULTS_WAITING if self._has_camera else RESULTS_WAITING
        )
        while len(self._waiting) >= most and not (self._has_camera or self._has_ended or self._stop.is_set()):
            self._changed.wait(0.1)
        return len(self._waiting) < most or not self._has_camera

    def _is_given_up(self) -> bool:
        return self._stop.is_set() and bool(self._waiting) and time.monotonic() - self._progress_at > PATIENCE

    def _skip(self, result: Result) -> None:
        self._pending_changes += result.changes
        if not self.skipped:
            log.warning("%s cannot keep up, and skips frames.", self._name)
        self.skipped += 1

    def _work(self) -> None:
        try:
            try:
                while self._write_next():
                    if not self._needs_picture and not self._waiting:
                        time.sleep(GATHER_SECONDS)
            finally:
                self._sink.close()
        except Exception as error:  # The error is raised again on the loop's thread.
            self._failure = error
            if self._has_camera or self._fails_alone:
                log.error("%s has stopped: %s", self._name, error)
        with self._changed:
            self._has_ended = True
            self._changed.notify_all()

    def _write_next(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._is_closing)
            if not self._waiting:
                return False
        self._sink.write(self._waiting[0])
        with self._changed:
            self._waiting.popleft()
            self._progress_at = time.monotonic()
            self._changed.notify_all()
        return True

    def _raise_failure(self) -> None:
        if isinstance(self._failure, OSError):
            raise UserError(
                f"{self._name} stopped early: {self._failure.strerror}. What it holds is whole; "
                "free some space or write somewhere else."
            )
        assert self._failure
        raise self._failure
