"""A queue and a thread that keep a slow or failing sink from holding up the loop."""

import logging
import math
import threading
import time
from collections import deque
from contextlib import closing
from dataclasses import replace

import numpy as np

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.result import Result
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.types import Change

log = logging.getLogger(__name__)

PICTURES_WAITING, RESULTS_WAITING, LIVE_RESULTS_WAITING = 8, 2000, 30_000
GATHER_SECONDS = 0.02  # Waking the thread for each of hundreds of results a second costs more than writing them.
PATIENCE = 3.0  # seconds without progress, after which a run that was told to stop gives up on a sink
RETRY_SECONDS = 0.5
FILE_RETRY_SECONDS = 6.0  # A failed write is tried again for this long, or for ever while a camera runs.
STALLED_SECONDS = 5.0  # A write that takes longer counts as failing.
_NO_PICTURE = np.zeros((0, 0, 3), np.uint8)


class Queued:
    """Runs a sink on a thread. The sink must leave no trace of a write that raises an OSError.

    The loop waits for a sink that falls behind, unless a source is a live camera: then the sink skips frames. A sink
    that needs no pixels has a much longer queue, and `close` raises a UserError if it skipped any.
    """

    def __init__(
        self, sink: Sink, name: str, stop: threading.Event, *, needs_picture: bool, fails_alone: bool = False
    ) -> None:
        self.skipped = 0
        self._sink = sink
        self._name = name
        self._stop = stop
        self._needs_picture = needs_picture
        self._fails_alone = fails_alone  # Otherwise a sink that fails for good ends a run of recorded input.
        self._waiting: deque[Result] = deque()  # The oldest stays here while it is being written.
        # The track events and the renamings of skipped frames are delivered with a later result.
        self._pending_changes: deque[Change] = deque(maxlen=LIVE_RESULTS_WAITING)
        self._pending_renames: dict[int, list[tuple[str, str]]] = {}
        self._changed = threading.Condition()
        self._progress_at = time.monotonic()
        self._failure: Exception | None = None  # which ended the thread
        self._error: OSError | None = None  # of the write that is being tried again
        self._has_camera = self._is_closing = self._has_ended = self._has_lost_frames = False
        threading.Thread(target=self._work, name="sink", daemon=True).start()

    def problem(self) -> str | None:
        if error := self._failure or self._error:
            return getattr(error, "strerror", None) or str(error)
        is_stalled = self._waiting and time.monotonic() - self._progress_at > STALLED_SECONDS
        return "it is locked, or does not answer" if is_stalled else None

    def write(self, result: Result) -> None:
        self._has_camera |= result.frame.live
        if self._failure:
            if self._has_camera or self._fails_alone:
                return
            self._raise(self._failure)
        if not self._needs_picture:
            result = replace(result, frame=replace(result.frame, image=_NO_PICTURE))
        with self._changed:
            if not self._waiting:
                self._progress_at = time.monotonic()
            if not result.frame.is_last and not self._has_room():
                self._skip(result)
                return
            renamed = self._pending_renames.pop(result.frame.source, [])
            if renamed or self._pending_changes:
                changes = [*self._pending_changes, *result.changes]
                result = replace(result, changes=changes, renamed=renamed + result.renamed)
            self._waiting.append(result)
            self._pending_changes.clear()
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._is_closing = True
            self._progress_at = time.monotonic()
            self._changed.notify_all()
            while not self._has_ended and not self._is_given_up():
                self._changed.wait(0.1)
            unwritten = sum(not result.closing for result in self._waiting)
        if error := self._failure or self._error:
            self._raise(error)
        if unwritten or self._has_lost_frames:
            raise UserError(
                f"{self._name} did not keep up, and lacks {unwritten + self.skipped:,} frames. "
                "Check what reads it, or write to a faster disk."
            )
        if self.skipped:
            log.warning("%s skipped %d frames.", self._name, self.skipped)

    def _has_room(self) -> bool:
        """Waits for room first, unless that would hold up a live camera."""
        most = LIVE_RESULTS_WAITING if self._has_camera else RESULTS_WAITING
        if self._needs_picture:
            most = PICTURES_WAITING
        while len(self._waiting) >= most and not (self._has_camera or self._has_ended or self._stop.is_set()):
            self._changed.wait(0.1)
        return len(self._waiting) < most or not self._has_camera

    def _is_given_up(self) -> bool:
        return self._stop.is_set() and bool(self._waiting) and time.monotonic() - self._progress_at > PATIENCE

    def _skip(self, result: Result) -> None:
        self._pending_changes += result.changes
        self._pending_renames.setdefault(result.frame.source, []).extend(result.renamed)
        self._has_lost_frames |= not self._needs_picture or bool(self._error)
        if not self.skipped:
            log.warning("%s cannot keep up, and skips frames.", self._name)
        self.skipped += 1

    def _work(self) -> None:
        try:
            with closing(self._sink):
                while self._write_next():
                    if not self._needs_picture and not self._waiting:
                        time.sleep(GATHER_SECONDS)
        except Exception as error:  # It is raised again on the loop's thread.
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
        self._write_until_it_works(self._waiting[0])
        with self._changed:
            self._waiting.popleft()
            self._progress_at = time.monotonic()
            self._changed.notify_all()
        return True

    def _write_until_it_works(self, result: Result) -> None:
        deadline = math.inf
        while True:
            try:
                self._sink.write(result)
                break
            except BrokenPipeError:  # Its reader has gone for good.
                raise
            except OSError as error:
                if not self._error:
                    log.warning("%s cannot be written (%s). Trying again.", self._name, error.strerror)
                self._error = error
                if self._is_closing or not self._has_camera:
                    deadline = min(deadline, time.monotonic() + FILE_RETRY_SECONDS)
                if time.monotonic() > deadline:
                    raise
                time.sleep(RETRY_SECONDS)
        if self._error:
            log.info("%s is written again.", self._name)
            self._error = None

    def _raise(self, failure: Exception) -> None:
        if isinstance(failure, OSError):
            raise UserError(
                f"{self._name} stopped early: {failure.strerror}. What it holds is whole; "
                "free some space or write somewhere else."
            )
        raise failure
