"""--events writes a line of JSON for each frame."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from edgecaps.config.options import File, Flag
from edgecaps.outputs.files import FileOptions, shown_name
from edgecaps.outputs.kind import OutputKind, Run

if TYPE_CHECKING:
    from edgecaps_runtime.sinks import Sink


class EventsOptions(FileOptions):
    events: Annotated[
        File | None, Flag("Write a line of JSON for each frame to this file. Give - for standard output.", "FILE.jsonl")
    ] = None


def open_events(options: EventsOptions, run: Run) -> Iterator["Sink"]:
    if path := options.events:
        from edgecaps_runtime.sinks.events import EventLog

        yield run.runner.queued(EventLog(options.output_files(path, run)), shown_name(path))


OUTPUT = OutputKind(
    EventsOptions,
    open_events,
    lambda options, _: [options.events] if options.events else [],
    lambda options: options.events,
)
