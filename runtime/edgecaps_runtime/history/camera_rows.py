"""The rows that one camera adds to a history in one run.

A moment of a camera's line belongs to one source: to the live camera, or else to the video that had it first. A video
that is run again replaces its own rows as it goes, so that an interrupted run leaves the rest of them. A video
whose start is only a guess shares its moments with the others.
"""

import json
import math
import sqlite3
from dataclasses import dataclass, field
from time import time as wall_clock

from edgecaps_runtime.history.checks import SAME_SECONDS, restore_checks
from edgecaps_runtime.history.clock import EARLIEST, MIN_STEP, boot_of
from edgecaps_runtime.history.counts import MAX_MOVEMENT_SECONDS
from edgecaps_runtime.history.names import Directions, directions_of, regions_of_runs, rename_region
from edgecaps_runtime.history.runs import TOLERANCE, Watched, add_run, shift_run
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import UNKNOWN, Frame

JOIN_SECONDS = 0.25  # A stretch of work that begins this near the end of the last one continues it.

_OTHERS = """
SELECT regions, video = :video FROM coverage JOIN runs ON runs.id = run
WHERE camera = :camera AND run != :run AND began <= :time AND ended > :time
AND (video = :video OR NOT (is_guessed OR :is_guessed))
ORDER BY (SELECT min(id) FROM runs AS first WHERE first.video = runs.video)
"""
_REPLACED = """
DELETE FROM {table} WHERE time >= :began AND time < :ended AND name IN (SELECT key FROM json_each(:regions))
AND run IN (SELECT id FROM runs WHERE camera = :camera AND id != :run
AND (video = :video OR :live AND video NOT NULL AND NOT is_guessed))
"""
_SAME_CROSSING = """
SELECT crossings.id, run, track FROM crossings CROSS JOIN runs ON runs.id = run
WHERE time BETWEEN :time - :near AND :time + :near AND time < :until AND name = :name AND direction = :direction
AND video = :video AND runs.camera = :camera AND (run != :run OR track = :track) ORDER BY abs(time - :time) LIMIT 1
"""


@dataclass
class Progress:
    """All that changes as rows are added, so that it can be put back when a transaction fails."""

    replaced: int = 0
    left_out: int = 0
    span: int | None = None  # the id of the latest row of `coverage`
    span_regions: str = ""
    owned: Directions = field(default_factory=dict)  # at the latest result
    latest: float = -math.inf  # the time of that result
    passed: float = -math.inf  # the end of that result's frame
    boot: float | None = None
    part: int | None = None
    unsettled: dict[int, list[int | None]] = field(default_factory=dict)  # rows whose label may change, by track
    visits: dict[tuple[int, str], int | None] = field(default_factory=dict)  # rows of entries, by track and zone
    readings: dict[str, str | None] = field(default_factory=dict)


