"""Queries for the state that a camera resumes from: its totals and its meters' latest readings."""

import sqlite3
from collections.abc import Sequence

from edgecaps_runtime.history.database import QUARTER_HOUR
from edgecaps_runtime.types import PastReading, SavedState

MAX_RECALLED_READINGS = 200  # for each meter

_TOTALS = """
SELECT name, direction, label, sum(count), sum(seconds) FROM (
    SELECT name, direction, label, count, seconds FROM quarter_hours WHERE camera = :camera AND time < :quarter
    UNION ALL
    SELECT name, direction, label, 1, seconds FROM crossings
    WHERE camera = :camera AND time >= :quarter AND time < :before
) GROUP BY name, direction, label HAVING sum(count)
"""
# A reading lasts until the next reading, or until its run ends.
_READINGS = """
SELECT text, time, (SELECT max(ended) FROM coverage WHERE run = readings.run) FROM readings
WHERE camera = ? AND name = ? AND time < ? ORDER BY time DESC LIMIT ?
"""


def saved_state(
    database: sqlite3.Connection, camera: str, meters: Sequence[str], before: float, now: float
) -> SavedState:
    """Returns a camera's state up to the time `before`. The readings' times are relative to `now`."""
    totals: dict[tuple[str, str, str], float] = {}
    limits = {"camera": camera, "before": before, "quarter": before // QUARTER_HOUR * QUARTER_HOUR}
    for name, direction, label, count, seconds in database.execute(_TOTALS, limits):
        totals[name, direction, label] = count
        if direction == "entries":
            totals[name, "seconds", label] = seconds
    return SavedState(totals, {name: _readings(database, camera, name, before, now) for name in meters})


def _readings(database: sqlite3.Connection, camera: str, name: str, before: float, now: float) -> list[PastReading]:
    past = []
    following = now
    for text, time, run_ended in database.execute(_READINGS, (camera, name, before, MAX_RECALLED_READINGS)):
        if text is not None:
            past.append(PastReading(text, min(time, now) - now, min(following, run_ended or time) - now))
        following = min(time, now)
    return past[::-1]
