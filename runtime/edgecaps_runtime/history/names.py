"""The names in a history: which camera a video belongs to, and the renaming of lines and zones."""

import json
import sqlite3
from collections.abc import Collection

from edgecaps_runtime.counting.zones import Regions

Directions = dict[str, list[str]]  # those that are counted, by line or zone. A zone that reads a display has none.

_LISTED = "(SELECT value FROM json_each(?))"


def camera_name_of(database: sqlite3.Connection, path: str, video: str, typed: str, taken: Collection[str]) -> str:
    """A known video keeps its camera even if it has moved or grown. A new one gets `typed` if free, or else `path`."""
    known = database.execute("SELECT camera FROM runs WHERE video = ? OR path = ? ORDER BY id DESC", (video, path))
    if names := [str(name) for (name,) in known if name not in taken]:
        return names[0]
    return path if database.execute("SELECT 1 FROM runs WHERE camera = ?", (typed,)).fetchone() else typed


def directions_of(regions: Regions) -> Directions:
    zones = {zone.name: ["entries"] if zone.counts else [] for zone in regions.zones if not zone.ignore}
    return {line.name: ["in", "out"] for line in regions.lines} | zones


def rename_region(database: sqlite3.Connection, camera: str, old: str, new: str) -> None:
    rename_in_runs(database, _runs_of(database, camera), old, new)


def rename_in_runs(database: sqlite3.Connection, runs: list[int], old: str, new: str) -> None:
    values = new, old, json.dumps(runs)
    for table in "crossings", "readings":
        database.execute(f"UPDATE {table} SET name = ? WHERE name = ? AND run IN {_LISTED}", values)
    videos = f"(SELECT video FROM runs WHERE id IN {_LISTED})"
    database.execute(f"UPDATE kept_checks SET name = ? WHERE name = ? AND video IN {videos}", values)
    for row, regions in regions_of_runs(database, runs):
        if old in regions:
            regions[new] = regions.pop(old)
            database.execute("UPDATE coverage SET regions = ? WHERE id = ?", (json.dumps(regions), row))


def region_names(database: sqlite3.Connection, camera: str) -> set[str]:
    """Returns the names of all lines and zones that a camera has ever had."""
    return {name for _, regions in regions_of_runs(database, _runs_of(database, camera)) for name in regions}


def regions_of_runs(database: sqlite3.Connection, runs: list[int]) -> list[tuple[int, Directions]]:
    """Returns the id and the regions of each of their rows of `coverage`."""
    rows = database.execute(f"SELECT id, regions FROM coverage WHERE run IN {_LISTED} ORDER BY id", (json.dumps(runs),))
    return [(row, json.loads(regions)) for row, regions in rows]


def _runs_of(database: sqlite3.Connection, camera: str) -> list[int]:
    return [run for (run,) in database.execute("SELECT id FROM runs WHERE camera = ?", (camera,))]
