"""Which camera a video belongs to, where its user has not always said."""

import sqlite3
from collections.abc import Collection


def name_of(database: sqlite3.Connection, path: str, video: str, typed: str, taken: Collection[str]) -> str:
    """A video keeps its camera when it is moved or grows. Another one that is `typed` the same goes by its `path`."""
    known = database.execute("SELECT camera FROM runs WHERE video = ? OR path = ? ORDER BY id DESC", (video, path))
    if names := [str(name) for (name,) in known if name not in taken]:
        return names[0]
    return path if database.execute("SELECT 1 FROM runs WHERE camera = ?", (typed,)).fetchone() else typed


def adopt(database: sqlite3.Connection, video: str, name: str) -> None:
    """Gives a camera's name to what its video added before it had one."""
    unnamed, values = "SELECT id FROM runs WHERE video = :video AND NOT is_named", {"video": video, "name": name}
    if database.execute(unnamed, values).fetchone():
        with database:
            for table in "crossings", "readings":
                database.execute(f"UPDATE {table} SET camera = :name WHERE run IN ({unnamed})", values)
            database.execute(f"UPDATE runs SET camera = :name, is_named = 1 WHERE id IN ({unnamed})", values)
