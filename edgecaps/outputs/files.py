"""The options that all file outputs share: what happens to an existing file, and when files are rotated."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from edgecaps.config.options import Flag, Options
from edgecaps.outputs.kind import Run

if TYPE_CHECKING:
    from edgecaps_runtime.sinks.rotation import OldFile, OutputFiles


class FileOptions(Options):
    append: Annotated[
        bool,
        Flag(
            "Append to existing --events and --tracks files. A recording whose name is taken gets a timestamp in "
            "its name."
        ),
    ] = False
    overwrite: Annotated[
        bool,
        Flag("Replace output files that exist. Otherwise the old files are kept, with a timestamp in their names."),
    ] = False
    rotate_minutes: Annotated[
        float | None,
        Field(ge=0.001, le=10**6),
        Flag("Start new --events, --tracks and --record files at this interval, with a timestamp in their names."),
    ] = None
    max_disk_mb: Annotated[
        float | None,
        Field(ge=0.1, le=10**9),
        Flag(
            "Rotate the --events, --tracks and --record files, and delete the oldest to keep their total under this "
            "many megabytes."
        ),
    ] = None

    @property
    def old_file(self) -> "OldFile":
        return "append" if self.append else "overwrite" if self.overwrite else "rename"

    @property
    def rotates(self) -> bool:
        return bool(self.rotate_minutes or self.max_disk_mb)

    def output_files(self, path: Path, run: Run) -> "OutputFiles":
        from edgecaps_runtime.sinks.rotation import OutputFiles, Rotation, is_stream

        if is_stream(path) or not self.rotates:
            return OutputFiles(path, self.old_file)
        max_bytes = self.max_disk_mb and self.max_disk_mb * 2**20
        run.rotation = run.rotation or Rotation(60 * (self.rotate_minutes or 60), max_bytes)
        return OutputFiles(path, self.old_file, run.rotation)


def for_each_source(path: Path | None, sources: int) -> list[Path]:
    if path is None:
        return []
    return [path] if sources == 1 else [path.with_stem(f"{path.stem}-{number}") for number in range(sources)]


def shown_name(path: Path) -> str:
    return "Standard output" if path == Path("-") else str(path)
