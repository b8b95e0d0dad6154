"""Changes to whole runs: a video has one start, one camera and one name for each line, which are its latest run's."""

import json
import sqlite3
from collections.abc import Collection
from dataclasses import dataclass, field

from edgecaps_runtime.counting.zones import Regions
from edgecaps_runtime.history.bookmarks import Bookmark
from edgecaps_runtime.history.names import directions_of, regions_of_runs, rename_in_runs
from edgecaps_runtime.sources import Start

TOLERANCE = 1e-3  # seconds

_OVERLAPS = """
SELECT 1 FROM coverage AS own, coverage AS other JOIN runs ON runs.id = other.run
WHERE own.run = :run AND camera = :camera AND video IS NOT :video
AND other.ended > own.began + :tolerance AND other.began < own.ended - :tolerance
"""


@dataclass(frozen=True)
class Watched:
    camera: str
    is_named: bool  # by the user
    path: str | None = None  # Only a file has this and the next two.
    video: str | None = None  # a digest of the content
    start: float | None = None
    regions: Regions = field(default_factory=Regions)
    classes: Collection[str] = ()
    is_guessed: bool = False  # Nothing stated `start`.
    bookmark: Bookmark | None = None  # for a folder of videos


def add_run(database: sqlite3.Connection, watched: Watched) -> int:
    outlines = json.dumps(watched.regions.outlines())
    classes = json.dumps(list(watched.classes))
    values = watched.camera, watched.is_named, watched.path, watched.video, watched.start, outlines, classes
    insert = "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)"
    return int(database.execute(insert, (*values, watched.is_guessed)).lastrowid or 0)


def stored_start(database: sqlite3.Connection, video: str) -> Start | None:
    query = "SELECT start, is_guessed FROM runs WHERE video = ? AND start IS NOT NULL ORDER BY id DESC"
    row = database.execute(query, (video,)).fetchone()
    return Start(row[0], "its earlier run", bool(row[1])) if row else None


def move_earlier_runs(database: sqlite3.Connection, watched: Watched, beside: Collection[str] = ()) -> int:
    """Gives a video's earlier runs its present start, camera and names, so that this run replaces their rows.

    Runs of the cameras `beside` it, which one command watches together, are left alone. Returns how many were moved.
    """
    query = "SELECT id, camera, start FROM runs WHERE video = ? AND start IS NOT NULL"
    earlier = [row for row in database.execute(query, (watched.video,)) if row[1] not in beside]
    moved = [(run, start) for run, camera, start in earlier if (camera, start) != (watched.camera, watched.start)]
    for run, start in moved:
        shift_run(database, run, watched.start - start)
        for table in "crossings", "readings":
            database.execute(f"UPDATE {table} SET camera = ? WHERE run = ?", (watched.camera, run))
        values = watched.camera, watched.is_named, watched.start, run
        database.execute("UPDATE runs SET camera = ?, is_named = ?, start = ? WHERE id = ?", values)
    database.execute("UPDATE runs SET is_guessed = ? WHERE video = ?", (watched.is_guessed, watched.video))
    keys = {"camera": watched.camera, "video": watched.video, "tolerance": TOLERANCE}
    runs = [run for run, _, _ in earlier]
    # What the camera already has of those hours stays, and this run fills in the rest.
    if any(database.execute(_OVERLAPS, keys | {"run": run}).fetchone() for run, _ in moved):
        remove_runs(database, runs)
    else:
        _follow_renaming(database, watched, runs)
    return len(moved)


def shift_run(database: sqlite3.Connection, run: int, seconds: float) -> None:
    for table in "crossings", "readings":
        database.execute(f"UPDATE {table} SET time = time + ? WHERE run = ?", (seconds, run))
    database.execute("UPDATE coverage SET began = began + ?, ended = ended + ? WHERE run = ?", (seconds, seconds, run))


def remove_runs(database: sqlite3.Connection, runs: Collection[int]) -> None:
    rows = [(run,) for run in runs]
    for table in "crossings", "readings", "coverage":
        database.executemany(f"DELETE FROM {table} WHERE run = ?", rows)
    database.executemany("DELETE FROM runs WHERE id = ?", rows)


def _follow_renaming(database: sqlite3.Connection, watched: Watched, runs: list[int]) -> None:
    """A name that has left the config was renamed if a new name lies where it lay, or if that place is not known."""
    now = directions_of(watched.regions)
    outlines = watched.regions.outlines()
    before = {name: kinds for _, regions in regions_of_runs(database, runs) for name, kinds in regions.items()}
    old_outlines: dict[str, object] = {}
    for run in runs:
        old_outlines |= json.loads(database.execute("SELECT outlines FROM runs WHERE id = ?", (run,)).fetchone()[0])
    old_names = [name for name in before if name not in now]
    new_names = [name for name in now if name not in before]
    for old in old_names:
        for new in new_names:
            if now[new] == before[old] and (old not in old_outlines or old_outlines[old] == outlines[new]):
                new_names.remove(new)
                rename_in_runs(database, runs, old, new)
                break
