"""The choice of file that an output writes to: a fixed name, or timestamped files that rotate within a disk budget."""

import os
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Literal

from edgecaps_runtime.system.files import new_timed_file, set_aside, write_bytes
from edgecaps_runtime.types import Frame

# This says what happens to an existing file that has an output's name.
OldFile = Literal["rename", "append", "overwrite"]

STANDARD_OUTPUT = Path("-")
# The output files that are open may together take only this share of the disk budget, because a file must be closed
# before it can be deleted to make room.
MAX_SHARE = 0.2
SYNC_SECONDS = 3.0  # A power cut loses at most this many seconds of output.


def unused(path: Path) -> Path:
    return new_timed_file(path, time.time()) if path.exists() else path


def is_stream(path: Path) -> bool:
    """Returns whether a path is a stream. /dev/stdout counts as a stream even if a shell redirects it to a file."""
    is_descriptor = str(path).startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    return path == STANDARD_OUTPUT or is_descriptor or path.is_char_device() or path.is_fifo()


class Rotation:
    """The rotation period and the disk budget that a run's outputs share.

    A hidden file in each output's folder lists the files that the output wrote, in this run or in earlier runs.
    """

    def __init__(self, seconds: float, max_bytes: float | None) -> None:
        self.seconds, self._max_bytes = seconds, max_bytes
        self._written: dict[Path, deque[Path]] = {}  # Each output's files are listed oldest first.
        self._sizes: dict[Path, int] = {}
        self._lock = threading.Lock()

    def add_output(self, path: Path) -> None:
        names = _list_of(path).read_bytes().split(b"\0") if _list_of(path).is_file() else []
        files = (path.parent / os.path.basename(os.fsdecode(name)) for name in names)
        self._written[path] = deque(file for file in files if file.is_file() and file.name.startswith(path.stem))

    def is_full(self, file: Path) -> bool:
        return self._max_bytes is not None and _size(file) > MAX_SHARE * self._max_bytes / len(self._written)

    def begin(self, path: Path, moment: float) -> Path:
        """Creates and returns an output's next file.

        The output's previous file must be closed. The oldest closed files of all outputs are deleted until every open
        file has room to grow to its share of the disk budget.
        """
        with self._lock:
            own = self._written[path]
            own.append(new_timed_file(path, moment))
            if self._max_bytes is not None:
                # The factor 1.25 allows for files that grow a little larger than their share before they are closed.
                self._make_room((1 - 1.25 * MAX_SHARE) * self._max_bytes)
            write_bytes(_list_of(path), b"\0".join(os.fsencode(file.name) for file in own))
            return own[-1]

    def _make_room(self, allowed: float) -> None:
        closed = [file for own in self._written.values() for file in list(own)[:-1]]
        self._sizes = {file: self._sizes.get(file) or _size(file) for file in closed}
        total = sum(self._sizes.values())
        while total > allowed:
            own = min((own for own in self._written.values() if len(own) > 1), key=lambda own: _modified(own[0]))
            total -= self._sizes.pop(own[0])
            own.popleft().unlink(missing_ok=True)


class OutputFiles:
    """The files of one output. Call `is_due` before each frame, and call `begin` if `is_due` returns true."""

    def __init__(self, path: Path, old: OldFile = "rename", rotation: Rotation | None = None) -> None:
        self.path, self.old, self._rotation = path, old, rotation
        self._file: Path | None = None
        self._began, self._moment, self._period, self._synced = time.time(), 0.0, 0.0, time.monotonic()
        if rotation:
            rotation.add_output(path)

    def is_due(self, frame: Frame) -> bool:
        if not (rotation := self._rotation):
            return self._file is None
        # An input video is processed faster than it was filmed, so the frame's time within the video is used instead of
        # the wall clock. Several input videos advance at different rates, so `max` keeps the time from going backwards.
        self._moment = frame.clock if frame.live else max(self._began + frame.time, self._moment)
        return self._file is None or self._moment // rotation.seconds != self._period or rotation.is_full(self._file)

    def begin(self, *, can_append: bool = False) -> Path:
        if self._rotation:
            self._file = self._rotation.begin(self.path, self._moment)
            self._period = self._moment // self._rotation.seconds
        elif not can_append and (self.old == "append" or self._file):
            self._file = unused(self.path)
        else:
            self._file = self.path
            if self.old == "rename" and not is_stream(self.path):
                set_aside(self.path)
        return self._file

    def sync(self) -> None:
        """Flushes the current output file to disk, at most once every `SYNC_SECONDS`."""
        if time.monotonic() - self._synced > SYNC_SECONDS and self._file and self._file.is_file():
            with self._file.open("rb") as file:
                os.fsync(file.fileno())
            self._synced = time.monotonic()


def _list_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.written")


def _size(file: Path) -> int:
    with suppress(FileNotFoundError):  # Someone may have moved the file away in order to keep it.
        return file.stat().st_size
    return 0


def _modified(file: Path) -> float:
    return file.stat().st_mtime if file.exists() else 0.0
