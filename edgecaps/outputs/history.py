"""--history keeps every crossing, zone visit and reading in an SQLite file."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from edgecaps.config.options import File, Flag, Options
from edgecaps.outputs.kind import OutputKind, Run

if TYPE_CHECKING:
    from edgecaps_runtime.sinks import Sink


class HistoryOptions(Options):
    history: Annotated[
        File | None,
        Flag(
            "Add every line crossing, zone visit and meter reading to this SQLite file, which `edgecaps report` reads.",
            "FILE.db",
        ),
    ] = None
    max_pictures_mb: Annotated[
        float | None,
        Field(ge=0, le=10**9),
        Flag(
            "The space for pictures in the history, in megabytes. 0 saves no pictures. Default: 500, or 0 with "
            "--detector face."
        ),
    ] = None
    picture_days: Annotated[
        float, Field(gt=0, le=10**6), Flag("Delete the pictures of crossings, which may show people, after this long.")
    ] = 30


def open_history(options: HistoryOptions, run: Run) -> Iterator["Sink"]:
    if options.history:
        from edgecaps.history.recording import history_sink

        cameras = run.options.each_camera()
        sink, run.names_in_history = history_sink(options.history, options, cameras, run.runner, run.after_sinks)
        yield sink


OUTPUT = OutputKind(HistoryOptions, open_history, lambda options, _: [options.history] if options.history else [])
