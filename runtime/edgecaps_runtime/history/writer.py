"""Writing results to a history, on the thread of its output."""

import logging
import sqlite3
from collections.abc import Sequence
from pathlib import Path

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.history.camera_rows import CameraRows, Watched
from edgecaps_runtime.history.database import close_writer
from edgecaps_runtime.types import Result

log = logging.getLogger(__name__)

PICTURE_OVERHEAD = 1.25  # A picture takes about so many times its bytes in the file.


class HistoryWriter:
    """Each result is one transaction, so a kill leaves the counts and the coverage in step."""

    def __init__(
        self,
        database: sqlite3.Connection,
        path: Path,
        watched: Sequence[Watched],
        picture_bytes: float,
        *,
        replaces: bool,
    ) -> None:
        self._database, self._path, self._budget = database, path, picture_bytes / PICTURE_OVERHEAD
        with database:
            self._cameras = [CameraRows(database, one, replaces=replaces) for one in watched]
        self._stored = self._picture_bytes()

    def write(self, result: Result) -> None:
        try:
            with self._database:
                self._cameras[result.frame.source].add(result)
                self._stored += sum(map(len, result.pictures.values()))
                if result.pictures and self._stored > self._budget:
                    self._make_room()
        except sqlite3.Error as error:
            raise UserError(
                f"{self._path} stopped early: {error}. What it holds is whole; free some space or write somewhere else."
            ) from error

    def close(self) -> None:
        close_writer(self._database)
        if repeated := sum(camera.repeated for camera in self._cameras):
            log.warning(
                "%s already held some of these hours, and keeps what it had: %d new rows were left out. "
                "--overwrite replaces those hours, and a `name` tells one camera from another.",
                *(self._path, repeated),
            )

    def _picture_bytes(self) -> int:
        return int(self._database.execute("SELECT total(length(jpeg)) FROM pictures").fetchone()[0])

    def _make_room(self) -> None:
        """Deletes the oldest pictures, and a twentieth more than is needed, so that this is seldom done."""
        sums = "SELECT id, sum(length(jpeg)) OVER (ORDER BY id DESC) AS newer FROM pictures"
        newest_unwanted = f"SELECT max(id) FROM ({sums}) WHERE newer > ?"
        self._database.execute(f"DELETE FROM pictures WHERE id <= ({newest_unwanted})", (0.95 * self._budget,))
        self._stored = self._picture_bytes()
