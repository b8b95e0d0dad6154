"""Keeping a slow or failing output out of the loop's way."""

import logging
import queue
import threading
import time
from dataclasses import replace

import numpy as np

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.types import Change, Result

log = logging.getLogger(__name__)

PICTURES_WAITING, RESULTS_WAITING = 8, 2000
GATHER_SECONDS = 0.02  # waking for each of hundreds of results a second costs the loop more than writing them
_NO_PICTURE = np.zeros((0, 0, 3), np.uint8)


class Queued:
    """Runs a sink on its own thread. When it falls behind, live sources skip it and files wait for it."""

    def __init__(self, sink: Sink, name: str, *, live: bool, needs_picture: bool) -> None:
        self.skipped = 0
        self._sink, self._name, self._live, self._needs_picture = sink, name, live, needs_picture
        self._waiting: queue.Queue[Result | None] = queue.Queue(PICTURES_WAITING if needs_picture else RESULTS_WAITING)
        self._owed: list[Change] = []  # the ends of tracks in skipped frames: a sink frees their memory by them
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._work, name="sink", daemon=True)
        self._thread.start()

    def write(self, result: Result) -> None:
        if self._failure and not self._live:  # a file can be run again; a camera's other outputs must go on
            self._raise_failure()
        if not self._needs_picture:
            result = replace(result, frame=replace(result.frame, image=_NO_PICTURE))
        if self._owed:
            result, self._owed = replace(result, changes=self._owed + result.changes), []
        try:
            self._waiting.put(result, block=not self._live or result.closing)
        except queue.Full:
            self._owed = [change for change in result.changes if change.kind == "ended"][-RESULTS_WAITING:]
            if not self.skipped:
                log.warning("%s cannot keep up, and skips frames.", self._name)
            self.skipped += 1

    def close(self) -> None:
        self._waiting.put(None)
        self._thread.join()
        if self.skipped:
            log.warning("%s skipped %d frames.", self._name, self.skipped)
        if self._failure:
            self._raise_failure()

    def _work(self) -> None:
        try:
            try:
                while result := self._waiting.get():
                    self._sink.write(result)
                    if not self._needs_picture and self._waiting.empty():
                        time.sleep(GATHER_SECONDS)
            finally:
                self._sink.close()
        except Exception as error:  # raised again on the loop's thread
            self._failure = error
            if self._live:
                log.error("%s has stopped: %s", self._name, error)
            while result:
                result = self._waiting.get()

    def _raise_failure(self) -> None:
        if isinstance(self._failure, OSError):
            raise UserError(
                f"{self._name} stopped early: {self._failure.strerror}. What it holds is whole; "
                "free some space or write somewhere else."
            )
        assert self._failure
        raise self._failure
