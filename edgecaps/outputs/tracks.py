"""--tracks writes a row of CSV for each finished track."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from edgecaps.config.options import File, Flag
from edgecaps.outputs.files import FileOptions, shown_name
from edgecaps.outputs.kind import OutputKind, Run

if TYPE_CHECKING:
    from edgecaps_runtime.sinks import Sink


class TracksOptions(FileOptions):
    tracks: Annotated[File | None, Flag("Write a row for each finished track to this CSV file.", "FILE.csv")] = None


def open_tracks(options: TracksOptions, run: Run) -> Iterator["Sink"]:
    if path := options.tracks:
        from edgecaps_runtime.sinks.tracks import TrackTable

        yield run.runner.queued(TrackTable(options.output_files(path, run)), shown_name(path))


OUTPUT = OutputKind(TracksOptions, open_tracks, lambda options, _: [options.tracks] if options.tracks else [])
