"""The peak hour, and the table of movements."""

import sqlite3
from collections import Counter, defaultdict
from typing import Any

from edgecaps_runtime.history.counts import NO_LINE, Counted, counts_between
from edgecaps_runtime.history.database import QUARTER_HOUR

Table = tuple[str, str, list[str], list[list[Any]]]  # a title, a note, headings, and lines in which a float is a share


def peak_hours(database: sqlite3.Connection, start: int, end: int) -> dict[str, tuple[int, float]]:
    """Returns the start of each camera's busiest four quarter hours in a row, and their peak hour factor."""
    edges = range(start + -start % QUARTER_HOUR, end + 1, QUARTER_HOUR)
    if len(edges) < 5:
        return {}
    by_camera: dict[str, Counter[int]] = defaultdict(Counter)
    for (quarter, camera, *_), count in counts_between(database, edges).items():
        by_camera[camera][quarter] += count
    peaks = {}
    for camera, counts in by_camera.items():
        firsts = sorted({min(quarter, len(edges) - 5) for quarter in counts})
        hours = {edges[first]: [counts[first + later] for later in range(4)] for first in firsts}
        began, quarters = max(hours.items(), key=lambda hour: sum(hour[1]))
        peaks[camera] = began, sum(quarters) / (4 * max(quarters))
    return peaks


def movement_table(title: str, moved: Counted, camera: str, names: list[str]) -> Table:
    totals = Counter[tuple[str, str, str]]()
    for key, count in moved.items():
        totals[key[1:4]] += count
    counts = [[totals[camera, origin, destination] for destination in [*names, NO_LINE]] for origin in names]
    lines = [[origin, *own, sum(own)] for origin, own in zip(names, counts, strict=True)]
    note = "Each object counts once, from the first line that it crossed to the last."
    return title, note, ["from", *(f"to {name}" for name in names), "only this line", "total"], lines
