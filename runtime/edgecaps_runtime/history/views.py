"""Each camera's view for reports: its lines and zones, the names of their directions, and a picture."""

import errno
import json
import sqlite3
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.history.database import transaction
from edgecaps_runtime.history.pictures import small_jpeg
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.result import Result
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.system.times import DAY

Views = dict[str, dict[str, Any]]  # by camera: `frame`, `outlines`, `directions` and `jpeg`

MAX_SIDE = 960
_CREATE = """CREATE TABLE IF NOT EXISTS views
(run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE, drawn TEXT, jpeg BLOB, stored REAL, expires REAL)"""
_DROP = "UPDATE views SET jpeg = NULL WHERE expires < ? OR stored < ? OR run IN (SELECT id FROM runs WHERE camera = ?)"
_STORE = "REPLACE INTO views SELECT id, ?, ?, ?, ? FROM runs WHERE camera = ? ORDER BY id DESC LIMIT 1"
_READ = "SELECT camera, drawn, CASE WHEN expires > ? THEN jpeg END FROM views JOIN runs ON id = run ORDER BY run"


def latest_views(database: sqlite3.Connection) -> Views:
    has_views = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'views'").fetchone()
    rows = database.execute(_READ, (time.time(),)) if has_views else []
    return {camera: json.loads(drawn) | {"jpeg": jpeg} for camera, drawn, jpeg in rows}


@dataclass
class ViewWriter(Sink):
    path: Path
    cameras: Sequence[tuple[str, dict[str, dict[str, str]], float]]  # name, directions by line, a picture's most bytes
    picture_days: float

    def write(self, result: Result) -> None:
        camera, directions, max_bytes = self.cameras[result.frame.source]
        directions |= {new: directions.pop(old) for old, new in result.renamed if old in directions}
        size = size_of(result.frame.image)
        drawn = json.dumps({"frame": size, "outlines": result.regions.outlines(), "directions": directions})
        jpeg = small_jpeg(result.frame.image, MAX_SIDE)
        now = time.time()
        lifetime = self.picture_days * DAY
        try:
            with transaction(self.path, writes=True) as database:
                database.execute(_CREATE)
                database.execute(_DROP, (now, now - lifetime, camera))
                database.execute(_STORE, (drawn, jpeg if len(jpeg) <= max_bytes else None, now, now + lifetime, camera))
        except UserError as error:
            raise OSError(errno.EIO, str(error.__cause__ or error)) from error  # The queue tries these again.


@dataclass
class NewViews:
    """Passes on a result when a camera's lines change, and daily, so that its picture is replaced before it expires."""

    sink: Sink
    picture_days: float
    _latest: dict[int, tuple[object, float]] = field(default_factory=dict)  # by source: regions, the next view's time

    def write(self, result: Result) -> None:
        regions, due = self._latest.get(result.frame.source, (None, 0.0))
        if result.regions is not regions or time.monotonic() > due:
            self._latest[result.frame.source] = result.regions, time.monotonic() + min(self.picture_days, 1) * DAY
            self.sink.write(result)

    def close(self) -> None:
        self.sink.close()
