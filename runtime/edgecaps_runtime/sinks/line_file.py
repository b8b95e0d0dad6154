"""Files that grow a whole line at a time, so that a kill or a full disk leaves no partial line."""

import io
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from edgecaps_runtime.sinks.rotation import STANDARD_OUTPUT, OutputFiles, is_stream
from edgecaps_runtime.types import Frame

MAX_LINE_BYTES = 2**20


@dataclass
class LineFile:
    files: OutputFiles
    is_cut: Callable[[bytes], bool]  # whether an unterminated last line is one of this format that was cut short
    header: bytes = b""
    _file: io.FileIO | None = None  # opened at the first frame, so that a run that fails to start replaces nothing
    _needs_header: bool = True

    def write(self, frame: Frame, lines: bytes) -> None:
        if self.files.is_due(frame) or not self._file:
            self.close()
            self._file = None  # If the next file cannot be opened, the next write tries again.
            self._file = self._open(self.files.begin(can_append=True))
            self._needs_header = not (self._file.seekable() and self._file.tell())
        self.files.sync()
        write_whole(self._file, self.header + lines if self._needs_header else lines)
        self._needs_header = False

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _open(self, path: Path) -> io.FileIO:
        if path == STANDARD_OUTPUT:
            return standard_output()
        appends = self.files.old == "append"
        if appends and path.is_file():
            self._mend_last_line(path)
        return io.FileIO(path, "a" if appends or is_stream(path) else "w")

    def _mend_last_line(self, path: Path) -> None:
        """A power cut may have left a partial line or zero bytes, which would corrupt the next line."""
        with path.open("r+b") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - MAX_LINE_BYTES, 0))
            rest = file.read().rpartition(b"\n")[2]
            if not rest or self.is_cut(rest):
                file.truncate(size - len(rest))
            else:
                file.write(b"\n")


def standard_output() -> io.FileIO:
    """Has no buffer, since a thread that blocks on a full pipe holds the buffer's lock, and Python aborts at exit."""
    return io.FileIO(sys.stdout.fileno(), "w", closefd=False)


def write_whole(file: io.FileIO, line: bytes) -> None:
    written = 0
    try:
        while written < len(line):
            written += file.write(line[written:])
    except OSError:
        if written and file.seekable():
            file.truncate(file.seek(-written, os.SEEK_CUR))  # A full disk must not leave half a line.
        raise
