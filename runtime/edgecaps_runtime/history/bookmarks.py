"""How far a folder of videos has been counted, so that an interrupted run can go on."""

import json
import math
import sqlite3
from itertools import accumulate

from edgecaps_runtime.sources.video_folder import VideoFolder
from edgecaps_runtime.system.files import sha256
from edgecaps_runtime.types import Frame


class Bookmark:
    """A run that goes on plays the last finished file again, so that it has the tracks that cross the seam."""

    def __init__(self, database: sqlite3.Connection, video: str, recording: VideoFolder, settings: str) -> None:
        self.until = -math.inf  # The earlier run's rows before this time stay.
        self._database = database
        self._video = video
        self._recording = recording
        files = [(part.stamp.path.name, part.stamp.path.stat().st_size, part.offset) for part in recording.parts]
        _, *self._keys = accumulate(
            map(ascii, files), lambda key, file: sha256((key + file).encode()), initial=settings
        )
        row = database.execute("SELECT key, began, until, damage FROM bookmarks WHERE video = ?", (video,)).fetchone()
        if row and row[0] in self._keys[:-1]:
            key, began, self.until, damage = row
            recording.first = self._keys.index(key)
            recording.begins[recording.first] = began
            recording.damage = {int(part): name for part, name in json.loads(damage).items()}

    def move(self, run: int, frame: Frame, previous: int | None) -> None:
        """`previous` is the part of the frame that was stored before this one."""
        recording = self._recording
        if frame.time == recording.last_time or (previous is None and self.until == -math.inf):
            self._database.execute("DELETE FROM bookmarks WHERE video = ?", (self._video,))
        elif previous is not None and previous != frame.part:
            damage = json.dumps(recording.damage.copy())
            values = self._video, run, self._keys[previous], recording.begins[previous], frame.clock, damage
            self._database.execute("REPLACE INTO bookmarks VALUES (?, ?, ?, ?, ?, ?)", values)
