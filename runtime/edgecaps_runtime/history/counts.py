"""A history's counts, by interval."""

import bisect
import itertools
import math
import sqlite3
from collections import Counter
from collections.abc import Sequence
from operator import itemgetter

from edgecaps_runtime.history.database import QUARTER_HOUR

# The key is the interval's index, the camera, the name of the line or zone, the direction and the label.
Counted = Counter[tuple[int, str, str, str, str]]

# A track's crossings are searched for up to this long before and after the report's time range.
MAX_MOVEMENT_SECONDS = 3600

_SUMS = """
SELECT CAST(time AS INTEGER) / :step * :step AS since, camera, name, direction, label, {amount} FROM {table}
WHERE time >= :began AND time < :ended GROUP BY since, camera, name, direction, label HAVING {amount}
"""
_OF_LINES = """
SELECT run, track, time, camera, name, label FROM crossings
WHERE time >= ? AND time < ? AND direction != 'entries' ORDER BY run, track, id
"""


def counts_between(database: sqlite3.Connection, edges: Sequence[int]) -> Counted:
    """Returns the counts in each interval between the `edges`."""
    step, counted = math.gcd(*edges), Counted()
    table, amount = ("crossings", "count(*)") if step % QUARTER_HOUR else ("quarter_hours", "sum(count)")
    limits = {"step": step, "began": edges[0], "ended": edges[-1]}
    for since, camera, name, direction, label, count in database.execute(
        _SUMS.format(table=table, amount=amount), limits
    ):
        counted[bisect.bisect(edges, since) - 1, camera, name, direction, label] += count
    return +counted


def movements_between(database: sqlite3.Connection, edges: Sequence[int]) -> Counted:
    """Counts the tracks that crossed lines at least twice, by the first and the last line that each crossed.

    A track is counted in the interval of its first crossing.
    """
    rows, counted = (
        database.execute(_OF_LINES, (edges[0] - MAX_MOVEMENT_SECONDS, edges[-1] + MAX_MOVEMENT_SECONDS)),
        Counted(),
    )
    for _, of_track in itertools.groupby(rows, itemgetter(0, 1)):
        (_, _, time, camera, origin, *_), *later = of_track
        if later and edges[0] <= time < edges[-1]:
            *_, destination, label = later[-1]
            counted[bisect.bisect(edges, time) - 1, camera, origin, destination, label] += 1
    return counted
