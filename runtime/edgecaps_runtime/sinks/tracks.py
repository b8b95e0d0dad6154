"""A sink that writes a row of CSV for each finished track."""

import codecs
import csv
import io
from collections.abc import Iterable, Sequence

from edgecaps_runtime.result import Result, timestamp
from edgecaps_runtime.sinks.line_file import LineFile
from edgecaps_runtime.sinks.rotation import OutputFiles
from edgecaps_runtime.types import UNKNOWN, Frame, TrackSummary

COLUMNS = "track,source,label,score,began,ended,seconds,timestamp,zones,zone_seconds,crossings"
HEADER = codecs.BOM_UTF8 + f"{COLUMNS}\r\n".encode()  # Without the byte order mark, Excel garbles accents.


class TrackTable:
    def __init__(self, files: OutputFiles) -> None:
        self._file = LineFile(files, lambda line: line.endswith(b"\0"), HEADER)
        self._began: dict[int, float] = {}  # This maps each track to the Unix time at which it began.

    def write(self, result: Result) -> None:
        self._began |= {found.track: result.frame.clock for kind, found in result.changes if kind == "began"}
        self._file.write(result.frame, as_csv(self._row(track, result.frame) for track in result.finished))
        for track in result.finished:
            self._began.pop(track.track, None)

    def close(self) -> None:
        self._file.close()

    def _row(self, track: TrackSummary, frame: Frame) -> list[object]:
        crossings = [f"{line} {way}" + f" x{times}" * (times > 1) for (line, way), times in track.crossings.items()]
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


def as_text(text: str) -> str:
    """Escapes text so that a spreadsheet does not take it for a formula.

    A formula starts with =, +, - or @. It can also start after a semicolon, in locales where the semicolon separates
    columns.
    """
    parts = " ".join(text.replace("\t", " ").splitlines()).split(";")
    return ";".join("'" * part.lstrip(' "').startswith(tuple("=+-@")) + part for part in parts)


def as_csv(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode(errors="backslashreplace")
