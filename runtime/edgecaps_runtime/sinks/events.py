"""A sink that writes one line of JSON for each frame."""

import json

from edgecaps_runtime.result import Result
from edgecaps_runtime.sinks.line_file import LineFile
from edgecaps_runtime.sinks.rotation import OutputFiles


class EventLog:
    def __init__(self, files: OutputFiles) -> None:
        self._file = LineFile(files, _is_cut)

    def write(self, result: Result) -> None:
        # A closing result repeats a frame, so it is only written for the tracks that it ends partway across a line.
        if not result.closing or result.crossings:
            self._file.write(result.frame, (json.dumps(result.to_json()) + "\n").encode())

    def close(self) -> None:
        self._file.close()


def _is_cut(line: bytes) -> bool:
    is_whole = line.endswith(b"}") and line.count(b"{") == line.count(b"}")
    return not is_whole and b'{"frame"'.startswith(line.strip(b"\0")[:8])
