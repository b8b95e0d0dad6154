"""The rows that one camera adds to a history in one run."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from edgecaps_runtime.types import UNKNOWN, Frame, Result

GAP_SECONDS, GAP_FRAMES = 3.0, 3  # A camera that gave no result for longer than both of these was not covered.
TOLERANCE = 1e-3  # seconds

_OTHERS = """
SELECT regions FROM coverage JOIN runs ON runs.id = run
WHERE camera = :camera AND run != :run AND began <= :time AND ended > :time + :after
"""
_REPLACED = """
DELETE FROM {table} WHERE time >= :began AND time < :ended AND camera = :camera AND run != :run
AND name IN (SELECT key FROM json_each(:regions))
"""
# A run that is stopped counts whatever is on a line in its last frame. A run that goes on past that frame counts it
# later, so it replaces the rows of that one frame.
_IN_LAST_FRAME = """
AND NOT EXISTS (SELECT 1 FROM coverage WHERE run = {table}.run AND began <= time AND ended > time + :frame)
"""


@dataclass(frozen=True)
class Watched:
    camera: str
    file: str | None  # the absolute path of a video
    regions: Mapping[str, Sequence[str]]  # the directions of each line and zone; a zone that reads has none


class CameraRows:
    def __init__(self, database: sqlite3.Connection, watched: Watched, *, replaces: bool) -> None:
        """Where a file's hours are in the history already, it `replaces` their rows or else adds none."""
        self.repeated = 0  # the rows that were left out for that reason
        self._database, self._watched, self._replaces = database, watched, replaces
        self._own: dict[str, object] = {"camera": watched.camera, "regions": json.dumps(watched.regions)}
        insert = "INSERT INTO runs (camera, file, regions) VALUES (:camera, :file, :regions)"
        self._own["run"] = database.execute(insert, self._own | {"file": watched.file}).lastrowid
        self._span: int | None = None  # its current row of coverage
        self._latest = self._covered_to = 0.0
        self._unsettled: dict[int, list[int | None]] = {}  # for each track, the rows whose label may yet change
        self._visits: dict[tuple[int, str], int | None] = {}  # the row of each track that is in a zone
        self._readings: dict[str, str | None] = {}

    def add(self, result: Result) -> None:
        self._cover(result.frame, is_end=result.frame.is_last or result.closing)
        for name, direction, track, label in (*result.crossings, *result.entries):
            if self._is_new(name, result):
                values = {"name": name, "direction": direction, "track": track, "label": label or UNKNOWN}
                row = self._insert("crossings", result.frame, values)
                self._keep_picture("crossing", row, result.pictures.get(track))
                self._unsettled.setdefault(track, []).append(row)
                if direction == "entries":
                    self._visits[track, name] = row
        for zone, track, seconds in result.visits:
            row = self._visits.pop((track, zone), None)
            self._database.execute("UPDATE crossings SET seconds = ? WHERE id = ?", (round(seconds, 3), row))
        for track, label in result.settled.items():
            rows = [(label, row, label) for row in self._unsettled.pop(track, [])]
            self._database.executemany("UPDATE crossings SET label = ? WHERE id = ? AND label != ?", rows)
        for name, text in result.readings.items():
            if text != self._readings.get(name) and self._is_new(name, result):
                row = self._insert("readings", result.frame, {"name": name, "text": text, "value": result.values[name]})
                self._keep_picture("reading", row, result.pictures.get(name))
            self._readings[name] = text

    def _cover(self, frame: Frame, *, is_end: bool) -> None:
        ended, began = frame.clock + 1 / frame.fps, self._covered_to
        if self._span and 0 <= frame.clock - self._latest <= max(GAP_SECONDS, GAP_FRAMES / frame.fps):
            self._database.execute("UPDATE coverage SET ended = ? WHERE id = ?", (ended, self._span))
        else:
            insert, began = "INSERT INTO coverage (run, began, ended) VALUES (?, ?, ?)", frame.clock
            self._span = self._database.execute(insert, (self._own["run"], began, ended)).lastrowid
        self._latest, self._covered_to = frame.clock, ended
        if not frame.live:
            self._delete_replaced(began, ended if self._replaces or not is_end else frame.clock, 1 / frame.fps)

    def _delete_replaced(self, began: float, ended: float, frame_seconds: float) -> None:
        limits = {"began": began - TOLERANCE, "ended": ended - TOLERANCE, "frame": frame_seconds + TOLERANCE}
        delete = _REPLACED if self._replaces else _REPLACED + _IN_LAST_FRAME
        for table in "crossings", "readings":
            self._database.execute(delete.format(table=table), self._own | limits)

    def _is_new(self, name: str, result: Result) -> bool:
        """A camera's results are always new, even after its machine's clock has been set back."""
        if (frame := result.frame).live or self._replaces:
            return True
        limits = {"time": frame.clock + TOLERANCE, "after": 0 if frame.is_last or result.closing else 1 / frame.fps}
        others = self._database.execute(_OTHERS, self._own | limits)
        is_repeated = any(name in json.loads(regions) for (regions,) in others.fetchall())
        self.repeated += is_repeated
        return not is_repeated

    def _insert(self, table: str, frame: Frame, values: Mapping[str, object]) -> int | None:
        row = {"time": frame.clock, "camera": self._watched.camera, "run": self._own["run"], **values}
        insert = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        return self._database.execute(insert, list(row.values())).lastrowid

    def _keep_picture(self, column: str, row: int | None, jpeg: bytes | None) -> None:
        if jpeg:
            self._database.execute(f"INSERT INTO pictures ({column}, jpeg) VALUES (?, ?)", (row, jpeg))
