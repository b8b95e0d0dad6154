"""Files that grow a whole line at a time, so that a kill or a full disk leaves no partial line."""

import io
import os
import sys
from collections.abc import Callable
from pathlib import Path

from edgecaps_runtime.sinks.rotation import STANDARD_OUTPUT, OutputFiles, is_stream
from edgecaps_runtime.types import Frame

MAX_LINE_BYTES = 2**20


class LineFile:
    def __init__(self, files: OutputFiles, is_cut: Callable[[bytes], bool], header: bytes = b"") -> None:
        """Takes `is_cut`, which says whether an unterminated last line is a line of this format that was cut short."""
        self._files, self._is_cut, self._header = files, is_cut, header
        # The file is opened at the first frame, so that a run that fails to start replaces no existing file.
        self._file: io.FileIO | None = None
        self._needs_header = True

    def write(self, frame: Frame, lines: bytes) -> None:
        if self._files.is_due(frame) or not self._file:
            self.close()
            self._file = None
            self._file = self._open(self._files.begin(can_append=True))
            self._needs_header = not (self._file.seekable() and self._file.tell())
        self._files.sync()
        write_whole(self._file, self._header * self._needs_header + lines)
        self._needs_header = False

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _open(self, path: Path) -> io.FileIO:
        if path == STANDARD_OUTPUT:
            return standard_output()
        if (appends := self._files.old == "append") and path.is_file():
            self._mend_last_line(path)
        return io.FileIO(path, "a" if appends or is_stream(path) else "w")

    def _mend_last_line(self, path: Path) -> None:
        """Removes the partial line or the zero bytes that a power cut may have left, which would corrupt the next line.

        Any other unterminated last line gets a line break.
        """
        with path.open("r+b") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - MAX_LINE_BYTES, 0))
            rest = file.read().rpartition(b"\n")[2]
            if not rest or self._is_cut(rest):
                file.truncate(size - len(rest))
            else:
                file.write(b"\n")


def standard_output() -> io.FileIO:
    """Returns standard output without a buffer.

    A thread that is blocked on a full pipe would hold a buffer's lock, which makes Python abort when it exits.
    """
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