class CameraRows:
    def __init__(self, database: sqlite3.Connection, watched: Watched) -> None:
        self._resumes_at = watched.bookmark.until if watched.bookmark else -math.inf
        self.progress = Progress(passed=self._resumes_at)
        self._database = database
        self._watched = watched
        self._run = add_run(database, watched)
        self._keys = {
            "camera": watched.camera,
            "video": watched.video,
            "run": self._run,
            "is_guessed": watched.is_guessed,
        }

    def add(self, result: Result) -> None:
        progress = self.progress
        frame = result.frame
        drawn = directions_of(result.regions)
        for old, new in result.renamed:
            self._rename(old, new)
        time = self._time_of(frame)
        if time < self._resumes_at - TOLERANCE:
            self._take_over(result)
            return
        ended = time + 1 / frame.fps
        # When a run ends, it counts the objects that are partway across a line. An earlier run that went further
        # counted those a moment later, so its rows of the last frame are kept, and this run's are not stored.
        stops_short = frame.is_last and any(is_same for _, is_same in self._others_at(ended))
        owned = drawn if frame.live else self._owned(drawn, time)
        began = time - result.watched if frame.live else progress.passed
        self._replace(drawn, began, time if stops_short else ended, frame.live)
        self._cover(result, time, drawn, owned)
        self._add_rows(result, time, owned, stops_short)
        if self._watched.video:
            until = time + SAME_SECONDS if frame.is_last else time - SAME_SECONDS
            restore_checks(self._database, self._run, progress.latest - SAME_SECONDS, until)
            if frame.is_last and not (result.closing or stops_short) and self._resumes_at == -math.inf:
                self._drop_earlier_coverage(drawn)
        progress.latest, progress.passed = time, ended
        progress.owned = owned
        if self._watched.bookmark:
            self._watched.bookmark.move(self._run, frame, progress.part)
            progress.part = frame.part

    def _take_over(self, result: Result) -> None:
        """Gives the interrupted run's crossings to this run's tracks, so that a movement over the seam stays whole."""
        limits = self._keys | {"time": result.frame.clock, "near": SAME_SECONDS, "until": self._resumes_at - TOLERANCE}
        for name, direction, track, _ in (*result.crossings, *result.entries):
            crossing = {"name": name, "direction": direction, "track": track}
            if same := self._database.execute(_SAME_CROSSING, limits | crossing).fetchone():
                row, old_run, old_track = same
                update = "UPDATE crossings SET run = ?, track = ? WHERE run = ? AND track = ? AND time BETWEEN ? AND ?"
                period = result.frame.clock - MAX_MOVEMENT_SECONDS, limits["until"]
                self._database.execute(update, (self._run, track, old_run, old_track, *period))
                self._note(row, name, direction, track)
        for zone, track, _ in result.visits:
            self.progress.visits.pop((track, zone), None)
        for track in result.settled:
            self.progress.unsettled.pop(track, None)
        self.progress.readings = dict(result.readings)

    def _note(self, row: int | None, name: str, direction: str, track: int) -> None:
        self.progress.unsettled.setdefault(track, []).append(row)
        if direction == "entries":
            self.progress.visits[track, name] = row

    def _rename(self, old: str, new: str) -> None:
        rename_region(self._database, self._watched.camera, old, new)
        visits = self.progress.visits
        self.progress.visits = {(track, new if zone == old else zone): row for (track, zone), row in visits.items()}
        self.progress.readings[new] = self.progress.readings.pop(old, None)

    def _time_of(self, frame: Frame) -> float:
        """Moves this run's rows along when the clock is set, unless it is set to a time that cannot be right."""
        if not frame.live:
            return frame.clock
        boot = boot_of(frame)
        step = 0.0 if self.progress.boot is None else round(boot - self.progress.boot, 3)
        if abs(step) > MIN_STEP:
            if frame.clock < EARLIEST:
                return frame.clock - step
            shift_run(self._database, self._run, step)
            self.progress.latest += step
            self.progress.passed += step
        self.progress.boot = boot
        return frame.clock

    def _owned(self, drawn: Directions, time: float) -> Directions:
        """Returns the lines and zones that no other source had first at this moment."""
        was_first: dict[str, bool | None] = {}
        for regions, is_same in self._others_at(time):
            for name in json.loads(regions):
                was_first.setdefault(name, is_same)
        return {name: directions for name, directions in drawn.items() if was_first.get(name, True)}

    def _others_at(self, time: float) -> list[tuple[str, bool | None]]:
        """Returns the regions of the camera's other runs that cover a moment, and whether each is of the same video."""
        return self._database.execute(_OTHERS, self._keys | {"time": time + TOLERANCE}).fetchall()

    def _replace(self, drawn: Directions, began: float, ended: float, live: bool) -> None:
        limits = {"began": began - TOLERANCE, "ended": ended - TOLERANCE, "regions": json.dumps(drawn), "live": live}
        for table in "crossings", "readings":
            deleted = self._database.execute(_REPLACED.format(table=table), self._keys | limits)
            self.progress.replaced += deleted.rowcount

    def _cover(self, result: Result, time: float, drawn: Directions, owned: Directions) -> None:
        began = time - result.watched
        owned_before = self.progress.owned
        if result.trouble:
            if result.watched:
                self._extend(began, time, owned_before)
            # A picture is known to be frozen only some seconds after it froze.
            keys = {"run": self._run, "onset": time - result.trouble_seconds}
            self._database.execute("DELETE FROM coverage WHERE run = :run AND began >= :onset", keys)
            self._database.execute("UPDATE coverage SET ended = :onset WHERE run = :run AND ended > :onset", keys)
            self.progress.span = None
            return
        if result.watched and owned != owned_before:
            # Another source's hours begin or end somewhere in this stretch, or a line was drawn or deleted at its end.
            still_drawn = {name: owned_before[name] for name in drawn if name in owned_before}
            self._extend(began, time, still_drawn if result.frame.live else still_drawn | owned)
            began = time
        self._extend(began, time + 1 / result.frame.fps, owned)

    def _extend(self, began: float, ended: float, owned: Directions) -> None:
        regions = json.dumps(owned)
        if self.progress.span and regions == self.progress.span_regions:
            join = "UPDATE coverage SET ended = max(ended, ?) WHERE id = ? AND ended >= ?"
            if self._database.execute(join, (ended, self.progress.span, began - JOIN_SECONDS)).rowcount:
                return
        insert = "INSERT INTO coverage VALUES (NULL, ?, ?, ?, ?)"
        self.progress.span = self._database.execute(insert, (self._run, began, ended, regions)).lastrowid
        self.progress.span_regions = regions

    def _drop_earlier_coverage(self, drawn: Directions) -> None:
        """Earlier runs of the video may have covered times at which this one could not see."""
        query = "SELECT id FROM runs WHERE camera = :camera AND video = :video AND id != :run"
        earlier = [run for (run,) in self._database.execute(query, self._keys)]
        for row, regions in regions_of_runs(self._database, earlier):
            rest = {name: directions for name, directions in regions.items() if name not in drawn}
            self._database.execute("UPDATE coverage SET regions = ? WHERE id = ?", (json.dumps(rest), row))

    def _add_rows(self, result: Result, time: float, owned: Directions, stops_short: bool) -> None:
        progress = self.progress
        for name, direction, track, label in (*result.crossings, *result.entries):
            if name not in owned:
                progress.left_out += 1
            elif not stops_short:
                values = {"time": time, "name": name, "direction": direction, "track": track, "label": label or UNKNOWN}
                row = self._insert("crossing", values, result.pictures.get(track))
                self._note(row, name, direction, track)
        for zone, track, seconds in result.visits:
            row = progress.visits.pop((track, zone), None)
            self._database.execute("UPDATE crossings SET seconds = ? WHERE id = ?", (round(seconds, 3), row))
        for track, label in result.settled.items():
            rows = [(label, row, label) for row in progress.unsettled.pop(track, [])]
            self._database.executemany("UPDATE crossings SET label = ? WHERE id = ? AND label != ?", rows)
        for name, text in result.readings.items():
            if text != progress.readings.get(name):
                if name not in owned:
                    progress.left_out += 1
                elif not stops_short:
                    values = {"time": time, "name": name, "text": text, "value": result.values[name]}
                    self._insert("reading", values, result.pictures.get(name))
            progress.readings[name] = text

    def _insert(self, kind: str, values: dict[str, object], jpeg: bytes | None) -> int | None:
        row = {"camera": self._watched.camera, "run": self._run, **values}
        insert = f"INSERT INTO {kind}s ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        number = self._database.execute(insert, list(row.values())).lastrowid
        if jpeg:
            insert = f"INSERT INTO pictures ({kind}, jpeg, stored) VALUES (?, ?, ?)"
            self._database.execute(insert, (number, jpeg, wall_clock()))
        return number
