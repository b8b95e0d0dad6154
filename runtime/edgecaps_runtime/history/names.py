"""The names in a history: which camera a video belongs to, and the renaming of lines and zones."""

import json
import sqlite3
from collections.abc import Collection


def name_of(database: sqlite3.Connection, path: str, video: str, typed: str, taken: Collection[str]) -> str:
    """Returns the camera name to store a video under.

    A video that is already in the history keeps its camera name, even if its file has moved or grown. A new video gets
    the name `typed`, which is the source as the user wrote it. If another camera already has that name, the video's
    `path` is the name instead.
    """
    known = database.execute("SELECT camera FROM runs WHERE video = ? OR path = ? ORDER BY id DESC", (video, path))
    if names := [str(name) for (name,) in known if name not in taken]:
        return names[0]
    return path if database.execute("SELECT 1 FROM runs WHERE camera = ?", (typed,)).fetchone() else typed


def adopt(database: sqlite3.Connection, video: str, name: str) -> None:
    """Assigns the camera `name` to the rows that a video added before the user gave its camera a name."""
    unnamed, values = "SELECT id FROM runs WHERE video = :video AND NOT is_named", {"video": video, "name": name}
    if database.execute(unnamed, values).fetchone():
        with database:
            for table in "crossings", "readings":
                database.execute(f"UPDATE {table} SET camera = :name WHERE run IN ({unnamed})", values)
            database.execute(f"UPDATE runs SET camera = :name, is_named = 1 WHERE id IN ({unnamed})", values)


def rename_region(database: sqlite3.Connection, camera: str, old: str, new: str) -> None:
    """Renames a line or a zone in all of a camera's stored rows."""
    for table in "crossings", "readings":
        database.execute(f"UPDATE {table} SET name = ? WHERE camera = ? AND name = ?", (new, camera, old))
    for row, regions in _regions_covered(database, camera):
        if old in regions:
            regions[new] = regions.pop(old)
            database.execute("UPDATE coverage SET regions = ? WHERE id = ?", (json.dumps(regions), row))


def region_names(database: sqlite3.Connection, camera: str) -> set[str]:
    """Returns the names of all lines and zones that a camera has ever had."""
    return {name for _, regions in _regions_covered(database, camera) for name in regions}


def _regions_covered(database: sqlite3.Connection, camera: str) -> list[tuple[int, dict[str, list[str]]]]:
    rows = "SELECT coverage.id, regions FROM coverage JOIN runs ON runs.id = run WHERE camera = ?"
    return [(row, json.loads(regions)) for row, regions in database.execute(rows, (camera,))]
