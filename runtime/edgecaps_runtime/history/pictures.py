"""A history's pictures, and the limits on their space and on their age, since they may show people."""

import math
import sqlite3
import time

import cv2

from edgecaps_runtime.history.clock import EARLIEST
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.system.times import DAY
from edgecaps_runtime.types import Array

DEFAULT_BYTES = 500 * 2**20
OVERHEAD = 1.25  # A picture takes about this many times its own size in the database file.
EXPIRY_INTERVAL = 3600  # seconds
JPEG_QUALITY = 80


def small_jpeg(image: Array, max_side: int) -> bytes:
    scale = min(max_side / max(size_of(image)), 1)
    size = [max(round(side * scale), 1) for side in size_of(image)]
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


class Pictures:
    def __init__(self, database: sqlite3.Connection, most_bytes: float | None, days: float) -> None:
        self._database = database
        self._days = days
        self._expired_at = -math.inf
        self._bytes = self._measure()
        # Without a given budget, the pictures that an earlier run stored under a larger one still fit.
        self._budget = max(DEFAULT_BYTES / OVERHEAD, self._bytes) if most_bytes is None else most_bytes / OVERHEAD

    def tidy(self, added_bytes: int) -> None:
        if time.monotonic() - self._expired_at > EXPIRY_INTERVAL:
            self._expire()
        self._bytes += added_bytes
        if added_bytes and self._bytes > self._budget and self._measure() > self._budget:
            self._make_room()

    def _expire(self) -> None:
        """A picture with no date, or one from before the clock was set, is dated now."""
        now = time.time()
        self._expired_at = time.monotonic()
        self._database.execute("UPDATE pictures SET stored = ? WHERE stored < ?", (now, min(EARLIEST, now - DAY)))
        self._database.execute("DELETE FROM pictures WHERE stored < ? AND crossing NOT NULL", (now - self._days * DAY,))

    def _measure(self) -> int:
        self._bytes = int(self._database.execute("SELECT total(length(jpeg)) FROM pictures").fetchone()[0])
        return self._bytes

    def _make_room(self) -> None:
        """Deletes the oldest pictures until the rest fit in 95% of the budget, so that deletion is seldom needed."""
        sums = "SELECT id, sum(length(jpeg)) OVER (ORDER BY id DESC) AS newer FROM pictures"
        newest_unwanted = f"SELECT max(id) FROM ({sums}) WHERE newer > ?"
        self._database.execute(f"DELETE FROM pictures WHERE id <= ({newest_unwanted})", (0.95 * self._budget,))
        self._measure()
