"""The sink that writes results to a history, on a thread of its own."""

import copy
import errno
import logging
import sqlite3
from collections.abc import Sequence
from pathlib import Path

from edgecaps_runtime.history.camera_rows import CameraRows
from edgecaps_runtime.history.database import close_writer
from edgecaps_runtime.history.pictures import Pictures
from edgecaps_runtime.history.runs import Watched
from edgecaps_runtime.result import Result

log = logging.getLogger(__name__)


class HistoryWriter:
    """Each result is one transaction, so that counts and coverage agree even if the process is killed."""

    def __init__(
        self, database: sqlite3.Connection, path: Path, watched: Sequence[Watched], pictures: Pictures
    ) -> None:
        self._database = database
        self._path = path
        self._pictures = pictures
        with database:
            self._cameras = [CameraRows(database, one) for one in watched]

    def write(self, result: Result) -> None:
        camera = self._cameras[result.frame.source]
        before = copy.deepcopy(camera.progress)
        try:
            with self._database:
                camera.add(result)
                self._pictures.tidy(sum(map(len, result.pictures.values())))
        except sqlite3.Error as error:
            camera.progress = before
            raise OSError(errno.EIO, str(error)) from error

    def close(self) -> None:
        close_writer(self._database)
        if replaced := sum(camera.progress.replaced for camera in self._cameras):
            log.info("%d rows of an earlier run of the same video were replaced in %s.", replaced, self._path)
        if left_out := sum(camera.progress.left_out for camera in self._cameras):
            log.warning(
                "%s already held some of these hours from another source of this camera, so %d rows were left out. "
                "Check --start, and give each camera its own `name`.",
                self._path,
                left_out,
            )
