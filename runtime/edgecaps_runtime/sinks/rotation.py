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

OldFile = Literal["rename", "append", "overwrite"]  # what happens to an existing file with an output's name

STANDARD_OUTPUT = Path("-")
MAX_SHARE = 0.2  # of the disk budget for all open files together, since only a closed file can be deleted
SYNC_SECONDS = 3.0  # A power cut loses at most this many seconds of output.


def unused(path: Path) -> Path:
    return new_timed_file(path, time.time()) if path.exists() else path


def is_stream(path: Path) -> bool:
    """/dev/stdout counts as a stream even if a shell redirects it to a file."""
    is_descriptor = str(path).startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    return path == STANDARD_OUTPUT or is_descriptor or path.is_char_device() or path.is_fifo()


class Rotation:
    """The period and the disk budget that a run's outputs share."""

    def __init__(self, seconds: float, max_bytes: float | None) -> None:
        self.seconds = seconds
        self._max_bytes = max_bytes
        self._written: dict[Path, deque[Path]] = {}  # by output, oldest first
        self._sizes: dict[Path, int] = {}
        self._lock = threading.Lock()

    def add_output(self, path: Path) -> None:
        names = _list_of(path).read_bytes().split(b"\0") if _list_of(path).is_file() else []
        files = (path.parent / os.path.basename(os.fsdecode(name)) for name in names)
        self._written[path] = deque(file for file in files if file.is_file() and file.name.startswith(path.stem))

    def is_full(self, file: Path) -> bool:
        return self._max_bytes is not None and _size(file) > MAX_SHARE * self._max_bytes / len(self._written)

    def begin(self, path: Path, moment: float) -> Path:
        """Creates an output's next file. Its previous file must be closed."""
        with self._lock:
            files = self._written[path]
            files.append(new_timed_file(path, moment))
            if self._max_bytes is not None:
                # The open files need room to grow to their share, and a little past it before they are closed.
                self._make_room((1 - 1.25 * MAX_SHARE) * self._max_bytes)
            write_bytes(_list_of(path), b"\0".join(os.fsencode(file.name) for file in files))
            return files[-1]

    def _make_room(self, allowed: float) -> None:
        """Deletes the oldest closed files of all outputs, until the rest take at most `allowed` bytes."""
        closed = [file for files in self._written.values() for file in list(files)[:-1]]
        self._sizes = {file: self._sizes.get(file) or _size(file) for file in closed}
        total = sum(self._sizes.values())
        while total > allowed:
            with_closed = [files for files in self._written.values() if len(files) > 1]
            oldest = min(with_closed, key=lambda files: _modified(files[0])).popleft()
            total -= self._sizes.pop(oldest)
            oldest.unlink(missing_ok=True)


class OutputFiles:
    """The files of one output. Before each frame, call `begin` if `is_due`."""

    def __init__(self, path: Path, old: OldFile = "rename", rotation: Rotation | None = None) -> None:
        self.path = path
        self.old = old
        self._rotation = rotation
        self._file: Path | None = None
        self._began = time.time()
        self._synced = time.monotonic()
        self._moment = self._period = 0.0
        if rotation:
            rotation.add_output(path)

    def is_due(self, frame: Frame) -> bool:
        rotation = self._rotation
        if not rotation:
            return self._file is None
        # A video is processed faster than it was filmed, so its own time replaces the wall clock. Several videos
        # advance at different rates, so `max` keeps the time from going backwards.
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
        if time.monotonic() - self._synced > SYNC_SECONDS and self._file and self._file.is_file():
            with self._file.open("rb") as file:
                os.fsync(file.fileno())
            self._synced = time.monotonic()


def _list_of(path: Path) -> Path:
    """Returns the hidden file that lists what an output wrote, in this run and in earlier ones."""
    return path.with_name(f".{path.name}.written")


def _size(file: Path) -> int:
    with suppress(FileNotFoundError):  # Someone may have moved the file away in order to keep it.
        return file.stat().st_size
    return 0


def _modified(file: Path) -> float:
    return file.stat().st_mtime if file.exists() else 0.0
