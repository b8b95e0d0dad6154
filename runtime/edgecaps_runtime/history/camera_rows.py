"""The rows that one camera adds to a history in one run."""

import json
import sqlite3
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from edgecaps_runtime.analytics.zones import Regions
from edgecaps_runtime.history.names import rename_region
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import UNKNOWN, Frame

GAP_SECONDS, GAP_FRAMES = 3.0, 3  # A camera that gave no result for longer than both of these was not covered.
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
    is_named: bool  # by its user
    path: str | None  # of a file
    video: str | None  # a key to a file's content


def directions_of(regions: Regions) -> dict[str, list[str]]:
    """The directions that a history counts at each line and zone. A zone that reads has none."""
    zones = {zone.name: ["entries"] * zone.counts for zone in regions.zones if not zone.ignore}
    return {line.name: ["in", "out"] for line in regions.lines} | zones


class CameraRows:
    """A video that is run again replaces its own rows as it goes. Hours that another source has covered are kept."""

    def __init__(self, database: sqlite3.Connection, watched: Watched) -> None:
        self.replaced = self.left_out = 0  # rows
        self._database, self._watched = database, watched
        self._own = asdict(watched)
        insert = "INSERT INTO runs VALUES (NULL, :camera, :is_named, :path, :video)"
        self._own["run"] = database.execute(insert, self._own).lastrowid
        self._span: int | None = None  # its current row of coverage
        self._latest = self._covered_to = 0.0
        self._unsettled: dict[int, list[int | None]] = {}  # for each track, the rows whose label may yet change
        self._visits: dict[tuple[int, str], int | None] = {}  # the row of each track that is in a zone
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
        """Whether this run ends where an earlier run of its video went on.

        A run that ends counts the objects that are still on a line. The earlier run has counted those a moment later,
        so the last frame is left to it.
        """
        frame = result.frame
        is_end = frame.is_last or result.closing
        return is_end and any(is_same for _, is_same in self._others_at(frame.clock + 1 / frame.fps))

    def _is_new(self, name: str, result: Result) -> bool:
        """A camera's results are always new, even after its machine's clock has been set back."""
        if result.frame.live:
            return True
        others = [is_same for regions, is_same in self._others_at(result.frame.clock) if name in json.loads(regions)]
        is_its_own = all(others[:1])  # The first source to cover a moment keeps it.
        self.left_out += not is_its_own
        return is_its_own and not self._stops_short(result)

    def _others_at(self, clock: float) -> list[tuple[str, bool | None]]:
        """The camera's other runs that cover a moment: their regions, and whether they are of the same video."""
        return self._database.execute(_OTHERS, self._own | {"time": clock + TOLERANCE}).fetchall()

    def _insert(self, table: str, frame: Frame, values: Mapping[str, object]) -> int | None:
        row = {"time": frame.clock, "camera": self._watched.camera, "run": self._own["run"], **values}
        insert = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        return self._database.execute(insert, list(row.values())).lastrowid

    def _keep_picture(self, column: str, row: int | None, jpeg: bytes | None) -> None:
        if jpeg:
            self._database.execute(f"INSERT INTO pictures ({column}, jpeg) VALUES (?, ?)", (row, jpeg))
