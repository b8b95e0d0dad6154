"""--mot writes the tracks in the MOTChallenge ground-truth format, for someone to correct."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from edgecaps.config.options import File, Flag
from edgecaps.outputs.files import FileOptions, for_each_source
from edgecaps.outputs.kind import OutputKind, Run
from edgecaps_runtime.errors import UserError

if TYPE_CHECKING:
    from edgecaps_runtime.sinks import Sink


class MotOptions(FileOptions):
    mot: Annotated[
        File | None,
        Flag(
            "Write the tracks to this file in the MOTChallenge ground-truth format. Use a .zip name to import them "
            "into CVAT.",
            "FILE",
        ),
    ] = None


def files(options: MotOptions, sources: int) -> list[Path]:
    from edgecaps_runtime.sinks.mot import mot_files
    from edgecaps_runtime.sinks.rotation import is_stream

    if options.mot and is_stream(options.mot):
        raise UserError(f"--mot writes files, and {options.mot} is none. Give it a name such as tracks.zip.")
    return [file for path in for_each_source(options.mot, sources) for file in mot_files(path)]


def open_mot(options: MotOptions, run: Run) -> Iterator["Sink"]:
    from edgecaps_runtime.sinks.mot import MotWriter

    for number, path in enumerate(for_each_source(options.mot, len(run.runner.sources))):
        classes = run.runner.pipeline.setups[number].labels.classes
        yield run.runner.queued(MotWriter(path, number, classes, options.old_file), path)


OUTPUT = OutputKind(MotOptions, open_mot, files)
