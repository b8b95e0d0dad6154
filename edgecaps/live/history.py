"""The setup of the sinks through which a run writes to a history."""

import logging
import math
import sqlite3
import time
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from edgecaps.live.resuming import Handover, settings_of
from edgecaps.options.cameras import CameraTable, RunOptions
from edgecaps_runtime.camera import CameraSetup
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.history.bookmarks import Bookmark
from edgecaps_runtime.history.database import close_writer, errors_named, open_for_writing
from edgecaps_runtime.history.locks import claim
from edgecaps_runtime.history.names import camera_name_of, directions_of
from edgecaps_runtime.history.pictures import Pictures
from edgecaps_runtime.history.runs import TOLERANCE, Watched, move_earlier_runs, stored_start
from edgecaps_runtime.history.saved_state import saved_state
from edgecaps_runtime.history.selection import Selection
from edgecaps_runtime.history.writer import HistoryWriter
from edgecaps_runtime.runner import Runner
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.sinks.rotation import is_stream
from edgecaps_runtime.sources.feeds import Feed
from edgecaps_runtime.sources.parse import file_of, key_of
from edgecaps_runtime.sources.video_folder import VideoFolder
from edgecaps_runtime.system.addresses import split_login, with_variables
from edgecaps_runtime.system.files import check_writable

log = logging.getLogger(__name__)

FAR_FUTURE = 2.0**50  # A live camera resumes from all that is stored before this, in case the clock was set back.


def history_sinks(path: Path, options: RunOptions, runner: Runner, locks: ExitStack) -> tuple[list[Sink], list[str]]:
    """Returns the sinks, and each camera's name in the history."""
    cameras = options.each_camera()
    if is_stream(path):
        raise UserError(f"--history writes a file, and {path} is none. Give it a name such as counts.db.")
    check_writable(path)
    with errors_named(path), ExitStack() as on_failure:
        database = open_for_writing(path)
        on_failure.callback(close_writer, database)
        watched: list[Watched] = []
        for camera, feed, setup in zip(cameras, runner.stats.feeds, runner.pipeline.setups, strict=True):
            watched.append(_watched(database, camera, feed, setup, taken={one.camera for one in watched}))
        names = [one.camera for one in watched]
        if len(set(names)) < len(names):
            raise UserError("A history tells cameras apart by name, and two have the same. Give each its own `name`.")
        _claim_all(path, cameras, watched, locks)
        if not any(directions_of(one.regions) for one in watched):
            log.warning("%s gets no counts until there is a line or a zone. Draw one, or add it to the --config.", path)
        with database:
            for one in watched:
                if move_earlier_runs(database, one, set(names) - {one.camera}):
                    log.info("%s held %s under another start or name. Those counts are replaced.", path, one.path)
        handovers = []
        for number, (one, feed) in enumerate(zip(watched, runner.stats.feeds, strict=True)):
            now = feed.start.clock if feed.start else time.time()
            if one.video and isinstance(folder := feed.source, VideoFolder):
                settings = ascii([one.camera, one.start, settings_of(options, cameras[number], runner.pipeline)])
                bookmark = Bookmark(database, one.video, folder, settings)
                watched[number] = replace(one, bookmark=bookmark)
                if bookmark.until > -math.inf:
                    last = folder.parts[folder.first].stamp.path.name
                    log.info(
                        "%s goes on from its last finished file, %s. Other outputs begin there.", folder.name, last
                    )
                    now += folder.begins[folder.first]
                    until = bookmark.until - TOLERANCE
                    saved = saved_state(database, one.camera, [], until, until)
                    handovers.append(Handover(runner.pipeline.cameras[number], number, until, saved))
            before = now if feed.start else FAR_FUTURE
            meters = [name for name, directions in directions_of(one.regions).items() if not directions]
            runner.pipeline.cameras[number].restore(saved_state(database, one.camera, meters, before, now))
        megabytes = options.max_pictures_mb
        pictures = Pictures(database, megabytes and megabytes * 2**20, options.picture_days)
        writer = HistoryWriter(database, path, watched, pictures)
        on_failure.pop_all()
    has_pictures = [camera.detector != "face" if megabytes is None else megabytes > 0 for camera in cameras]
    return [Selection(runner.queued(writer, path, fails_alone=True), has_pictures), *handovers], names


def _watched(
    database: sqlite3.Connection, camera: CameraTable, feed: Feed, setup: CameraSetup, taken: Collection[str]
) -> Watched:
    name = camera.name or _storable(camera.shown_name)
    file = file_of(camera.source)
    if not (file and feed.start):
        return Watched(name, bool(camera.name), regions=setup.regions, classes=setup.labels.classes)
    path = _storable(str(file))
    video = key_of(file)
    # A copy of a video has a new date, which says nothing about when it was filmed.
    stored = None if camera.start else stored_start(database, video)
    if stored and (feed.start.is_guess or not stored.is_guess):
        feed.start = stored
    clock, _, is_guess = feed.start
    name = camera.name or camera_name_of(database, path, video, name, taken)
    return Watched(name, bool(camera.name), path, video, clock, setup.regions, setup.labels.classes, is_guess)


def _claim_all(path: Path, cameras: Sequence[CameraTable], watched: Sequence[Watched], locks: ExitStack) -> None:
    names: dict[str, str] = {}
    for camera, one in zip(cameras, watched, strict=True):
        keys = [one.video] if one.video else [one.camera, split_login(with_variables(camera.source))[0]]
        names |= dict.fromkeys(keys, one.camera)
    for key, name in names.items():
        advice = "Stop that run first. If this is another camera, give each its own `name`."
        locks.enter_context(claim(path, key, f"Another run is already counting {name} into {path}. {advice}"))


def _storable(text: str) -> str:
    """Escapes the parts of a file name that are not valid Unicode, which SQLite cannot store."""
    return text.encode(errors="backslashreplace").decode()
