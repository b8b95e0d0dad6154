"""The rows that one camera adds to a history in one run.

A moment of a camera's line belongs to one source: to the live camera, or else to the video that had it first. A video
that is run again replaces its own rows as it goes, so that an interrupted run leaves the rest of them.
"""

import json
import math
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field
from time import time as wall_clock

from edgecaps_runtime.history.clock import EARLIEST, MIN_STEP, boot_of
from edgecaps_runtime.history.kept_checks import SAME_SECONDS, restore_checks
from edgecaps_runtime.history.names import directions_of, regions_of_runs, rename_region
from edgecaps_runtime.history.runs import TOLERANCE, Watched, add_run, shift_run
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import UNKNOWN

JOIN_SECONDS = 0.25  # A stretch of work that begins this near the end of the last one continues it.

_OTHERS = """
SELECT regions, video = :video FROM coverage JOIN runs ON runs.id = run
WHERE camera = :camera AND run != :run AND began <= :time AND ended > :time
ORDER BY (SELECT min(id) FROM runs AS first WHERE first.video = runs.video)
"""
_REPLACED = """
DELETE FROM {table} WHERE time >= :began AND time < :ended AND name IN (SELECT key FROM json_each(:regions))
AND run IN (SELECT id FROM runs WHERE camera = :camera AND id != :run AND (video = :video OR :live AND video NOT NULL))
"""


@dataclass
class Progress:
    """All that changes as rows are added, so that it can be put back when a transaction fails."""

    replaced: int = 0
    left_out: int = 0
    span: int | None = None  # the id of the latest row of `coverage`
    span_regions: str = ""
    owned: dict[str, list[str]] = field(default_factory=dict)  # the lines and zones that it had at the latest result
    latest: float = -math.inf  # the time of that result
    passed: float = -math.inf  # the end of that result's frame
    boot: float | None = None
    unsettled: dict[int, list[int | None]] = field(default_factory=dict)  # rows whose label may change, by track
    visits: dict[tuple[int, str], int | None] = field(default_factory=dict)  # rows of entries, by track and zone
    readings: dict[str, str | None] = field(default_factory=dict)


