"""One JSON line for each frame."""

import io
import json
import os
import sys
from pathlib import Path

from edgecaps_runtime.sinks.rotation import OutputFiles
from edgecaps_runtime.types import Result

STANDARD_OUTPUT = Path("-")
LONGEST_LINE = 2**20


class EventLog:
    def __init__(self, files: OutputFiles, *, append: bool = False) -> None:
        self._files, self._append = files, append
        self._file: io.FileIO | None = None  # opened at the first frame: a run that cannot start replaces nothing

    def write(self, result: Result) -> None:
        if result.closing:
            return
        if self._files.is_due(result.frame) or not self._file:
            self.close()
            self._file = self._open(self._files.begin())
        write_whole(self._file, (json.dumps(result.to_json()) + "\n").encode())
        self._files.sync()

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _open(self, path: Path) -> io.FileIO:
        if path == STANDARD_OUTPUT:
            return standard_output()
        if self._append and path.is_file():
            _mend_last_line(path)
        return io.FileIO(path, "a" if self._append else "w")


def standard_output() -> io.FileIO:
    """Without a buffer, whose lock a thread that is stuck on a full pipe would hold until Python aborts."""
    return io.FileIO(sys.stdout.fileno(), "w", closefd=False)


def write_whole(file: io.FileIO, line: bytes) -> None:
    written = 0
    try:
        while written < len(line):
            written += file.write(line[written:])
    except OSError:
        if written and file.seekable():
            file.truncate(file.tell() - written)  # a full disk must not leave half a line
        raise


def _mend_last_line(path: Path) -> None:
    """A power cut may have left half an event, or zeros, which would spoil the next line."""
    with path.open("r+b") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - LONGEST_LINE, 0))
        rest = file.read().rpartition(b"\n")[2]
        is_whole = rest.endswith(b"}") and rest.count(b"{") == rest.count(b"}")
        if not is_whole and b'{"frame"'.startswith(rest.strip(b"\0")[:8]):
            file.truncate(size - len(rest))
        else:
            file.write(b"\n")
