"""The rows that one camera adds to a history in one run."""

import json
import sqlite3
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from edgecaps_runtime.analytics.zones import Regions
from edgecaps_runtime.history.names import rename_region
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import UNKNOWN, Frame

# A gap between a camera's results that exceeds both of these limits is recorded as a gap in coverage.
GAP_SECONDS, GAP_FRAMES = 3.0, 3
TOLERANCE = 1e-3  # seconds

_OTHERS = """
SELECT regions, video = :video FROM coverage JOIN runs ON runs.id = run
WHERE camera = :camera AND run != :run AND began <= :time AND ended > :time ORDER BY run
"""
_REPLACED = """
DELETE FROM {table} WHERE time >= :began AND time < :ended AND name IN (SELECT key FROM json_each(:regions))
AND run IN (SELECT id FROM runs WHERE camera = :camera AND video = :video AND id != :run)
"""


@dataclass(frozen=True)
class Watched:
    camera: str
    is_named: bool  # This is true if the user gave the camera its name.
    path: str | None  # Only a source that is a file has a path.
    video: str | None  # This is a digest of the file's content.


def directions_of(regions: Regions) -> dict[str, list[str]]:
    """Returns the directions that a history counts at each line and zone.

    A zone that reads a display has no directions.
    """
    zones = {zone.name: ["entries"] * zone.counts for zone in regions.zones if not zone.ignore}
    return {line.name: ["in", "out"] for line in regions.lines} | zones


class CameraRows:
    """A writer of one camera's rows for one run.

    When a video is processed again, the new rows replace the rows of its earlier run, frame by frame. If another source
    of the same camera has already covered a time, the new rows for that time are left out, and the other source's rows
    are kept.
    """

    def __init__(self, database: sqlite3.Connection, watched: Watched) -> None:
        self.replaced = self.left_out = 0  # Both are numbers of rows.
        self._database, self._watched = database, watched
        self._own = asdict(watched)
        insert = "INSERT INTO runs VALUES (NULL, :camera, :is_named, :path, :video)"
        self._own["run"] = database.execute(insert, self._own).lastrowid
        self._span: int | None = None  # This is the id of the current row in the coverage table.
        self._latest = self._covered_to = 0.0
        # This maps each track to the ids of its rows whose label may still change.
        self._unsettled: dict[int, list[int | None]] = {}
        # A key is a track and a zone that the track is in. Its value is the id of the row for the entry into that zone.
        self._visits: dict[tuple[int, str], int | None] = {}
        self._readings: dict[str, str | None] = {}

    def add(self, result: Result) -> None:
        for old, new in result.renamed:
            rename_region(self._database, self._watched.camera, old, new)
            self._visits = {(track, new if zone == old else zone): row for (track, zone), row in self._visits.items()}
            self._readings[new] = self._readings.pop(old, None)
        self._cover(result)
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

    def _cover(self, result: Result) -> None:
        frame = result.frame
        is_unbroken = self._span and 0 <= frame.clock - self._latest <= max(GAP_SECONDS, GAP_FRAMES / frame.fps)
        began, ended = self._covered_to if is_unbroken else frame.clock, frame.clock + 1 / frame.fps
        regions = json.dumps(directions_of(result.regions))
        if is_unbroken and regions == self._own["regions"]:
            self._database.execute("UPDATE coverage SET ended = ? WHERE id = ?", (ended, self._span))
        else:
            self._own["regions"], insert = regions, "INSERT INTO coverage VALUES (NULL, ?, ?, ?, ?)"
            self._span = self._database.execute(insert, (self._own["run"], began, ended, regions)).lastrowid
        self._latest, self._covered_to = frame.clock, ended
        ended = frame.clock if self._stops_short(result) else ended
        for table in ("crossings", "readings") if self._watched.video else ():
            limits = {"began": began - TOLERANCE, "ended": ended - TOLERANCE}
            self.replaced += self._database.execute(_REPLACED.format(table=table), self._own | limits).rowcount

    def _stops_short(self, result: Result) -> bool:
        """Returns whether this run ends at a point that an earlier run of the same video went past.

        When a run ends, it counts the objects that are partway across a line. The earlier run counted the same objects
        a moment later. To avoid counting them twice, this run stores no rows for its last frame, and the earlier run's
        rows for that frame are kept.
        """
        frame = result.frame
        is_end = frame.is_last or result.closing
        return is_end and any(is_same for _, is_same in self._others_at(frame.clock + 1 / frame.fps))

    def _is_new(self, name: str, result: Result) -> bool:
        """Returns whether to store a row for the line or zone `name` at this result's time.

        A live camera's rows are always stored, even after the machine's clock has been set back.
        """
        if result.frame.live:
            return True
        others = [is_same for regions, is_same in self._others_at(result.frame.clock) if name in json.loads(regions)]
        is_its_own = all(others[:1])  # A moment belongs to the first source that covered it.
        self.left_out += not is_its_own
        return is_its_own and not self._stops_short(result)

    def _others_at(self, clock: float) -> list[tuple[str, bool | None]]:
        """Finds the camera's other runs that cover a moment.

        Returns each run's regions as JSON, and whether the run is of the same video.
        """
        return self._database.execute(_OTHERS, self._own | {"time": clock + TOLERANCE}).fetchall()

    def _insert(self, table: str, frame: Frame, values: Mapping[str, object]) -> int | None:
        row = {"time": frame.clock, "camera": self._watched.camera, "run": self._own["run"], **values}
        insert = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        return self._database.execute(insert, list(row.values())).lastrowid

    def _keep_picture(self, column: str, row: int | None, jpeg: bytes | None) -> None:
        if jpeg:
            self._database.execute(f"INSERT INTO pictures ({column}, jpeg) VALUES (?, ?)", (row, jpeg))