class CameraRows:
    def __init__(self, database: sqlite3.Connection, watched: Watched) -> None:
        self.progress, self._database, self._watched = Progress(), database, watched
        self._run = add_run(database, watched)
        self._own = {"camera": watched.camera, "video": watched.video, "run": self._run}

    def add(self, result: Result) -> None:
        own, frame = self.progress, result.frame
        for old, new in result.renamed:
            rename_region(self._database, self._watched.camera, old, new)
            own.visits = {(track, new if zone == old else zone): row for (track, zone), row in own.visits.items()}
            own.readings[new] = own.readings.pop(old, None)
        time = self._time_of(result)
        ended, is_end = time + 1 / frame.fps, frame.is_last or result.closing
        # When a run ends, it counts the objects that are partway across a line. An earlier run that went further
        # counted those a moment later, so its rows of the last frame are kept, and this run's are not stored.
        stops_short = is_end and any(is_same for _, is_same in self._others_at(ended))
        owned = self._owned(result, time)
        self._replace(result, time, time if stops_short else ended)
        self._cover(result, time, owned)
        self._add_rows(result, time, {} if stops_short else owned, owned)
        if self._watched.video:
            until = time + SAME_SECONDS if is_end else time - SAME_SECONDS
            restore_checks(self._database, self._run, own.latest - SAME_SECONDS, until)
            if frame.is_last and not stops_short:
                self._drop_earlier_coverage(directions_of(result.regions))
        own.latest, own.passed, own.owned = time, ended, owned

    def _time_of(self, result: Result) -> float:
        """Moves this run's rows along when the clock is set, unless it is set to a time that cannot be right."""
        own, frame = self.progress, result.frame
        if not frame.live:
            return frame.clock
        boot = boot_of(frame)
        step = 0.0 if own.boot is None else round(boot - own.boot, 3)
        if abs(step) > MIN_STEP:
            if frame.clock < EARLIEST:
                return frame.clock - step
            shift_run(self._database, self._run, step)
            own.latest, own.passed = own.latest + step, own.passed + step
        own.boot = boot
        return frame.clock

    def _owned(self, result: Result, time: float) -> dict[str, list[str]]:
        others = [] if result.frame.live else self._others_at(time)
        return {
            name: directions
            for name, directions in directions_of(result.regions).items()
            if next((is_same for regions, is_same in others if name in json.loads(regions)), True)
        }

    def _others_at(self, time: float) -> list[tuple[str, bool | None]]:
        """Returns the regions of the camera's other runs that cover a moment, and whether each is of the same video."""
        return self._database.execute(_OTHERS, self._own | {"time": time + TOLERANCE}).fetchall()

    def _replace(self, result: Result, time: float, ended: float) -> None:
        live, regions = result.frame.live, json.dumps(directions_of(result.regions))
        began = time - result.watched if live else self.progress.passed
        limits = {"began": began - TOLERANCE, "ended": ended - TOLERANCE, "regions": regions, "live": live}
        for table in "crossings", "readings":
            self.progress.replaced += self._database.execute(_REPLACED.format(table=table), self._own | limits).rowcount

    def _cover(self, result: Result, time: float, owned: dict[str, list[str]]) -> None:
        own, began, ended = self.progress, time - result.watched, time + 1 / result.frame.fps
        if result.trouble:
            # A picture is known to be frozen only some seconds after it froze.
            onset = time - result.trouble_seconds
            if result.watched:
                self._extend(began, time, own.owned)
            self._database.execute("DELETE FROM coverage WHERE run = ? AND began >= ?", (self._run, onset))
            self._database.execute(
                "UPDATE coverage SET ended = ? WHERE run = ? AND ended > ?", (onset, self._run, onset)
            )
            own.span = None
            return
        if result.watched and owned != own.owned:
            # Another source's hours begin or end somewhere in this stretch, or a line was drawn or deleted at its end.
            still_drawn = {name: own.owned[name] for name in directions_of(result.regions) if name in own.owned}
            self._extend(began, time, still_drawn if result.frame.live else still_drawn | owned)
            began = time
        self._extend(began, ended, owned)

    def _extend(self, began: float, ended: float, owned: Mapping[str, list[str]]) -> None:
        own, regions = self.progress, json.dumps(owned)
        join = "UPDATE coverage SET ended = max(ended, ?) WHERE id = ? AND ended >= ?"
        is_alike = own.span and regions == own.span_regions
        if not (is_alike and self._database.execute(join, (ended, own.span, began - JOIN_SECONDS)).rowcount):
            insert = "INSERT INTO coverage VALUES (NULL, ?, ?, ?, ?)"
            own.span = self._database.execute(insert, (self._run, began, ended, regions)).lastrowid
            own.span_regions = regions

    def _drop_earlier_coverage(self, names: Mapping[str, object]) -> None:
        """Earlier runs of the video may have covered times at which this one could not see."""
        query = "SELECT id FROM runs WHERE camera = :camera AND video = :video AND id != :run"
        for row, regions in regions_of_runs(
            self._database, [run for (run,) in self._database.execute(query, self._own)]
        ):
            rest = json.dumps({name: own for name, own in regions.items() if name not in names})
            self._database.execute("UPDATE coverage SET regions = ? WHERE id = ?", (rest, row))

    def _add_rows(self, result: Result, time: float, stored: Mapping[str, object], owned: Mapping[str, object]) -> None:
        own = self.progress
        for name, direction, track, label in (*result.crossings, *result.entries):
            own.left_out += name not in owned
            if name in stored:
                values = {"time": time, "name": name, "direction": direction, "track": track, "label": label or UNKNOWN}
                row = self._insert("crossing", values, result.pictures.get(track))
                own.unsettled.setdefault(track, []).append(row)
                if direction == "entries":
                    own.visits[track, name] = row
        for zone, track, seconds in result.visits:
            row = own.visits.pop((track, zone), None)
            self._database.execute("UPDATE crossings SET seconds = ? WHERE id = ?", (round(seconds, 3), row))
        for track, label in result.settled.items():
            rows = [(label, row, label) for row in own.unsettled.pop(track, [])]
            self._database.executemany("UPDATE crossings SET label = ? WHERE id = ? AND label != ?", rows)
        for name, text in result.readings.items():
            if text != own.readings.get(name):
                own.left_out += name not in owned
                if name in stored:
                    values = {"time": time, "name": name, "text": text, "value": result.values[name]}
                    self._insert("reading", values, result.pictures.get(name))
            own.readings[name] = text

    def _insert(self, kind: str, values: Mapping[str, object], jpeg: bytes | None) -> int | None:
        row = {"camera": self._watched.camera, "run": self._run, **values}
        insert = f"INSERT INTO {kind}s ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        number = self._database.execute(insert, list(row.values())).lastrowid
        if jpeg:
            insert = f"INSERT INTO pictures ({kind}, jpeg, stored) VALUES (?, ?, ?)"
            self._database.execute(insert, (number, jpeg, wall_clock()))
        return number
