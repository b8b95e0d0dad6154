"""The sink that writes results to a history. It runs on a thread of its own, and not on the loop's thread."""

import logging
import sqlite3
from collections.abc import Sequence
from pathlib import Path

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.history.camera_rows import CameraRows, Watched
from edgecaps_runtime.history.database import close_writer
from edgecaps_runtime.result import Result

log = logging.getLogger(__name__)

DEFAULT_PICTURE_BYTES = 500 * 2**20
PICTURE_OVERHEAD = 1.25  # A picture takes about this many times its own size in the database file.


class HistoryWriter:
    """A sink that writes each result in one transaction, so that the history stays consistent.

    The counts and the coverage then agree even if the process is killed.
    """

    def __init__(
        self, database: sqlite3.Connection, path: Path, watched: Sequence[Watched], picture_bytes: float | None
    ) -> None:
        self._database, self._path = database, path
        with database:
            self._cameras = [CameraRows(database, one) for one in watched]
        self._stored = self._picture_bytes()
        # If no disk budget for pictures is given, the budget is at least what is already stored. The pictures that an
        # earlier run stored under a larger budget then still fit.
        usual = max(DEFAULT_PICTURE_BYTES / PICTURE_OVERHEAD, self._stored)
        self._budget = usual if picture_bytes is None else picture_bytes / PICTURE_OVERHEAD

    def write(self, result: Result) -> None:
        try:
            with self._database:
                self._cameras[result.frame.source].add(result)
                self._stored += sum(map(len, result.pictures.values()))
                if result.pictures and self._stored > self._budget:
                    self._make_room()
        except sqlite3.Error as error:
            raise UserError(
                f"{self._path} stopped early: {error}. What it holds is whole. Check the disk, and who has it open."
            ) from error

    def close(self) -> None:
        close_writer(self._database)
        if replaced := sum(camera.replaced for camera in self._cameras):
            log.info("%d rows of an earlier run of the same video were replaced in %s.", replaced, self._path)
        if left_out := sum(camera.left_out for camera in self._cameras):
            log.warning(
                "%s already held some of these hours from another source of this camera, so %d rows were left out. "
                "Check --start, and give each camera its own `name`.",
                *(self._path, left_out),
            )

    def _picture_bytes(self) -> int:
        return int(self._database.execute("SELECT total(length(jpeg)) FROM pictures").fetchone()[0])

    def _make_room(self) -> None:
        """Deletes the oldest pictures until the rest fit in 95% of the budget, so that deletion is seldom needed."""
        sums = "SELECT id, sum(length(jpeg)) OVER (ORDER BY id DESC) AS newer FROM pictures"
        newest_unwanted = f"SELECT max(id) FROM ({sums}) WHERE newer > ?"
        self._database.execute(f"DELETE FROM pictures WHERE id <= ({newest_unwanted})", (0.95 * self._budget,))
        self._stored = self._picture_bytes()
