"""The setup of the sink through which a run writes to a history."""

import logging
import sqlite3
import time
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from pathlib import Path

from edgecaps.config.live import CameraTable
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.history.camera_rows import Watched, directions_of
from edgecaps_runtime.history.database import close_writer, errors_named, open_for_writing
from edgecaps_runtime.history.earlier import earlier_of
from edgecaps_runtime.history.names import adopt, name_of
from edgecaps_runtime.history.selection import Selection
from edgecaps_runtime.history.writer import HistoryWriter
from edgecaps_runtime.runner import Runner
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.sinks.queued import Queued
from edgecaps_runtime.sinks.rotation import is_stream
from edgecaps_runtime.sources.parse import file_of, key_of
from edgecaps_runtime.system.files import check_writable

log = logging.getLogger(__name__)

# A live camera's totals start from everything that the history holds for it before this timestamp. The timestamp is far
# in the future, so no counts are missed if the machine's clock was set back.
FAR_FUTURE = 2.0**50


def history_sink(
    path: Path, megabytes: float | None, cameras: Sequence[CameraTable], runner: Runner
) -> tuple[Sink, list[str]]:
    """Returns the sink, and each camera's name in the history.

    Each camera's totals and meter readings continue from those that the history holds.

    `megabytes` limits the space for pictures.
    """
    if is_stream(path):
        raise UserError(f"--history writes a file, and {path} is none. Give it a name such as counts.db.")
    check_writable(path)
    regions = [directions_of(setup.regions) for setup in runner.pipeline.setups]
    with errors_named(path), ExitStack() as on_failure:
        on_failure.callback(close_writer, database := open_for_writing(path))
        watched: list[Watched] = []
        for camera in cameras:
            watched.append(_watched(database, camera, {one.camera for one in watched}))
        if len({one.camera for one in watched}) < len(watched):
            raise UserError("A history tells cameras apart by name, and two have the same. Give each its own `name`.")
        if not any(regions):
            log.warning("%s gets no counts until there is a line or a zone. Draw one, or add it to the --config.", path)
        for number, (one, feed) in enumerate(zip(watched, runner.stats.feeds, strict=True)):
            before, now = (feed.start.clock,) * 2 if feed.start else (FAR_FUTURE, time.time())
            meters = [name for name, directions in regions[number].items() if not directions]
            runner.pipeline.go_on_from(number, earlier_of(database, one.camera, meters, before, now))
        writer = HistoryWriter(database, path, watched, megabytes and megabytes * 2**20)
        on_failure.pop_all()
    has_pictures = [camera.detector != "face" if megabytes is None else megabytes > 0 for camera in cameras]
    queue = Queued(writer, str(path), runner.stop, needs_picture=False, fails_alone=True)
    return Selection(queue, has_pictures), [one.camera for one in watched]


def _watched(database: sqlite3.Connection, camera: CameraTable, taken: Collection[str]) -> Watched:
    path, video = (_storable(str(file)), key_of(file)) if (file := file_of(camera.source)) else (None, None)
    name = camera.name or _storable(camera.shown_name)
    if video and camera.name:
        adopt(database, video, name)
    elif path and video:
        name = name_of(database, path, video, name, taken)
    return Watched(name, bool(camera.name), path, video)


def _storable(text: str) -> str:
    """Escapes the parts of a file name that are not valid Unicode, which SQLite cannot store."""
    return text.encode(errors="backslashreplace").decode()
