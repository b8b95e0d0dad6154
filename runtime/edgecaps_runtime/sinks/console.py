"""A sink that prints a line whenever a track is named or crosses a line, or a zone's reading changes."""

import sys

from edgecaps_runtime.result import Result
from edgecaps_runtime.sinks.line_file import standard_output, write_whole
from edgecaps_runtime.types import UNKNOWN


class Console:
    def __init__(self) -> None:
        self._readings: dict[tuple[int, str], str | None] = {}
        self._file = standard_output()

    def write(self, result: Result) -> None:
        frame = result.frame
        lines = []
        for kind, found in result.changes:
            if kind in ("named", "changed"):
                verb = "is now" if kind == "changed" else "is"
                lines.append(f"track {found.track} {verb} {found.label or UNKNOWN} ({found.score:.2f}) at {found.box}")
        lines += [f"track {track} crosses {line}: {direction}" for line, direction, track, _ in result.crossings]
        for zone, reading in result.readings.items():
            if reading is not None and reading != self._readings.get((frame.source, zone)):
                self._readings[frame.source, zone] = reading
                lines.append(f"{zone} reads {reading}")
        for line in lines:
            text = f"{frame.source_name} {frame.time:8.2f} s  {line}\n"
            write_whole(self._file, text.encode(sys.stdout.encoding, "backslashreplace"))

    def close(self) -> None:
        self._file.close()
