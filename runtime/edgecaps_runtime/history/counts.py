"""A history's counts, by interval."""

import bisect
import itertools
import math
import sqlite3
from collections import Counter
from collections.abc import Sequence
from operator import itemgetter

from edgecaps_runtime.history.database import QUARTER_HOUR

Counted = Counter[tuple[int, str, str, str, str]]  # by the interval's index, camera, line or zone, direction and label

NO_LINE = ""  # where a track went that crossed only once
MAX_MOVEMENT_SECONDS = 3600  # A track's crossings are searched for this long before and after the intervals.

_SUMS = """
SELECT CAST(time AS INTEGER) / :step * :step AS since, camera, name, direction, label, {amount} FROM {table}
WHERE time >= :began AND time < :ended GROUP BY since, camera, name, direction, label HAVING {amount}
"""
_OF_LINES = """
SELECT run, track, time, camera, name, label FROM crossings
WHERE time >= ? AND time < ? AND direction != 'entries' ORDER BY run, track, id
"""


def counts_between(database: sqlite3.Connection, edges: Sequence[int]) -> Counted:
    step = math.gcd(*edges)
    if step % QUARTER_HOUR:
        query = _SUMS.format(table="crossings", amount="count(*)")
    else:
        query = _SUMS.format(table="quarter_hours", amount="sum(count)")
    limits = {"step": step, "began": edges[0], "ended": edges[-1]}
    counted = Counted()
    for since, camera, name, direction, label, count in database.execute(query, limits):
        counted[bisect.bisect(edges, since) - 1, camera, name, direction, label] += count
    return +counted


def movements_between(database: sqlite3.Connection, edges: Sequence[int]) -> Counted:
    """Counts the tracks by their first and last line, in the interval of the first."""
    rows = database.execute(_OF_LINES, (edges[0] - MAX_MOVEMENT_SECONDS, edges[-1] + MAX_MOVEMENT_SECONDS))
    counted = Counted()
    for _, of_track in itertools.groupby(rows, itemgetter(0, 1)):
        first, *later = of_track
        _, _, time, camera, origin, label = first
        if edges[0] <= time < edges[-1]:
            *_, destination, label = later[-1] if later else (NO_LINE, label)
            counted[bisect.bisect(edges, time) - 1, camera, origin, destination, label] += 1
    return counted
