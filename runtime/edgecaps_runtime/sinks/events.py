"""One JSON line for each frame."""

import io
import json
import sys
from pathlib import Path

from edgecaps_runtime.types import Result

STANDARD_OUTPUT = Path("-")


class EventLog:
    def __init__(self, path: Path, *, append: bool = False) -> None:
        self._path, self._mode = path, "a" if append else "w"
        self._file: io.FileIO | None = None  # opened at the first frame: a run that cannot start replaces nothing

    def write(self, result: Result) -> None:
        if result.closing:
            return
        file = self._file = self._file or self._open()
        line = (json.dumps(result.to_json()) + "\n").encode()
        written = 0
        try:
            while written < len(line):
                written += file.write(line[written:])
        except OSError:
            if written and file.seekable():
                file.truncate(file.tell() - written)  # a full disk must not leave half a line
            raise

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _open(self) -> io.FileIO:
        if self._path == STANDARD_OUTPUT:
            return io.FileIO(sys.stdout.fileno(), "w", closefd=False)
        return io.FileIO(self._path, self._mode)
