"""--record writes the video with its boxes and counts drawn on."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from edgecaps.config.options import File, Flag
from edgecaps.outputs.files import FileOptions, for_each_source
from edgecaps.outputs.kind import OutputKind, Run
from edgecaps_runtime.errors import UserError

if TYPE_CHECKING:
    from edgecaps_runtime.sinks import Sink

ENDINGS = ".mp4", ".mkv", ".mov", ".avi"


class RecordingOptions(FileOptions):
    record: Annotated[
        File | None, Flag("Record the video to this file, with boxes, labels and counts drawn on it.", "FILE.mp4")
    ] = None


def files(options: RecordingOptions, sources: int) -> list[Path]:
    if options.record and options.record.suffix.lower() not in ENDINGS:
        raise UserError(f"Cannot record to {options.record}. End its name with one of: {', '.join(ENDINGS)}")
    return for_each_source(options.record, sources)


def open_recording(options: RecordingOptions, run: Run) -> Iterator["Sink"]:
    if options.record:
        from edgecaps_runtime.sinks.recording import Recording

        videos = [options.output_files(path, run) for path in files(options, len(run.runner.sources))]
        yield run.runner.queued(Recording(videos), options.record, needs_picture=True)


OUTPUT = OutputKind(RecordingOptions, open_recording, files)
