"""A sink that writes a row of CSV for each finished track."""

import codecs

from edgecaps_runtime.formats.csv import as_csv, as_text
from edgecaps_runtime.result import Result, timestamp
from edgecaps_runtime.sinks.line_file import LineFile
from edgecaps_runtime.sinks.rotation import OutputFiles
from edgecaps_runtime.types import UNKNOWN, Frame, TrackSummary

COLUMNS = "track,source,label,score,began,ended,seconds,timestamp,zones,zone_seconds,crossings"
HEADER = codecs.BOM_UTF8 + f"{COLUMNS}\r\n".encode()  # Without the byte order mark, Excel garbles accents.


class TrackTable:
    def __init__(self, files: OutputFiles) -> None:
        self._file = LineFile(files, lambda line: line.endswith(b"\0"), HEADER)
        self._began: dict[int, float] = {}  # Unix time, by track

    def write(self, result: Result) -> None:
        self._began |= {found.track: result.frame.clock for kind, found in result.changes if kind == "began"}
        self._file.write(result.frame, as_csv(self._row(track, result.frame) for track in result.finished))
        for track in result.finished:
            self._began.pop(track.track, None)

    def close(self) -> None:
        self._file.close()

    def _row(self, track: TrackSummary, frame: Frame) -> list[object]:
        crossings = [
            f"{line} {direction} x{times}" if times > 1 else f"{line} {direction}"
            for (line, direction), times in track.crossings.items()
        ]
        return [
            track.track,
            as_text(frame.source_name),
            as_text(track.label or UNKNOWN),
            *(f"{number:.3f}" for number in (track.score, track.began, track.ended, track.ended - track.began)),
            timestamp(self._began.get(track.track, frame.clock)),
            as_text(" | ".join(track.zones)),
            " | ".join(f"{seconds:.3f}" for seconds in track.zones.values()),
            as_text(" | ".join(crossings)),
        ]
